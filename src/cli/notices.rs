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
        "run `seal5-patch undo`, then `seal5-patch refresh --adopt --base {}`",
        commits.fork_point.short()
    )
}

pub fn describe(notice: Notice) -> Problem {
    let hinted = |message: String, hint: &str| Problem::new(message).hint(hint);
    match notice {
        Notice::Problem(problem) => problem,
        Notice::PatchReplaced(name) => Problem::new(format!(
            "the series already had a patch named {name}; the new patch replaces it"
        )),
        Notice::RevisionDiscarded(name) => hinted(
            format!(
                "the file of the patch {name} has changed, so it replaces the version that was \
                 merged in a rebase or amended with git"
            ),
            "to keep that version instead, run `seal5-patch undo`, restore the file, and run \
             `seal5-patch refresh`",
        ),
        Notice::EmptyManifest(path) => {
            Problem::new("the manifest is empty, so applying it removes the whole series")
                .at(Place::file(path.display()))
                .hint("if that is a mistake, `seal5-patch undo` brings the series back")
        }
        Notice::StillInManifest(name, place) => hinted(
            format!("the manifest still lists {name}, so `apply` would bring it back"),
            "remove it from the manifest too, or run `seal5-patch refresh` to update the manifest",
        )
        .at(place),
        Notice::NoManifest => hinted(
            "this series has no known manifest, so the changed patches are saved in git only, \
             and no files were written"
                .into(),
            "to write them to a manifest and its patch files, pass the manifest with -m",
        ),
        Notice::UnknownBase(name) => hinted(
            format!(
                "the manifest's base `{}` is not an LLVM commit in this repository, so its \
                 patches are applied without a three-way merge from that base",
                name.escape_debug()
            ),
            "fetch that commit, or correct `base` in the manifest",
        ),
        Notice::NoLongerAppliesTo { llvm, patches, kept_old } => {
            let patches = Vec::from_iter(patches.iter().map(Name::as_str)).join(", ");
            match kept_old {
                true => hinted(
                    format!(
                        "the old files of {patches} were kept, but do not apply to LLVM {llvm}, \
                         where the series has also been used"
                    ),
                    "to write patch files for that LLVM too, rebase onto it and run `seal5-patch \
                     refresh --keep-old` there",
                ),
                false => hinted(
                    format!(
                        "after the changes to {patches}, the manifest no longer applies cleanly \
                         to LLVM {llvm}"
                    ),
                    "to keep the old files for that LLVM, run `seal5-patch undo`, then \
                     `seal5-patch refresh --keep-old`",
                ),
            }
        }
        Notice::ManifestOfOtherBranch { path, branch } => hinted(
            format!(
                "this manifest was not updated: the branch {branch} was applied from it, and \
                 updating it would remove patches or types that it lists"
            ),
            "to update it anyway, pass it with -m",
        )
        .at(Place::file(path.display())),
        Notice::ModifiedUpstream(name) => hinted(
            format!("skipping patch {name}: upstream contains a modified version of it"),
            &format!("if you no longer need the patch, remove it with `seal5-patch revert {name}`"),
        ),
        Notice::NoLongerLeaf(ty, llvm) => hinted(
            format!(
                "`{ty}` is no longer an ImmLeaf on LLVM {llvm}, so a selection pattern that uses \
                 it does not check the range"
            ),
            "if one of your patterns uses it, a separate warning gives the line and a replacement",
        ),
        Notice::NoLongerTakesSymbols(ty, llvm) => hinted(
            format!("`{ty}` no longer accepts symbols on LLVM {llvm}"),
            "if your assembly passes a symbol or `%lo(…)` for this operand, use another operand \
             type",
        ),
        Notice::NothingToAccept(name) => hinted(
            format!(
                "`--accept {}` has no effect: no type of that name changes its meaning",
                name.escape_debug()
            ),
            "`seal5-patch status` lists the types of the series",
        ),
        Notice::LeftBehind(commits) => hinted(
            format!(
                "the rebase leaves behind commits that are below the series and not in the new base ({}",
                list(&commits)
            ),
            &format!("to include them, {}, and rebase again", adopt(&commits)),
        ),
        Notice::BecameBase(commits) => hinted(
            format!(
                "the commits below the series now count as part of its base, not as patches ({}",
                list(&commits)
            ),
            &format!("if they are yours and should be patches, {}", adopt(&commits)),
        ),
        Notice::NoLongerApplies(name) => hinted(
            format!(
                "leaving out the patch {name}: it had no commit on the old base, and does not \
                 apply to the new one"
            ),
            "if a manifest lists the patch, it is still there; update the patch or its `llvm` \
             version range, and apply it again",
        ),
        Notice::ResolutionReused(path) => hinted(
            "git rerere resolved this file using your previous resolution".into(),
            "review the result, then `git add` it",
        )
        .at(Place::file(path)),
        Notice::ResolutionSetAside(id) => hinted(
            "your edits to the conflicted files were removed from the worktree and saved in a \
             commit"
                .into(),
            &format!("see them with `git show {}`; `git gc` may delete that commit", id.short()),
        ),
        Notice::ChangedOnBothSides(name) => hinted(
            format!(
                "both branches changed the patch {name}; the patch now has the other branch's \
                 version, and your changes are in the commit \"Local changes to {name}\""
            ),
            "to combine the two, squash them with `git rebase -i`, then run `seal5-patch refresh`",
        ),
        Notice::RebasedOnBothSides(llvm, base) => hinted(
            format!(
                "the two branches have the series on different bases; the result is on LLVM \
                 {llvm}, base {}",
                base.short()
            ),
            "if you want the other base, rebase onto it",
        ),
        Notice::TypeMessageIgnored(ty) => Problem::new(format!(
            "your new commit message for {ty} was discarded, because that commit is generated"
        )),
        Notice::GeneratedEdited { generated, patch } => Problem::new(format!(
            "the commit of {generated} is generated, so your changes to it were moved to a new \
             patch, {patch}"
        )),
        Notice::EmptyCommit(id) => Problem::new(format!(
            "the commit {} is empty, so it does not become a patch",
            id.short()
        )),
        Notice::FoldedIntoLastPatch(entry) => Problem::new(format!(
            "{entry} does not apply without a merge commit, so its changes were included in the \
             last patch"
        )),
        Notice::MovedToTop(entry) => hinted(
            format!(
                "{entry} was between the commits of the series, and has been moved on top of them"
            ),
            "to make it a patch in its old position, run `seal5-patch undo`, then `seal5-patch \
             refresh --adopt`",
        ),
        Notice::OwnCommitsNotExported => hinted(
            "your commits on top of the series were not exported, because they are not part of it"
                .into(),
            "to include them, run `seal5-patch refresh --adopt` and export again",
        ),
        Notice::RecipeRebuilt { fetch } => hinted(
            "the series' recipe is missing (the record of what its commits were generated from), \
             so it was reconstructed from the commits. Operand types can still be regenerated, \
             but insertions and added files are now plain diffs. `llvm` version ranges, stages, \
             and patches or types that had no commit are unknown"
                .into(),
            &format!("fetch the recipe with `{}`", git_command("fetch", &fetch)),
        ),
        Notice::TagsInUse(prefix) => hinted(
            format!(
                "the tags {prefix}* belong to another branch, so the commits on this branch were \
                 not tagged"
            ),
            "the series works without tags; to get tags, rename it with `seal5-patch apply \
             --name NAME`",
        ),
        Notice::ForeignBaseTag { tag, base } => hinted(
            format!(
                "the tag {tag} does not point at the base of the series, and was not moved \
                 because seal5-patch did not create it"
            ),
            &format!(
                "if Seal5 should start from that base, move the tag: git tag -f {tag} {}",
                base.short()
            ),
        ),
        Notice::RewritesPushed(id) => hinted(
            format!(
                "this rewrites commits that are already on a remote branch, starting at {}",
                id.short()
            ),
            "you will need to force-push; `seal5-patch status` prints a safe command for that",
        ),
    }
}
