//! Turns commits back into a recipe: those that the user edited with git, and those whose recipe
//! is missing. Building that recipe gives the commits' files again.

use std::collections::{HashMap, HashSet};

use super::{
    Change,
    generated_lines::{GeneratedLines, Origin},
    merge::Merger,
    place_missing,
    type_usage::{TypeUsage, needed_types},
};
use crate::{
    diff::Diff,
    error::Result,
    generate::{self, Provision, Wanted},
    git::{Commit, Repo},
    llvm::{self, Inventory},
    model::{
        Header, Name, Notice, Patch, Placement, Recipe, Request, Step, StepState, imm::ImmType,
    },
    tree::{Id, Tree},
};

/// A commit, and the entry of the series that it is, if any.
pub type NamedCommit = (Id, Option<Name>);

/// What a commit was made from.
enum Original {
    Type(TypeCommit),
    /// With the commit that was built from it.
    Patch(Patch, Id),
    Unknown,
}

struct TypeCommit {
    wanted: Wanted,
    id: Id,
    /// The step that a recipe has for it.
    recorded: Option<Step>,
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
    for (id, name) in commits {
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

/// Adds a step for each type that the patches use and that needed no commit, so that a rebase can
/// notice when its meaning changes.
fn add_used_types(repo: &Repo, recipe: &mut Recipe) -> Result<()> {
    let usages = TypeUsage::of_request(&recipe.request, recipe.llvm)?;
    let mut needed = needed_types(&Request::default(), &usages, &[]);
    needed
        .retain(|needed| recipe.steps.iter().all(|step| step.operand() != Some(&needed.wanted.ty)));
    let wanted: Vec<_> = needed.iter().map(|needed| needed.wanted.clone()).collect();
    let provisions = generate::operands(&repo.files(recipe.tip)?, &wanted)?;
    let steps = needed.into_iter().zip(provisions).filter_map(|(needed, provision)| {
        let Provision { state, meaning, .. } = provision.ok().filter(|it| it.changes.is_empty())?;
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

    /// The type that a commit's name may stand for. That of an `[[operand]]` table is read from
    /// the def that the commit added.
    fn type_named(&self, name: &Name, commit: Id) -> Result<Option<ImmType>> {
        let name = name.as_str();
        if let Some(ty) = name.parse().ok().or_else(|| llvm::renamed_type(name)) {
            return Ok(Some(ty));
        }
        let (change, def) = (Change::of(self.repo, commit)?, format!("def {name} "));
        if !change.line_counts(self.repo)?.adds_line_starting(def.as_bytes()) {
            return Ok(None);
        }
        let inventory = Inventory::scan(&self.repo.view(change.after))?;
        let meaning = inventory.operand(name).filter(|operand| operand.ours).map(|op| op.meaning);
        Ok(meaning.and_then(|it| ImmType::custom(name, it.range?.rv64, it.encoding?).ok()))
    }

    fn merger(&self) -> Merger<'_> {
        Merger { repo: self.repo, onto: &self.lines, label: "" }
    }

    /// Reads consecutive commits of types. They stay generated, and what the user changed in
    /// them becomes patches after the last one.
    fn read_types(&mut self, mut commits: Vec<TypeCommit>) -> Result<()> {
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
                let header =
                    Header { message: Some(format!("[RISCV] Adjust {ty}")), ..Header::default() };
                let patch = self.add_patch(Name::from_words(&format!("{ty}-edits")), header, id)?;
                self.notices.extend(patch.map(|patch| Notice::TypeEdited { ty, patch }));
            }
        }
        Ok(())
    }

    /// Adds the types that have no commit of their own any more, because the user has squashed it
    /// into one of these. They stay generated like the others. Returns whether there are any.
    fn add_squashed_types(&mut self, commits: &mut Vec<TypeCommit>, last: Id) -> Result<bool> {
        let (old, count) = (self.old, commits.len());
        let change = Change { before: self.lines.tree(), after: self.repo.tree_of(last)? };
        for step in old.steps.iter().filter(|step| self.unseen.contains_key(&step.name)) {
            if let StepState::Operand { ty, inferred, .. } = &step.state
                && change
                    .line_counts(self.repo)?
                    .adds_line_starting(format!("def {ty} ").as_bytes())
            {
                let wanted = Wanted { ty: ty.clone(), inferred: *inferred };
                commits.push(TypeCommit { wanted, id: last, recorded: Some(step.clone()) });
            }
        }
        if commits.len() > count {
            commits[count..]
                .iter()
                .flat_map(|it| &it.recorded)
                .for_each(|step| _ = self.unseen.remove(&step.name));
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
    fn add_tree(&self, tree: Id) -> Result<Id> {
        self.repo.add_commit(Commit::by_tool(tree, vec![self.new.tip], (0, 0), String::new()))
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

    /// Returns the name that the patch got, or `None` if the commit changes nothing.
    fn add_patch(&mut self, name: Name, header: Header, id: Id) -> Result<Option<Name>> {
        let tree = self.repo.tree_of(id)?;
        if tree == self.lines.tree() {
            return Ok(None);
        }
        let name = name.unless_taken(|name| {
            self.taken.contains(name)
                || name.is_reserved()
                || name.as_str().parse::<ImmType>().is_ok()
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
        let placed = place_missing(repo, here, llvm, &patch.placements)?;
        let in_diff = Diff::parse(patch.current_diff())?.paths();
        for placement in &mut patch.placements {
            if let Placement::Add(add) = placement
                && self.has_manifest && !in_diff.contains(&add.path)
                // Otherwise an insertion went into the file, and must not be taken for its text.
                && repo.view(placed).read(&add.path)?.as_ref() == Some(&add.file)
                && let Some(file) = repo.view(commit.tree).read(&add.path)?
            {
                add.file = file;
            }
        }
        self.lines.push(place_missing(repo, here, llvm, &patch.placements)?, Origin::Insertion);

        if commit.header() != repo.commit(was)?.header() {
            patch.set_revision(commit.header(), patch.current_diff().clone());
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
