//! Turns commits that the user made or edited with git into a recipe whose build gives their files.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use super::{
    Header, Name, Patch, Request, Revision,
    lineage::{Lineage, Origin},
    port::{Porter, Prior},
    recipe::{Outcome, Recipe, Step},
};
use crate::{
    diff::Diff,
    error::{Problem, Result},
    generate::{self, Wanted},
    git::{Commit, Repo},
    model::{Placement, imm::ImmType},
    tree::{Id, Tree},
};

pub struct Reading<'a> {
    repo: &'a Repo,
    old: &'a Recipe,
    /// Its patches are in the order of the commits until [`Reading::finish`].
    new: Recipe,
    lineage: Lineage,
    /// The old steps with a commit that history has not shown yet.
    unseen: HashMap<&'a Name, (&'a Step, Id)>,
    taken: HashSet<Name>,
    /// Without a manifest, an added file stays as its source has it, and edits go in the diff.
    has_manifest: bool,
    warnings: Vec<Problem>,
}

impl<'a> Reading<'a> {
    /// `blank` has the name and base of the recipe to make.
    pub fn new(repo: &'a Repo, old: &'a Recipe, blank: Recipe, has_manifest: bool) -> Result<Self> {
        let names = old
            .steps
            .iter()
            .map(|step| &step.name)
            .chain(old.request.patches.iter().map(|p| &p.name));
        Ok(Self {
            repo,
            old,
            lineage: Lineage::new(repo.commit(blank.base)?.tree),
            new: blank,
            unseen: old.commits().map(|(step, id)| (&step.name, (step, id))).collect(),
            taken: names.cloned().chain(["base", "recipe"].map(Name::from_words)).collect(),
            has_manifest,
            warnings: Vec::new(),
        })
    }

    /// Reads the next commit, which was the step `name` if it has one.
    pub fn read(&mut self, id: Id, name: Option<&Name>) -> Result<()> {
        let commit = self.repo.commit(id)?;
        let Some((step, was)) = name.and_then(|name| self.unseen.remove(name)) else {
            let subject = commit.subject();
            let title = subject
                .strip_prefix('[')
                .and_then(|rest| rest.split_once(']'))
                .map_or(&*subject, |(_, rest)| rest);
            let name = name.cloned().unwrap_or_else(|| Name::from_words(&title.to_lowercase()));
            return self.add_patch(name, Header::of(&commit), id);
        };
        let (header, was_header) = (Header::of(&commit), Header::of(&self.repo.commit(was)?));
        let old = self.old.request.patches.iter().find(|patch| patch.name == step.name);
        match (&step.outcome, old) {
            (Outcome::Operand { ty, inferred, .. }, _) => {
                if header.message != was_header.message {
                    self.warnings.push(Problem::new(format!(
                        "the commit of {ty} is generated, so its new message is not kept"
                    )));
                }
                self.read_operand(step, Wanted { ty: ty.clone(), inferred: *inferred }, [was, id])
            }
            (_, Some(old)) => {
                self.read_patch(old.clone(), (header != was_header).then_some(header), id)
            }
            _ => Ok(()),
        }
    }

    fn porter(&self) -> Porter<'_> {
        Porter { repo: self.repo, onto: &self.lineage, labels: ["", ""] }
    }

    fn push(&mut self, patch: Patch, id: Id) -> Result<()> {
        self.lineage.push(self.repo.commit(id)?.tree, Origin::Other);
        self.new.steps.push(Step {
            name: patch.name.clone(),
            commit: Some(id),
            outcome: Outcome::Applied,
        });
        self.new.request.patches.push(patch);
        Ok(())
    }

    fn add_patch(&mut self, name: Name, header: Header, id: Id) -> Result<()> {
        let tree = self.repo.commit(id)?.tree;
        if tree == self.lineage.tree() {
            self.warnings.push(Problem::new(format!(
                "{} changes no file, so it becomes no patch",
                id.short()
            )));
            return Ok(());
        }
        let name = name.unless_taken(|name| {
            self.taken.contains(name) || name.as_str().parse::<ImmType>().is_ok()
        });
        self.taken.insert(name.clone());
        let mut patch = Patch { header, diff: self.porter().diff_to(tree)?, ..Patch::new(name) };
        if let Some(neighbour) = self.new.request.patches.last() {
            (patch.stage, patch.priority) = (neighbour.stage, neighbour.priority);
        }
        self.push(patch, id)
    }

    /// An operand stays generated. What the user changed in its commit becomes a patch.
    fn read_operand(&mut self, step: &Step, wanted: Wanted, [was, id]: [Id; 2]) -> Result<()> {
        let (repo, commit) = (self.repo, self.repo.commit(id)?);
        let (mut generated, mut tree) = (id, commit.tree);
        if was != id
            && Prior::of(repo, was)?.balance(repo)? != Prior::of(repo, id)?.balance(repo)?
        {
            let here = self.lineage.tree();
            let provision = generate::operands(&repo.view(here), &[wanted])?.pop().transpose();
            let provision = provision.map_err(|collision| collision.0.refused())?;
            tree = repo
                .changed(here, &provision.map(|provision| provision.changes).unwrap_or_default())?;
            generated = repo.add_commit(&Commit { tree, ..commit.clone() })?;
        }
        self.lineage.push(tree, Origin::Operand);
        self.new.steps.push(Step { commit: Some(generated), ..step.clone() });
        if tree == commit.tree {
            return Ok(());
        }
        let name = Name::from_words(&format!("{}-edits", step.name));
        self.warnings.push(Problem::new(format!(
            "{} stays generated; your changes to its commit are now the patch {name}",
            step.name
        )));
        let header =
            Header { message: Some(format!("[RISCV] Adjust {}", step.name)), ..Header::default() };
        self.add_patch(
            name,
            header,
            repo.add_commit(&Commit { parents: vec![generated], ..commit })?,
        )
    }

    /// Added files take their new contents, and whatever else differs goes in the diff.
    fn read_patch(&mut self, mut patch: Patch, header: Option<Header>, id: Id) -> Result<()> {
        let (repo, tree) = (self.repo, self.repo.commit(id)?.tree);
        let place = |placements: &[Placement]| {
            let here = self.lineage.tree();
            repo.changed(here, &generate::place(&repo.view(here), self.new.llvm, placements)?)
        };
        let mut placed = place(&patch.placements)?;
        let in_diff = Diff::parse(patch.current_diff())?.paths();
        for placement in &mut patch.placements {
            if let Placement::Add(add) = placement
                && self.has_manifest && !in_diff.contains(&add.path)
                // Else an insertion has gone into the file since, and must not be taken for its text.
                && repo.view(placed).read(&add.path)?.as_ref() == Some(&add.file)
                && let Some(file) = repo.view(tree).read(&add.path)?
            {
                add.file = file;
            }
        }
        placed = place(&patch.placements)?;
        self.lineage.push(placed, Origin::Insertion);

        if let Some(header) = header {
            patch.revision = Some(Revision { header, diff: patch.current_diff().clone() });
        }
        if !self.porter().gives(patch.current_diff(), tree)? {
            patch.revise(self.porter().diff_to(tree)?);
        }
        self.push(patch, id)
    }

    /// The recipe, without the steps whose commits are gone, and the warnings.
    pub fn finish(mut self) -> (Recipe, Vec<Problem>) {
        let mut old = self.old.request.clone();
        self.unseen.values().for_each(|(step, _)| old.remove(step));
        self.new.steps.extend(self.old.steps.iter().filter(|step| step.commit.is_none()).cloned());

        // A patch without a commit on this base stays behind the patch that it followed.
        let mut order = std::mem::take(&mut self.new.request.patches);
        let mut next = 0;
        for patch in old.ordered() {
            let at = order.iter().position(|read| read.name == patch.name);
            if at.is_none() {
                order.insert(next, patch.clone());
            }
            next = at.unwrap_or(next) + 1;
        }
        for i in 1..order.len() {
            let rank = |patch: &Patch| (patch.stage, Reverse(patch.priority));
            if rank(&order[i]) < rank(&order[i - 1]) {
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
        (self.new, self.warnings)
    }
}
