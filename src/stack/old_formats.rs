//! Reads formats 1 and 2. Their commits have only three trailers, and the rest is a recipe in a tag.

use std::{path::PathBuf, rc::Rc};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Series, Stack,
    branch::{BranchRecord, BranchVersion},
    sources::{ManifestLink, Sources},
};
use crate::{
    error::{Problem, Result},
    git::{Head, LogEntry, Record},
    llvm::{self, Inventory},
    model::{
        FOLDER, Name, Notice, Recipe, Step, StepState, Trailers, TypeState, checksum, imm::ImmType,
    },
    patching::{Change, MarkedCommit, Role, mark},
    tree::Id,
};

/// Where an old recipe goes when its tag gets another use.
pub(super) const KEPT: &str = "refs/seal5-patch/recipes/";
const BRANCHES: &str = "refs/seal5-patch/branches/";

#[derive(serde::Serialize, Deserialize)]
struct OldRecord {
    versions: Vec<OldVersion>,
}

#[derive(serde::Serialize, Deserialize)]
struct OldVersion {
    head: Id,
    recipe: Option<Id>,
    manifest: Option<ManifestLink>,
    includes: Option<Id>,
}

impl Record for OldRecord {
    const NAME: &str = "the record of a branch";
}

impl Record for Recipe {
    const NAME: &str = "the series' recipe";

    fn upgrade_format_1(recipe: &mut Value) {
        // An empty patch stood for the operands of a Seal5 flow.
        let patches = items(recipe, "/request/patches");
        let position = patches.iter().position(|patch| patch["holds_operands"] == true).map(|at| {
            let (stage, priority) = (&patches[at]["stage"], &patches[at]["priority"]);
            let tied = patches[..at].iter().filter(|it| it["stage"] == *stage && it["priority"] == *priority);
            json!({ "stage": stage, "priority": priority, "after": Vec::from_iter(tied.map(|it| &it["name"])) })
        });
        if let Some(Value::Array(patches)) = recipe.pointer_mut("/request/patches") {
            patches.retain(|patch| patch["holds_operands"] != true);
        }
        if let Some(Value::Object(flow)) = recipe.pointer_mut("/request/seal5") {
            flow.insert("operands".into(), json!(position));
        }
        for step in items(recipe, "/steps") {
            rename_key(step, "outcome", "state");
            step.pointer_mut("/state/operand")
                .into_iter()
                .for_each(|it| rename_key(it, "how", "state"));
            if let Some(by) = step.pointer_mut("/state/defined-by/patch") {
                *by = json!(by.as_str().and_then(|by| by.strip_prefix("the patch ")));
            }
        }
    }
}

fn rename_key(object: &mut Value, old: &str, new: &str) {
    if let Some(object) = object.as_object_mut()
        && let Some(value) = object.remove(old)
    {
        object.insert(new.into(), value);
    }
}

fn items<'a>(record: &'a mut Value, pointer: &str) -> &'a mut [Value] {
    record.pointer_mut(pointer).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}

pub fn upgrade_stopped_rebase(stopped: &mut Value) {
    rename_key(stopped, "journey", "rebase");
    let key = stopped["key"].clone();
    // It was `the patch NAME`, or `your commit ID "SUBJECT"`.
    if let Some(at) = stopped.get_mut("at") {
        *at = match at.as_str().and_then(|at| at.strip_suffix('"')?.split_once('"')) {
            Some((_, subject)) => json!({ "commit": { "id": key, "subject": subject } }),
            None => json!({ "patch": key }),
        };
    }
}

pub fn is_old(commit: &MarkedCommit) -> bool {
    commit.1.as_ref().is_some_and(|trailers| trailers.format.is_none())
}

impl Stack<'_> {
    /// Those that tags name, the current ones first.
    fn tagged_recipes(&self) -> impl Iterator<Item = Rc<Recipe>> {
        let labels =
            self.refs_under("refs/tags/seal5/").filter(|(name, _)| name.ends_with("/recipe"));
        let all =
            labels.chain(self.refs_under("refs/tags/seal5-recipes/")).chain(self.refs_under(KEPT));
        all.filter_map(|(_, id)| self.recipe(id).ok()?)
    }

    /// Format 1 kept no record of a branch, but its undo log says what was done there.
    fn logged_versions(&self, head: &Head) -> Result<Vec<OldVersion>> {
        let (mut versions, mut last_manifest) = (Vec::<OldVersion>::new(), None::<PathBuf>);
        if self.refs_under(BRANCHES).next().is_some() || self.tagged_recipes().next().is_none() {
            return Ok(versions);
        }
        let entries = self.repo.undo_log()?.collect::<Result<Vec<_>>>()?;
        for (_, LogEntry { command, after, manifest, .. }) in entries.into_iter().rev() {
            // Each entry repeated the worktree's last manifest, whichever branch that was for.
            let is_new = std::mem::replace(&mut last_manifest, manifest.clone()) != manifest;
            let labels = after.refs.iter().filter(|(name, _)| name.ends_with("/recipe"));
            let Some(recipe) =
                labels.map(|(_, id)| *id).max().filter(|_| after.head.branch == head.branch)
            else {
                continue;
            };
            let inherited = versions.first().and_then(|it| it.manifest.clone());
            let was_used = is_new
                || command.contains(" -m")
                || command.contains(" --manifest")
                || command.starts_with("refresh")
                    && inherited.as_ref().map(|it| &it.path) == manifest.as_ref();
            let link = manifest
                .filter(|_| was_used)
                .zip(recipe)
                .map(|(path, recipe)| ManifestLink { path, recipe });
            versions.insert(
                0,
                OldVersion {
                    head: after.head.commit,
                    recipe,
                    manifest: link.or(inherited),
                    includes: None,
                },
            );
        }
        Ok(versions)
    }

    pub(super) fn old_record(&self, head: &Head) -> Result<Option<BranchRecord>> {
        let name = head.branch.as_ref().map_or(self.repo.private_ref("detached"), |it| {
            format!("{BRANCHES}{}", checksum(it, 20))
        });
        let stored = self
            .refs
            .get(&name)
            .map(|id| self.repo.record::<OldRecord>(*id))
            .transpose()?
            .flatten();
        let old = stored.map_or_else(|| self.logged_versions(head), |it| Ok(it.versions))?;
        let Some(manifest) = old.first().map(|it| it.manifest.clone()) else { return Ok(None) };
        let version = |(at, it): (usize, &OldVersion)| BranchVersion {
            from: old.get(at + 1).unwrap_or(it).head,
            published: Vec::new(),
            includes: it.includes,
            head: it.head,
            tip: it.recipe.and_then(|id| self.repo.commit(id).ok()?.parents.first().copied()),
            recipe: it.recipe,
        };
        let versions = old.iter().enumerate().map(version).collect();
        Ok(Some(BranchRecord {
            versions,
            sources: Sources::with_manifest(manifest),
            ..BranchRecord::default()
        }))
    }

    /// It was the record that said which branch has such a series, or else the tag of its base.
    pub(super) fn old_series_without_commits(
        &self,
        head: Id,
        known: Option<Rc<Recipe>>,
    ) -> Result<Option<Series>> {
        if head != self.head.commit {
            return Ok(None);
        }
        let tagged = self
            .tagged_recipes()
            .filter(|it| it.base == head && self.refs_under(BRANCHES).next().is_none());
        let mut candidates = known.into_iter().chain(tagged).filter(|it| it.tip == it.base);
        let Some(recipe) =
            candidates.find(|it| self.repo.is_reachable(it.base, &[head]) == Ok(true))
        else {
            return Ok(None);
        };
        let recipe = Rc::new(Recipe { base: head, tip: head, ..(*recipe).clone() });
        Ok(Some(Series::new(recipe, Vec::new())))
    }

    /// The recipe that old commits were made from, or `known` for current ones. Without a recipe,
    /// only a `refresh` may take the commits for the whole series.
    pub(super) fn old_recipe(
        &self,
        commits: &[MarkedCommit],
        known: Option<Rc<Recipe>>,
        edited: &mut Vec<String>,
    ) -> Result<Option<Rc<Recipe>>> {
        let Some((_, Some(trailers))) = commits.iter().find(|it| is_old(it)) else {
            return Ok(known);
        };
        let tip = commits[commits.len() - 1].0;
        if self.repo.folder(self.repo.tree_of(tip)?, FOLDER)?.is_some() {
            let message = format!(
                "an earlier release of seal5-patch has rewritten the series at {}, and it could \
                 not read all of it",
                tip.short()
            );
            let hint = "take that command back with its `undo`, or reset the branch to before it; \
                        then upgrade, and run the command again";
            return Err(Problem::new(message).hint(hint).refused());
        }
        let shared = |recipe: &Rc<Recipe>| {
            recipe.commits().filter(|(_, id)| commits.iter().any(|it| it.0 == *id)).count()
        };
        let all = known.into_iter().chain(self.tagged_recipes());
        let related = all.filter(|it| it.name == trailers.series && it.llvm == trailers.llvm);
        let best = related.min_by_key(|it| (it.tip != tip, std::cmp::Reverse(shared(it))));
        if edited.is_empty() && best.as_ref().is_none_or(|it| shared(it) < commits.len()) {
            self.warn([Notice::RecipeMissing]);
            edited.push(trailers.patch.to_string());
        }
        Ok(best)
    }

    /// The commits, with the trailers and the files that `known` gives them if they are old.
    pub(super) fn in_current_format(
        &self,
        base: Id,
        commits: &[MarkedCommit],
        known: &Recipe,
    ) -> Result<Vec<MarkedCommit>> {
        if !commits.iter().any(is_old) {
            return Ok(commits.to_vec());
        }
        let mut recipe = Recipe { base, ..known.clone() };
        let named: Vec<_> =
            commits.iter().filter_map(|(id, it)| Some((*id, &it.as_ref()?.patch))).collect();
        for step in known
            .commits()
            .map(|(step, _)| step)
            .filter(|step| named.iter().all(|it| *it.1 != step.name))
        {
            recipe.request.remove(step);
            recipe.steps.retain(|it| it != step);
        }
        for &(id, name) in named.iter().filter(|it| known.commit_of(it.1).is_none()) {
            let ty = self.type_of(name, id)?;
            let state = ty.map_or(StepState::Applied, |ty| StepState::Operand {
                ty,
                inferred: false,
                state: TypeState::Generated,
                meaning: None,
            });
            recipe.steps.retain(|it| it.name != *name);
            recipe.steps.push(Step { name: name.clone(), commit: Some(id), state });
        }
        let roles = commits
            .iter()
            .map(|(id, it)| (*id, it.as_ref().map_or(Role::Own(*id), |it| Role::Entry(&it.patch))));
        let (bookkeeping, ids) = mark(self.repo, &recipe, &Vec::from_iter(roles))?;
        let marked = |id| Ok((id, Trailers::of(&self.repo.commit(id)?.message)));
        bookkeeping.into_iter().chain(ids).map(marked).collect()
    }

    /// The type that the commit generates, if its recipe is missing.
    fn type_of(&self, name: &Name, commit: Id) -> Result<Option<ImmType>> {
        let (name, Change { before, after }) = (name.as_str(), Change::of(self.repo, commit)?);
        let Ok(named) = llvm::named_type(name) else { return Ok(None) };
        if self.repo.commit(commit)?.subject().contains(&format!("Complete the {name} ")) {
            return Ok(Some(named));
        }
        if !(Change { before, after })
            .line_counts(self.repo)?
            .adds_line_starting(format!("def {name} ").as_bytes())
        {
            return Ok(None);
        }
        let inventory = Inventory::scan(&self.repo.view(after))?;
        let Some(meaning) =
            inventory.operand_or_leaf(name).filter(|it| it.ours).map(|it| it.meaning)
        else {
            return Ok(None);
        };
        if named.shape().is_some_and(|shape| shape.meaning() == meaning || !named.is_in_grammar()) {
            return Ok(Some(named));
        }
        Ok(meaning.range.zip(meaning.encoding).and_then(|(range, encoding)| {
            ImmType::custom(name, range.rv64, encoding, meaning.label).ok()
        }))
    }
}
