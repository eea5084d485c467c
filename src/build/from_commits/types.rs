//! Reads the commits of operand types, which stay generated whatever the user did to them.

use super::Reader;
use crate::{
    build::{
        Change,
        generated_lines::Origin,
        type_usage::{TypeUsage, needed_types},
    },
    error::Result,
    generate::{self, Provision, Wanted},
    git::{Commit, Repo},
    llvm::{self, Inventory},
    model::{
        Name, Notice, Recipe, Request, Step, StepState,
        imm::{ImmType, is_reserved},
    },
    tree::Id,
};

pub struct TypeCommit {
    pub wanted: Wanted,
    pub id: Id,
    /// The step that a recipe has for it.
    pub recorded: Option<Step>,
}

/// Adds a step for each type that the patches use and that needed no commit, so that a rebase can
/// notice when its meaning changes.
pub fn add_used_types(repo: &Repo, recipe: &mut Recipe) -> Result<()> {
    let usages = TypeUsage::of_request(&recipe.request, recipe.llvm)?;
    let mut needed = needed_types(&Request::default(), &<_>::default(), &usages, &[]);
    needed
        .retain(|needed| recipe.steps.iter().all(|step| step.operand() != Some(&needed.wanted.ty)));
    let wanted: Vec<_> = needed.iter().map(|needed| needed.wanted.clone()).collect();
    let provisions = generate::operands(&repo.files(recipe.tip)?, &wanted)?;
    let steps = needed.into_iter().zip(provisions).filter_map(|(needed, provision)| {
        let Provision { state, meaning, .. } = provision.ok().filter(|it| it.changes.is_empty())?;
        // A name that only looks like a type's gets no step.
        (meaning.is_some() || needed.wanted.ty.shape().is_some()).then_some(())?;
        let (ty, name) = (needed.wanted.ty.clone(), Name::from_words(needed.wanted.ty.name()));
        let state = needed.defined_state().unwrap_or(StepState::Operand {
            ty,
            inferred: true,
            state,
            meaning,
        });
        Some(Step { name, commit: None, state })
    });
    recipe.steps.splice(..0, steps);
    Ok(())
}

impl Reader<'_> {
    /// The type that a commit's name may stand for. That of an `[[operand]]` table is read from
    /// the def that the commit added.
    pub(super) fn type_named(&self, name: &Name, commit: Id) -> Result<Option<ImmType>> {
        let (name, change) = (name.as_str(), Change::of(self.repo, commit)?);
        let Ok(named) = llvm::named_type(name) else { return Ok(None) };
        if named.shape().is_some() && (is_reserved(name) || !named.is_in_grammar()) {
            return Ok(Some(named));
        }
        let def = format!("def {name} ");
        if !change.line_counts(self.repo)?.adds_line_starting(def.as_bytes()) {
            let subject = self.repo.commit(commit)?.subject();
            return Ok(subject.contains(&format!("Complete the {name} ")).then_some(named));
        }
        let inventory = Inventory::scan(&self.repo.view(change.after))?;
        let meaning = inventory.operand(name).filter(|operand| operand.ours).map(|op| op.meaning);
        if meaning.is_some() && meaning == named.shape().map(|shape| shape.meaning()) {
            return Ok(Some(named));
        }
        Ok(meaning
            .and_then(|it| ImmType::custom(name, it.range?.rv64, it.encoding?, it.label).ok()))
    }

    /// Reads consecutive commits of types. They stay generated, and what the user changed in
    /// them becomes patches after the last one.
    pub(super) fn read_types(&mut self, mut commits: Vec<TypeCommit>) -> Result<()> {
        let repo = self.repo;
        let Some(last) = commits.last().map(|commit| commit.id) else { return Ok(()) };
        let has_squashed = self.add_squashed_types(&mut commits, last)?;
        let (steps, trees) = self.unedited_types(&commits)?;
        if steps.len() < commits.len() {
            // This one only has a type's name.
            let mut rest = commits.split_off(steps.len());
            let patch = rest.remove(0);
            self.read_types(commits)?;
            self.add_commit(patch.id, Some(Name::from_words(patch.wanted.ty.name())))?;
            return self.read_types(rest);
        }

        let (mut edited, mut before) = (Vec::new(), self.lines.tree());
        for ((commit, step), &after) in commits.iter().zip(&steps).zip(&trees) {
            let generated = match commit.recorded.as_ref().and_then(|step| step.commit) {
                Some(was) => {
                    if repo.commit(was)?.header().message
                        != repo.commit(commit.id)?.header().message
                    {
                        self.notices.push(Notice::TypeMessageIgnored(step.name.clone()));
                    }
                    Change::of(repo, was)?
                }
                None => Change { before, after },
            };
            // A commit that git never rewrote is not edited, even if we now generate other code.
            if !repo.commit(commit.id)?.committer.is_tool()
                && !generated.is_same_as(repo, Change::of(repo, commit.id)?)?
            {
                edited.push((
                    step.name.clone(),
                    Change { before: after, after: repo.tree_of(commit.id)? },
                ));
            }
            before = after;
        }

        for ((commit, mut step), tree) in commits.into_iter().zip(steps).zip(trees) {
            let id = if edited.is_empty() { commit.id } else { self.add_tree(tree)? };
            self.new.request.operands.extend((!commit.wanted.inferred).then_some(commit.wanted.ty));
            step.commit = Some(id);
            self.push(step, id, Origin::Operand)?;
        }
        let (generated, count) = (self.lines.tree(), edited.len());
        for (n, (ty, edits_so_far)) in (1..).zip(edited) {
            let merged =
                repo.merge(edits_so_far.before, generated, edits_so_far.after, ["", ""])?;
            // Edits that cannot stand alone go into the next type's patch.
            if n == count || merged.conflicts.is_empty() && !has_squashed {
                let id =
                    self.add_tree(if n == count { repo.tree_of(last)? } else { merged.tree })?;
                self.add_edits(ty, id)?;
            }
        }
        Ok(())
    }

    /// Adds the types that have no commit of their own any more, because the user has squashed it
    /// into one of these. They stay generated like the others. Returns whether there are any.
    fn add_squashed_types(&mut self, commits: &mut Vec<TypeCommit>, last: Id) -> Result<bool> {
        let (old, count) = (self.old, commits.len());
        let change = Change { before: self.lines.tree(), after: self.repo.tree_of(last)? };
        let lines = change.line_counts(self.repo)?;
        for step in &old.steps {
            if let StepState::Operand { ty, inferred, .. } = &step.state
                && lines.adds_line_starting(format!("def {ty} ").as_bytes())
                && self.unseen.remove(&step.name).is_some()
            {
                let wanted = Wanted { ty: ty.clone(), inferred: *inferred };
                commits.push(TypeCommit { wanted, id: last, recorded: Some(step.clone()) });
            }
        }
        if commits.len() > count {
            commits.sort_by(|a, b| a.wanted.ty.cmp(&b.wanted.ty));
        }
        Ok(commits.len() > count)
    }

    /// The step of each type, and the tree after it had nobody edited the commits. It ends before
    /// the first commit that is not a type's after all.
    fn unedited_types(&self, commits: &[TypeCommit]) -> Result<(Vec<Step>, Vec<Id>)> {
        let repo = self.repo;
        // The recorded commits are the best evidence, as long as they still follow each other.
        let (mut steps, mut trees, mut tree) = (Vec::new(), Vec::new(), self.lines.tree());
        for step in commits.iter().map_while(|commit| commit.recorded.as_ref()) {
            let change = step.commit.map(|was| Change::of(repo, was)).transpose()?;
            let Some(change) = change.filter(|change| change.before == tree) else { break };
            tree = change.after;
            steps.push(step.clone());
            trees.push(tree);
        }
        if steps.len() == commits.len() {
            return Ok((steps, trees));
        }

        (steps, trees, tree) = (Vec::new(), Vec::new(), self.lines.tree());
        let wanted: Vec<_> = commits.iter().map(|commit| commit.wanted.clone()).collect();
        for (commit, provision) in
            commits.iter().zip(generate::operands(&repo.view(tree), &wanted)?)
        {
            let Wanted { ty, inferred } = commit.wanted.clone();
            let Provision { state, meaning, changes, .. } = match provision {
                Ok(provision) => provision,
                Err(_) if commit.recorded.is_none() => break,
                Err(collision) => return Err(collision.0.refused()),
            };
            let change = Change { before: tree, after: repo.changed(tree, &changes)? };
            if commit.recorded.is_none() && !change.resembles(repo, Change::of(repo, commit.id)?)? {
                break;
            }
            tree = change.after;
            let name = Name::from_words(ty.name());
            steps.push(Step {
                name,
                commit: None,
                state: StepState::Operand { ty, inferred, state, meaning },
            });
            trees.push(tree);
        }
        Ok((steps, trees))
    }

    /// A commit of `tree` on the tip, which only serves to merge from.
    pub(super) fn add_tree(&self, tree: Id) -> Result<Id> {
        self.repo.add_commit(Commit::by_tool(tree, vec![self.new.tip], (0, 0), String::new()))
    }
}
