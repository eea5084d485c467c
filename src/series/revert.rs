//! `revert`: takes entries out of the request, unless something that stays needs them.

use super::{
    Fate, Report, Request, RowKind, Session,
    build::{Built, Order, build},
    history::Series,
    operands::Usage,
    recipe::{Outcome, Recipe, Step},
};
use crate::{
    error::{Error, Kind, Problem, Result},
    model::imm::ImmType,
};

impl Series {
    /// The step that a tag, its short form or a name stands for; `None` is the base.
    fn find(&self, tag: &str) -> Result<Option<usize>> {
        let (recipe, namespace) = (&self.recipe, self.recipe.namespace());
        let full = [tag.to_owned(), format!("refs/tags/{tag}"), format!("{namespace}{tag}")];
        if full.contains(&format!("{namespace}base")) {
            return Ok(None);
        }
        let steps = &recipe.steps[..self.held];
        let tagged = recipe.numbered_tags().find(|(name, _)| full.contains(name)).map(|(_, id)| id);
        let named = |step: &Step| step.name.as_str() == tag;
        let found = steps.iter().position(|step| tagged.is_some() && step.commit == tagged);
        let found =
            found.or_else(|| steps.iter().position(|step| named(step) && step.commit.is_some()));
        found.or_else(|| steps.iter().position(named)).map(Some).ok_or_else(|| {
            let names = steps.iter().map(|step| step.name.as_str()).chain(["base"]);
            let nearest =
                names.min_by_key(|name| strsim::levenshtein(name, tag)).unwrap_or_default();
            Problem::new(format!("the series has no patch, type or tag `{tag}`"))
                .hint(format!("the nearest is `{nearest}`; `seal5-patch status` lists them all"))
                .bad_input()
        })
    }
}

impl Session<'_> {
    /// Takes out what `tag` names or, with `keep_up_to`, all that comes after it.
    pub fn revert(&self, tag: &str, keep_up_to: bool) -> Result<Report> {
        self.check_idle()?;
        let series = self.series()?;
        let old = &series.recipe;
        let (mut request, going) = match series.find(tag)? {
            None => (Request::default(), &old.steps[..]),
            Some(at) if keep_up_to => (old.request_up_to(at + 1), &old.steps[at + 1..]),
            Some(at) => {
                let mut request = series.request();
                request.remove(&old.steps[at]);
                (request, &old.steps[at..=at])
            }
        };
        if request.is_empty() {
            request = Request::default();
        } else if keep_up_to && let Some(flow) = &mut request.seal5 {
            let last = request.patches.iter().map(|patch| patch.stage).max();
            flow.stages.retain(|stage| going.is_empty() || Some(*stage) <= last);
        }
        let own = Usage::of_commits(self.repo, &series.own)?;
        check_types(old, going, &Usage::of_request(&request, old.llvm)?, &own)?;
        // A type that only the going patches asked for stays if the user's own commits use it.
        let inferred =
            old.steps.iter().filter(|step| step.commit.is_some()).filter_map(Step::operand);
        request
            .operands
            .extend(inferred.filter(|ty| users(&own, ty.name()).next().is_some()).cloned());

        let order = Order::new(old.name.clone(), request, old.base).after(old, &series.own);
        let built = check_hunks(old, build(self.repo, &order)?, tag)?;
        let report = self.commit_plan(self.plan(&self.head, Some(old), built)?, None)?;
        self.warn_of_manifest(&report.removed, old.llvm)?;
        Ok(report)
    }
}

fn users<'a>(usages: &'a [Usage], name: &'a str) -> impl Iterator<Item = &'a str> {
    let uses = move |usage: &&Usage| {
        usage.names.mentioned.contains(name) && !usage.names.defined.contains(name)
    };
    usages.iter().filter(uses).map(|usage| usage.by.as_str())
}

/// Refuses if a type that goes, or that a going patch defines, is still in use.
pub fn check_types(old: &Recipe, going: &[Step], staying: &[Usage], own: &[Usage]) -> Result<()> {
    let mut names = Vec::new();
    for step in going {
        if let Some(ty) = step.operand() {
            // Dropping a type that LLVM has takes nothing away, but one inferred would come back.
            let inferred = matches!(step.outcome, Outcome::Operand { inferred: true, .. });
            if step.commit.is_some() || inferred && going.len() == 1 {
                names.push(ty.name().to_owned());
            }
        } else if let Some(patch) = old.request.patches.iter().find(|patch| patch.name == step.name)
        {
            let usages =
                Usage::of_patch(patch, old.llvm)?.into_iter().filter(|_| step.commit.is_some());
            let is_type = |name: &String| name.parse::<ImmType>().is_ok();
            names.extend(usages.flat_map(|usage| usage.names.defined).filter(is_type));
        }
    }
    let mut problems = Vec::new();
    for name in &names {
        for user in users(staying, name).chain(users(own, name)) {
            problems.push(
                Problem::new(format!("{user} uses `{name}`"))
                    .hint("nothing was changed; take that out first"),
            );
        }
    }
    problems.dedup();
    Error::check(Kind::Refused, problems)
}

/// Refuses if what stays conflicts without what goes, or has nothing left to change.
fn check_hunks(old: &Recipe, mut built: Built, tag: &str) -> Result<Built> {
    let hint = |of: &str| {
        format!(
            "nothing was changed; {of} needs what `revert {tag}` takes out, so take it out first"
        )
    };
    for failure in &mut built.failures {
        let Some(of) = &failure.of else { continue };
        failure.error.problems.iter_mut().for_each(|problem| problem.hint = Some(hint(of)));
    }
    let emptied = built.rows.iter().filter(|row| row.fate == Fate::NowUpstream).filter_map(|row| {
        let of = match row.kind {
            RowKind::Commit => format!("your commit {}", row.name),
            _ => old
                .commits()
                .find(|(step, _)| step.name.as_str() == row.name)
                .map(|(step, _)| format!("the patch {}", step.name))?,
        };
        Some(Problem::new(format!("{of} would have nothing left to change")).hint(hint(&of)))
    });
    Error::check(Kind::Refused, emptied.collect())?;
    built.complete()
}
