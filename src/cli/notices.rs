//! The words for each warning about a series.

use super::output::git_command;
use crate::{
    error::{Place, Problem},
    model::{CommitsBelow, Name, Notice},
};

fn list(commits: &CommitsBelow) -> String {
    let lines = commits.newest.iter().map(|entry| format!("\n  {}", entry.label()));
    let more = if commits.count > commits.newest.len() { "\n  …" } else { "" };
    format!("{} in all):{}{more}", commits.count, String::from_iter(lines))
}

fn adopt(commits: &CommitsBelow) -> String {
    format!(
        "`seal5-patch undo`, then `seal5-patch refresh --adopt --base {}`",
        commits.fork_point.short()
    )
}

pub fn describe(notice: Notice) -> Problem {
    let hinted = |message: String, hint: &str| Problem::new(message).hint(hint);
    match notice {
        Notice::Problem(problem) => problem,
        Notice::PatchReplaced(name) => {
            Problem::new(format!("replaced the series' patch {name} by the new one of that name"))
        }
        Notice::RevisionDiscarded(name) => hinted(
            format!("the source of the patch {name} changed, so its merged or amended form is dropped"),
            "to keep that form: `seal5-patch undo`, restore the file, and `seal5-patch refresh`",
        ),
        Notice::EmptyManifest(path) => Problem::new("the manifest is empty, so applying it removes the whole series")
            .at(Place::file(path.display()))
            .hint("if that is a mistake, `seal5-patch undo` brings the series back"),
        Notice::StillInManifest(name, place) => hinted(
            format!("the manifest still lists {name}, so `apply` would bring it back"),
            "remove it there too, or let `seal5-patch refresh` do that",
        )
        .at(place),
        Notice::NoManifest => hinted(
            "no manifest is known for this series, so only the recipe has the changed patches".into(),
            "name one with -m to have its files written",
        ),
        Notice::UnknownBase(name) => hinted(
            format!("the base `{}` names no LLVM commit in this repository, so its patches are not merged from there", name.escape_debug()),
            "fetch it, or correct `base` in the manifest",
        ),
        Notice::NoLongerAppliesTo { llvm, patches, kept_old } => {
            let patches = Vec::from_iter(patches.iter().map(Name::as_str)).join(", ");
            match kept_old {
                true => hinted(
                    format!("the old files of {patches} do not apply to LLVM {llvm}, where the series has been since"),
                    "for a variant of its own, rebase to that LLVM and run `seal5-patch refresh --keep-old` there",
                ),
                false => hinted(
                    format!("the manifest no longer applies to LLVM {llvm} as it stands, because of the changes to {patches}"),
                    "to keep the old files for that LLVM: `seal5-patch undo`, then `seal5-patch refresh --keep-old`",
                ),
            }
        }
        Notice::ManifestOfOtherBranch { path, branch } => hinted(
            format!("not written, because the branch {branch} was applied from it and it would lose entries"),
            "to write it all the same, name it with -m",
        )
        .at(Place::file(path.display())),
        Notice::ModifiedUpstream(name) => hinted(
            format!("skipping patch {name}: upstream contains a modified version of it"),
            &format!("if you no longer need it: `seal5-patch revert {name}`"),
        ),
        Notice::NoLongerLeaf(ty, llvm) => hinted(
            format!("`{ty}` is no longer an ImmLeaf on {llvm}, so it cannot restrict a selection pattern"),
            "if a pattern uses it, another warning says where, and what to use in its place",
        ),
        Notice::NoLongerTakesSymbols(ty, llvm) => hinted(
            format!("`{ty}` no longer takes symbols on {llvm}"),
            "assembly that gives it a symbol or `%lo(…)` needs another operand type",
        ),
        Notice::NothingToAccept(name) => hinted(
            format!("`--accept {}` has no effect: no type of that name changes its meaning", name.escape_debug()),
            "`seal5-patch status` lists the types of the series",
        ),
        Notice::LeftBehind(commits) => hinted(
            format!("the rebase leaves behind commits that are below the series and not in the new base ({}", list(&commits)),
            &format!("to take them along: {}, and rebase again", adopt(&commits)),
        ),
        Notice::BecameBase(commits) => hinted(
            format!("commits below the series are now part of its base, and not patches ({}", list(&commits)),
            &format!("if they are yours, make them patches: {}", adopt(&commits)),
        ),
        Notice::NoLongerApplies(name) => hinted(
            format!("the patch {name} had no commit, and does not apply where the series is now, so it is left out"),
            "a manifest keeps it; update the patch or its `llvm` range, and apply it again",
        ),
        Notice::ResolutionReused(path) => hinted(
            "git rerere has resolved this file as you did before".into(),
            "check it, and `git add` it",
        )
        .at(Place::file(path)),
        Notice::ResolutionSetAside(id) => hinted(
            "your edits to the files that conflicted are set aside".into(),
            &format!("until the next `git gc`, `git show {}` has them", id.short()),
        ),
        Notice::ChangedOnBothSides(name) => hinted(
            format!("both sides changed the patch {name}; theirs is the patch now, and yours is the commit \"Local changes to {name}\""),
            "to make them one, squash them with `git rebase -i`, then run `seal5-patch refresh`",
        ),
        Notice::RebasedOnBothSides(llvm, base) => hinted(
            format!("the two sides have different bases; the result is on LLVM {llvm}, base {}", base.short()),
            "for the other one, rebase again",
        ),
        Notice::TypeMessageIgnored(ty) => {
            Problem::new(format!("the commit of {ty} is generated, so its new message is not kept"))
        }
        Notice::GeneratedEdited { generated, patch } => {
            Problem::new(format!("{generated} stays generated; your changes to its commit are now the patch {patch}"))
        }
        Notice::EmptyCommit(id) => {
            Problem::new(format!("{} changes no file, so it does not become a patch", id.short()))
        }
        Notice::FoldedIntoLastPatch(entry) => {
            Problem::new(format!("{entry} applies only together with a merge, so its change is in the last patch"))
        }
        Notice::MovedToTop(entry) => hinted(
            format!("{entry} was between the series' commits, and is now on top of them"),
            "to make it a patch where it was: `seal5-patch undo`, then `seal5-patch refresh --adopt`",
        ),
        Notice::OwnCommitsNotExported => hinted(
            "your own commits on top are not part of the series, and were not exported".into(),
            "`seal5-patch refresh --adopt` makes them patches",
        ),
        Notice::RecipeRebuilt { fetch } => hinted(
            "the series' recipe is missing, so it was rebuilt from the commits. Types stay generated, but \
             insertions and added files are now plain diffs, and `llvm` ranges, stages and entries without a commit are unknown".into(),
            &format!("to get the recipe: `{}`", git_command("fetch", &fetch)),
        ),
        Notice::TagsInUse(prefix) => hinted(
            format!("the tags {prefix}* belong to another branch, so this one's commits are not tagged"),
            "it works without them; for tags of its own: `seal5-patch apply --name NAME`",
        ),
        Notice::ForeignBaseTag { tag, base } => hinted(
            format!("the tag {tag} was not made by seal5-patch, and is not at the series' base"),
            &format!("if Seal5 should start there: git tag -f {tag} {}", base.short()),
        ),
        Notice::RewritesPushed(id) => hinted(
            format!("this rewrites commits that a remote branch has, from {} on", id.short()),
            "pushing will need force; `seal5-patch status` prints a safe command",
        ),
    }
}
