//! The words for each warning about a series.

use crate::{
    error::{Place, Problem},
    model::{CommitsBelow, Name, Notice},
};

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
            if kept_old {
                hinted(
                    format!(
                        "the old files of {patches} were kept, but do not apply to LLVM {llvm}, \
                         where the series has also been used"
                    ),
                    "to write patch files for that LLVM too, rebase onto it and run `seal5-patch \
                     refresh --keep-old` there",
                )
            } else {
                hinted(
                    format!(
                        "after the changes to {patches}, the manifest no longer applies cleanly \
                         to LLVM {llvm}"
                    ),
                    "to keep the old files for that LLVM, run `seal5-patch undo`, then \
                     `seal5-patch refresh --keep-old`",
                )
            }
        }
        Notice::ChangedSources(paths) => hinted(
            format!(
                "the series does not have the latest changes to {}",
                Vec::from_iter(paths.iter().map(|path| path.display().to_string())).join(", ")
            ),
            "apply them again; a bare `seal5-patch apply` does that for a manifest",
        ),
        Notice::NotWritten(part) => hinted(
            format!("the manifest lacks the series' version of {part}, and it cannot be written"),
            "get the CoreDSL and the `[[extension]]` table from whoever changed it",
        ),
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
        Notice::BecameBase(commits) => hinted(
            format!(
                "the commits below the series now count as part of its base, not as patches ({}",
                commits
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
        Notice::KeysChangedOnBothSides(name) => hinted(
            format!(
                "both branches changed the message, the range or the rank of {name}; it now has \
                 the other branch's"
            ),
            "`seal5-patch diff` shows what became of yours",
        ),
        Notice::KeptAsCopy(name) => hinted(
            format!(
                "both branches changed the patch {name}, which cannot be merged on this LLVM; one \
                 version is kept as a disabled patch with a number after its name"
            ),
            "write both to files with `seal5-patch refresh`, and merge them there",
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
        Notice::RangesSquashed(name) => hinted(
            format!(
                "patches with different `llvm` ranges were squashed into {name}, which now \
                 applies to every LLVM"
            ),
            "split it into patches again, and give them their ranges in the manifest",
        ),
        Notice::RemovedAndChanged(what) => hinted(
            format!("one branch removed {what} and the other changed it, so it stays"),
            "if it should go, remove it again",
        ),
        Notice::EmptyCommit(id) => Problem::new(format!(
            "the commit {} is empty, so it does not become a patch",
            id.short()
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
        Notice::RecipeMissing => hinted(
            "an earlier release made this series, and the tag with its recipe is missing".into(),
            "get it with `git fetch --tags`; without it, a refresh makes plain diffs of extensions \
             and insertions, and knows no entry that has no commit",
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
            "force-push with the command that `seal5-patch status` prints, or run `seal5-patch \
             merge` so that a plain push will do",
        ),
    }
}
