//! `apply`: changes the request, and keeps the base.

use std::{collections::HashMap, path::Path};

use super::{
    Name, Patch, Report, Request, Session,
    build::{Built, Order, build},
    history::Series,
    operands::Usage,
    recipe::{Recipe, Step},
    revert::check_types,
    session::MANIFEST,
};
use crate::{
    error::{Problem, Result},
    inputs::{Input, collect::Supported},
    llvm::Inventory,
};

pub enum Ask<'a> {
    /// More for the series.
    Add(Input),
    /// All of the series, from this manifest.
    Replace(Input, &'a Path),
    /// The recipe again, after a `git reset`.
    Again,
}

impl Request {
    /// An entry whose name the request has takes that one's place. Gives the patches replaced.
    fn add(&mut self, more: Self) -> Vec<Name> {
        self.operands.retain(|old| more.operands.iter().all(|new| new.name() != old.name()));
        self.operands.extend(more.operands);
        let places: HashMap<_, _> =
            self.patches.iter().map(|patch| patch.name.clone()).zip(0..).collect();
        let mut replaced = Vec::new();
        for patch in more.patches {
            match places.get(&patch.name).and_then(|&at: &usize| self.patches.get_mut(at)) {
                Some(old) => {
                    replaced.extend((!same_source(old, &patch)).then(|| patch.name.clone()));
                    *old = patch;
                }
                None => self.patches.push(patch),
            }
        }
        if let Some(mut flow) = more.seal5 {
            flow.stages.extend(self.seal5.iter().flat_map(|old| &old.stages));
            flow.operands = flow.operands.or(self.seal5.take().and_then(|old| old.operands));
            self.seal5 = Some(flow);
        }
        replaced
    }

    /// A revision stays while its patch's source is unchanged. Gives the patches that lost one.
    pub(super) fn keep_revisions(&mut self, old: &Self) -> Vec<Name> {
        let revised = old.patches.iter().filter(|patch| patch.revision.is_some());
        let revised: HashMap<_, _> = revised.map(|patch| (&patch.name, patch)).collect();
        let mut lost = Vec::new();
        for patch in &mut self.patches {
            match revised.get(&patch.name) {
                Some(old) if old.diff == patch.diff && old.header == patch.header => {
                    patch.revision = old.revision.clone()
                }
                Some(_) => lost.push(patch.name.clone()),
                None => {}
            }
        }
        lost
    }
}

/// Where the user's list of supported types is wrong about the tree.
pub fn disagreements(supported: &Supported, inventory: &Inventory) -> Vec<Problem> {
    // Seal5 greps its list, so that holds names of other defs too, which do no harm while unused.
    let matters =
        |name: &&String| supported.required.contains(*name) || inventory.definition(name).is_none();
    let wrong =
        supported.names.iter().filter(matters).filter_map(|name| match inventory.operand(name) {
            None => Some(format!("{name} (no operand)")),
            Some(operand) => operand.missing.first().map(|part| format!("{name} (no {part})")),
        });
    let wrong = wrong.collect::<Vec<_>>().join(", ");
    let problem =
        Problem::new(format!("supported_imm_types is honoured, but this LLVM disagrees: {wrong}"));
    let problem = problem
        .at(supported.place.clone())
        .hint("`seal5-patch scan --supported` prints the true list");
    Vec::from_iter((!wrong.is_empty()).then_some(problem))
}

fn same_source(a: &Patch, b: &Patch) -> bool {
    (&a.diff, &a.placements, &a.header) == (&b.diff, &b.placements, &b.header)
}

impl Session<'_> {
    pub fn apply(&self, ask: Ask<'_>, name: Option<Name>, dry_run: bool) -> Result<Report> {
        self.check_idle()?;
        let mut series = self.standing()?.unedited()?;
        if series.is_none() && matches!(ask, Ask::Again) {
            series = Some(Series {
                recipe: self.recipe_based_here(name.as_ref())?,
                held: 0,
                own: Vec::new(),
            });
        }
        let old = series.as_ref().map(|series| &series.recipe);
        let (mut request, asked_name, manifest) = match ask {
            Ask::Again => (old.map(|old| old.request.clone()).unwrap_or_default(), None, None),
            Ask::Replace(input, path) => {
                let (request, name) = self.take(input)?;
                (request, name, Some(path))
            }
            Ask::Add(input) => {
                let (more, name) = self.take(input)?;
                let mut request = series.as_ref().map(Series::request).unwrap_or_default();
                self.warn(request.add(more).iter().map(|name| {
                    Problem::new(format!(
                        "replaced the series' patch {name} by the new one of that name"
                    ))
                }));
                (request, name.filter(|_| old.is_none()), None)
            }
        };
        let name = name.or(asked_name).or(old.map(|old| old.name.clone())).unwrap_or_default();
        let Some(series) = &series else {
            let built = build(self.repo, &Order::new(name, request, self.head.commit))?;
            return self.conclude(None, built, manifest, dry_run);
        };

        let old = &series.recipe;
        self.warn(request.keep_revisions(&old.request).iter().map(|name| {
            Problem::new(format!("the source of the patch {name} changed, so its merged or amended form is dropped"))
                .hint("to keep that form: `seal5-patch undo`, restore the file, and `seal5-patch refresh`")
        }));
        let tagged = old.tags().iter().all(|(tag, id)| self.refs.get(tag) == Some(id));
        if request == old.request && name == old.name && series.is_whole() && tagged {
            return Ok(Report::unchanged(self.head.commit, Some(old)));
        }
        let built = build(self.repo, &Order::new(name, request, old.base).after(old, &series.own))?;
        let stays = |step: &&Step| built.rows.iter().any(|row| row.name == step.name.as_str());
        let going = old
            .steps
            .iter()
            .filter(|step| step.operand().is_some() && step.commit.is_some() && !stays(step));
        check_types(
            old,
            &going.cloned().collect::<Vec<_>>(),
            &[],
            &Usage::of_commits(self.repo, &series.own)?,
        )?;
        self.conclude(Some(old), built, manifest, dry_run)
    }

    fn conclude(
        &self,
        old: Option<&Recipe>,
        built: Built,
        manifest: Option<&Path>,
        dry_run: bool,
    ) -> Result<Report> {
        let plan = self.plan(&self.head, old, built.complete().map_err(|error| error.hint("nothing was changed; make the change fit the series, or move it with `git rebase -i`"))?)?;
        if dry_run { self.preview(plan) } else { self.commit_plan(plan, manifest) }
    }

    /// Passes on an input's warnings, and holds its list of supported types against the tree.
    fn take(&self, input: Input) -> Result<(Request, Option<Name>)> {
        self.warn(input.warnings);
        if let Some(supported) = input.supported {
            let inventory =
                Inventory::scan(&self.repo.view(self.repo.commit(self.head.commit)?.tree))?;
            self.warn(disagreements(&supported, &inventory));
        }
        Ok((input.request, input.name))
    }

    fn recipe_based_here(&self, name: Option<&Name>) -> Result<Recipe> {
        for (namespace, _) in self.namespaces() {
            if let Some((_, recipe)) = self.recipe_in(namespace)?
                && recipe.base == self.head.commit
                && name.is_none_or(|name| *name == recipe.name)
            {
                return Ok(recipe);
            }
        }
        self.version()?;
        Err(Problem::new(format!(
            "nothing to apply: no types are named, and there is no {}",
            MANIFEST
        ))
        .hint("try `seal5-patch apply uimm12`, or name a manifest with -m")
        .bad_input())
    }
}
