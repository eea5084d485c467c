//! Turns commits back into a recipe: those that the user edited with git, and those whose recipe
//! is missing. Building that recipe gives the commits' files again.

mod squashed;
mod types;

use std::collections::{HashMap, HashSet};

use self::types::{TypeCommit, add_used_types};
use super::{
    Change,
    generated_lines::{GeneratedLines, Origin},
    merge::Merger,
    place_missing,
};
use crate::{
    diff::Diff,
    error::Result,
    generate::Wanted,
    git::Repo,
    model::{Header, Name, Notice, Patch, Placement, Recipe, Request, Step, StepState, imm},
    tree::{Changes, Id, Tree},
};

/// A commit, and the entry of the series that it is, if any.
pub type NamedCommit = (Id, Option<Name>);

/// What a commit was made from.
#[expect(clippy::large_enum_variant, reason = "only one exists at a time")]
enum Original {
    Type(TypeCommit),
    /// With the commit that was built from it.
    Patch(Patch, Id),
    Unknown,
}

struct Reader<'a> {
    repo: &'a Repo,
    old: &'a Recipe,
    others: &'a [&'a Recipe],
    /// Its patches are in the order of the commits until [`Reader::finish`].
    new: Recipe,
    lines: GeneratedLines,
    /// The old steps whose commits have not come up yet.
    unseen: HashMap<&'a Name, &'a Step>,
    taken: HashSet<Name>,
    /// Without a manifest, an added file stays as its source has it, and edits go in the diff.
    has_manifest: bool,
    notices: Vec<Notice>,
}

/// Fills in `blank`, which has a name and a base, from `commits`, oldest first. They were `old`
/// before the user edited them. An entry that `old` lacks may be found in one of the `others`.
pub fn from_commits(
    repo: &Repo,
    blank: Recipe,
    commits: &[NamedCommit],
    (old, others): (&Recipe, &[&Recipe]),
    has_manifest: bool,
) -> Result<(Recipe, Vec<Notice>)> {
    let mut reader = Reader {
        repo,
        old,
        others,
        lines: GeneratedLines::new(repo.tree_of(blank.base)?),
        new: blank,
        unseen: old.commits().map(|(step, _)| (&step.name, step)).collect(),
        taken: old.steps.iter().map(|step| step.name.clone()).collect(),
        has_manifest,
        notices: Vec::new(),
    };
    let mut types = Vec::new();
    for (id, name) in &squashed::split_extensions(repo, old, commits)? {
        let original = reader.original(*id, name.as_ref())?;
        if !matches!(original, Original::Type(_)) {
            reader.read_types(std::mem::take(&mut types))?;
        }
        match original {
            Original::Type(commit) => types.push(commit),
            Original::Patch(patch, was) => reader.read_patch(patch, was, *id)?,
            Original::Unknown => reader.add_commit(*id, name.clone())?,
        }
    }
    reader.read_types(types)?;
    let (mut recipe, notices) = reader.finish();
    if old.steps.is_empty() {
        add_used_types(repo, &mut recipe)?;
    }
    Ok((recipe, notices))
}

impl Reader<'_> {
    fn original(&mut self, id: Id, name: Option<&Name>) -> Result<Original> {
        let Some(name) = name else { return Ok(Original::Unknown) };
        let mut found = self.unseen.remove(name).map(|step| (self.old, step));
        let steps =
            self.others.iter().flat_map(|other| other.steps.iter().map(move |step| (*other, step)));
        let mut namesakes: Vec<_> = steps.filter(|(_, step)| step.name == *name).collect();
        namesakes.sort_by_key(|(_, step)| step.commit != Some(id));
        for (recipe, step) in namesakes {
            // The same name in another series is not enough.
            if found.is_none()
                && let Some(was) = step.commit
                && (was == id
                    || Change::of(self.repo, was)?
                        .is_same_as(self.repo, Change::of(self.repo, id)?)?)
            {
                found = Some((recipe, step));
            }
        }
        // The patch had no commit on the old base.
        if let Some(patch) = self.old.request.patch(name).filter(|_| found.is_none())
            && self.new.request.patch(name).is_none()
        {
            return Ok(Original::Patch(patch.clone(), id));
        }
        let Some((recipe, step)) = found else {
            let wanted = self.type_named(name, id)?.map(|ty| Wanted { ty, inferred: false });
            let commit = wanted.map(|wanted| TypeCommit { wanted, id, recorded: None });
            return Ok(commit.map_or(Original::Unknown, Original::Type));
        };
        self.taken.insert(name.clone());
        Ok(match (&step.state, recipe.request.patch(name), step.commit) {
            (StepState::Operand { ty, inferred, .. }, ..) => {
                let wanted = Wanted { ty: ty.clone(), inferred: *inferred };
                Original::Type(TypeCommit { wanted, id, recorded: Some(step.clone()) })
            }
            (_, Some(patch), Some(was)) => Original::Patch(patch.clone(), was),
            _ => Original::Unknown,
        })
    }

    fn merger(&self) -> Merger<'_> {
        Merger { repo: self.repo, onto: &self.lines, label: "" }
    }

    fn push(&mut self, step: Step, commit: Id, origin: Origin) -> Result<()> {
        self.lines.push(self.repo.tree_of(commit)?, origin);
        self.new.steps.push(step);
        self.new.tip = commit;
        Ok(())
    }

    fn push_patch(&mut self, patch: Patch, id: Id) -> Result<()> {
        let step = Step { name: patch.name.clone(), commit: Some(id), state: StepState::Applied };
        self.new.request.patches.push(patch);
        self.push(step, id, Origin::Other)
    }

    /// Makes a new patch of a commit. Without a name it is named after its subject.
    fn add_commit(&mut self, id: Id, name: Option<Name>) -> Result<()> {
        let commit = self.repo.commit(id)?;
        let subject = commit.subject();
        let untagged = subject.strip_prefix('[').and_then(|rest| Some(rest.split_once(']')?.1));
        let name =
            name.unwrap_or_else(|| Name::from_words(&untagged.unwrap_or(&subject).to_lowercase()));
        if self.add_patch(name, commit.header(), id)?.is_none() {
            self.notices.push(Notice::EmptyCommit(id));
        }
        Ok(())
    }

    /// Makes a patch of what the user changed in a generated commit.
    fn add_edits(&mut self, generated: Name, id: Id) -> Result<()> {
        let header =
            Header { message: Some(format!("[RISCV] Adjust {generated}")), ..Header::default() };
        let patch = self.add_patch(Name::from_words(&format!("{generated}-edits")), header, id)?;
        self.notices.extend(patch.map(|patch| Notice::GeneratedEdited { generated, patch }));
        Ok(())
    }

    /// Returns the name that the patch got, or `None` if the commit changes nothing.
    fn add_patch(&mut self, name: Name, header: Header, id: Id) -> Result<Option<Name>> {
        let tree = self.repo.tree_of(id)?;
        if tree == self.lines.tree() {
            return Ok(None);
        }
        let name = name.unless_taken(|name| {
            self.taken.contains(name) || name.is_reserved() || imm::is_reserved(name.as_str())
        });
        self.taken.insert(name.clone());
        let mut patch =
            Patch { header, diff: self.merger().diff_to(tree)?, ..Patch::new(name.clone()) };
        // It takes the stage and the priority of what it follows.
        let operands = self.old.request.seal5.as_ref().and_then(|flow| flow.operands.as_ref());
        let follows_type = self.new.steps.last().is_some_and(|step| step.operand().is_some());
        if let Some(operands) = operands.filter(|_| follows_type) {
            (patch.stage, patch.priority) = (operands.stage, operands.priority);
        } else if let Some(neighbour) = self.new.request.patches.last() {
            (patch.stage, patch.priority) = (neighbour.stage, neighbour.priority);
        }
        self.push_patch(patch, id).map(|()| Some(name))
    }

    /// Added files take their new contents, and whatever else differs goes in the diff.
    fn read_patch(&mut self, mut patch: Patch, was: Id, id: Id) -> Result<()> {
        let (repo, commit) = (self.repo, self.repo.commit(id)?);
        let (here, llvm) = (self.lines.tree(), self.new.llvm);
        let header = patch.current_header().amended(&repo.commit(was)?.header(), &commit.header());
        patch.set_revision(header, patch.current_diff().clone());
        // Whatever we would generate today, a commit with the same change is not edited.
        if patch.extension().is_some()
            && (commit.committer.is_tool()
                || was != id && Change::of(repo, was)?.is_same_as(repo, Change::of(repo, id)?)?)
        {
            self.lines.push(commit.tree, Origin::Insertion);
            return self.push_patch(patch, id);
        }
        let placed = place_missing(repo, here, llvm, &patch.placements)?;
        let in_diff = Diff::parse(patch.current_diff())?.paths();
        let mut rewritten = Changes::new();
        for placement in &mut patch.placements {
            if let Placement::Add(add) = placement
                && self.has_manifest && !in_diff.contains(&add.path)
                // Otherwise an insertion went into the file, and must not be taken for its text.
                && repo.view(placed).read(&add.path)?.as_ref() == Some(&add.file)
                && let Some(file) = repo.view(commit.tree).read(&add.path)?
            {
                rewritten.insert(add.path.clone(), Some(file.clone()));
                add.file = file;
            }
        }
        let mut generated = place_missing(repo, here, llvm, &patch.placements)?;
        // A hook that the new files call for is missing from the commit, but nobody removed it.
        if patch.extension().is_some() && generated != commit.tree {
            generated = repo.changed(placed, &rewritten)?;
        }
        self.lines.push(generated, Origin::Insertion);

        if patch.extension().is_some() && self.lines.tree() != commit.tree {
            let name = patch.name.clone();
            self.push_patch(patch, self.add_tree(self.lines.tree())?)?;
            return self.add_edits(name, self.add_tree(commit.tree)?);
        }
        if !self.merger().gives(patch.current_diff(), commit.tree)? {
            patch.revise(self.merger().diff_to(commit.tree)?);
        }
        self.push_patch(patch, id)
    }

    /// The recipe, without the steps whose commits are gone.
    fn finish(mut self) -> (Recipe, Vec<Notice>) {
        let mut old = self.old.request.clone();
        self.unseen.values().for_each(|step| old.remove(step));
        old.operands.append(&mut self.new.request.operands);
        let mut order = std::mem::take(&mut self.new.request.patches);
        let read: HashSet<_> = self.new.steps.iter().map(|step| step.name.clone()).collect();
        let uncommitted = |step: &&Step| step.commit.is_none() && !read.contains(&step.name);
        self.new.steps.extend(self.old.steps.iter().filter(uncommitted).cloned());

        // A patch without a commit on this base stays behind the patch that it followed.
        let mut next = 0;
        for patch in old.ordered() {
            let at = order.iter().position(|read| read.name == patch.name);
            if at.is_none() {
                order.insert(next, patch.clone());
            }
            next = at.unwrap_or(next) + 1;
        }
        for i in 1..order.len() {
            if order[i].rank() < order[i - 1].rank() {
                (order[i].stage, order[i].priority) = (order[i - 1].stage, order[i - 1].priority);
            }
        }

        // The manifest keeps its own listing wherever that still gives this order.
        let listed: HashMap<_, _> = old.patches.iter().map(|patch| &patch.name).zip(0..).collect();
        let mut as_listed = Request { patches: order.clone(), ..Request::default() };
        as_listed
            .patches
            .sort_by_key(|patch| listed.get(&patch.name).copied().unwrap_or(usize::MAX));
        let patches =
            if as_listed.ordered().into_iter().eq(&order) { as_listed.patches } else { order };
        self.new.request = Request { patches, ..old };
        (self.new, self.notices)
    }
}
