//! The warnings that a command can give about a series. `cli` puts them into words.

use std::path::PathBuf;

use super::{Entry, Name, Version, imm::ImmType};
use crate::{
    error::{Place, Problem},
    tree::{Id, RepoPath},
};

#[derive(Clone, Debug)]
pub enum Notice {
    /// About a file, from the code that read it.
    Problem(Problem),

    /// `apply` was given a different patch under a name that the series has.
    PatchReplaced(Name),
    /// The patch's source file changed, which discards its merged or amended form.
    RevisionDiscarded(Name),
    /// The manifest lists nothing, so applying it removed the series.
    EmptyManifest(PathBuf),
    /// The entry left the series, but the manifest still lists it.
    StillInManifest(Name, Place),
    NoManifest,
    /// A patch's `base` names no commit of this repository.
    UnknownBase(String),
    /// `refresh` has rewritten these patches, and they no longer apply to an earlier LLVM.
    NoLongerAppliesTo {
        llvm: Version,
        patches: Vec<Name>,
        kept_old: bool,
    },
    /// `refresh` would have removed entries from a manifest that another branch uses.
    ManifestOfOtherBranch {
        path: PathBuf,
        branch: String,
    },

    ModifiedUpstream(Name),
    NoLongerLeaf(ImmType, Version),
    NoLongerTakesSymbols(ImmType, Version),
    /// `--accept` named something that needed no accepting.
    NothingToAccept(String),
    /// A rebase does not take these along.
    LeftBehind(CommitsBelow),
    /// `git rerere` resolved this file as the user did before.
    ResolutionReused(RepoPath),
    /// A commit that has the user's half-resolved files.
    ResolutionSetAside(Id),
    /// Two people changed this patch in different ways.
    ChangedOnBothSides(Name),

    /// Two people moved the series to different bases, and this one was chosen.
    RebasedOnBothSides(Version, Id),

    /// The user reworded a generated commit.
    TypeMessageIgnored(Name),
    /// The user's changes to a generated commit became a patch.
    GeneratedEdited {
        generated: Name,
        patch: Name,
    },
    EmptyCommit(Id),
    /// An adopted commit that applies only together with a merge commit.
    FoldedIntoLastPatch(Entry),
    /// An own commit that stood between the series' commits.
    MovedToTop(Entry),
    /// The user has put the series on top of these with git.
    BecameBase(CommitsBelow),
    /// A patch without a commit does not apply where the user has moved the series with git.
    NoLongerApplies(Name),
    OwnCommitsNotExported,

    /// The series' recipe was not found. These arguments to `git fetch` may bring it.
    RecipeRebuilt {
        fetch: Vec<String>,
    },
    /// The tags with this prefix label another branch's series.
    TagsInUse(String),
    /// `seal5 init` made this tag, and it is not at the base.
    ForeignBaseTag {
        tag: String,
        base: Id,
    },
    /// A remote branch has this commit, and the command rewrote it.
    RewritesPushed(Id),
}

/// Commits below a series that do not seem to be upstream's.
#[derive(Clone, Debug)]
pub struct CommitsBelow {
    /// The first few.
    pub newest: Vec<Entry>,
    pub count: usize,
    /// The commit below them all.
    pub fork_point: Id,
}

impl From<Problem> for Notice {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}
