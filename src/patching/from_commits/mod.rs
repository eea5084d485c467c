//! Reads a series back from its commits, also after the user has edited them with git. Building
//! the recipe gives the commits' files again.

mod squashed;
mod steps;

use std::collections::{BTreeSet, HashMap};

use bstr::ByteSlice;

use super::{
    Change, code_of,
    generated_lines::{GeneratedLines, Origin},
    merge::Merger,
    place_missing,
    type_usage::is_backend_tablegen,
};
use crate::{
    error::Result,
    git::{Commit, Repo, Signature},
    model::{
        Absence, EntryFile, FOLDER, Facts, Header, Name, Notice, Patch, Placement, Recipe,
        Trailers, imm::ImmType, trailers::commit_message,
    },
    tree::{Changes, Id},
};

/// A commit, and the entry that it is, if any.
pub type MarkedCommit = (Id, Option<Trailers>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Enough to list the entries. Patches may lack their diffs.
    Outline,
    Whole,
}

struct Reader<'a> {
    repo: &'a Repo,
    known: &'a Recipe,
    depth: Depth,
    /// Its patches are in the order of the commits, and it has no steps yet.
    new: Recipe,
    commits: HashMap<Name, Id>,
    absent: Vec<(Patch, Absence, Option<Name>)>,
    /// The commit that has each name, later ones included.
    names: HashMap<Name, Id>,
    /// The series' own files so far.
    folder: Id,
    /// The types so far, and the tree before the first of them.
    types: BTreeSet<ImmType>,
    before_types: Option<Id>,
    lines: GeneratedLines,
    notices: Vec<Notice>,
}

/// Fills in `blank`, which has a name and a base, from `commits`, oldest first. `own` are on top of
/// them. A patch keeps the text that it has in `known`, with a revision if that gives other files.
pub fn from_commits(
    repo: &Repo,
    blank: Recipe,
    commits: &[MarkedCommit],
    own: &[Id],
    known: &Recipe,
    depth: Depth,
) -> Result<(Recipe, Vec<Notice>)> {
    let mut reader = Reader {
        repo,
        known,
        depth,
        commits: HashMap::new(),
        absent: Vec::new(),
        names: commits
            .iter()
            .filter_map(|(id, it)| Some((it.as_ref()?.patch.clone(), *id)))
            .collect(),
        folder: repo.empty_tree()?,
        lines: GeneratedLines::new(code_of(repo, blank.base)?),
        types: BTreeSet::new(),
        before_types: None,
        new: blank,
        notices: Vec::new(),
    };
    commits.iter().try_for_each(|(id, trailers)| reader.read(*id, trailers.as_ref()))?;
    reader.new.tip = commits.last().map_or(reader.new.tip, |(id, _)| *id);
    reader.finish(own)
}

impl Reader<'_> {
    fn read(&mut self, id: Id, trailers: Option<&Trailers>) -> Result<()> {
        let (commit, change) = (self.repo.commit(id)?, Change::of(self.repo, id)?);
        let is_built = trailers.is_some() && commit.committer.is_tool();
        let is_squash = !is_built && Trailers::all(&commit.message).len() > 1;
        let mut described = self.read_files(&commit)?;
        // A variant or an extension takes nothing from the commits that are squashed with it.
        let is_own = |it: &mut Patch| {
            trailers.is_some_and(|own| own.patch == it.name)
                && !(is_squash && (it.extension().is_some() || it.llvm.is_some()))
        };
        let own = described
            .extract_if(.., is_own)
            .next()
            .map(|it| Patch { diff: Default::default(), ..it });
        // Whatever we would generate today, a commit with the same change is not edited.
        let is_intact = is_built || self.depth == Depth::Outline || self.is_known(trailers, id)?;

        let mut facts = trailers.map_or_else(|| Facts::of(&commit.message), |it| it.facts.clone());
        if !is_intact {
            self.add_squashed_types(&mut facts, change)?;
        }
        let request = &mut self.new.request;
        request.operands.extend(facts.listed.iter().chain(&facts.reused).cloned());
        request.seal5 = request.seal5.take().or(facts.flow.clone());
        if facts.generated().next().is_some() {
            self.before_types.get_or_insert(self.lines.tree());
        }
        let mut of_types = id;
        if !is_intact {
            self.generate_types(&facts, described.iter().chain(&own))?;
            of_types = if self.lines.tree() == change.after { id } else { self.commit_lines()? };
            self.new.tip = of_types;
        }
        self.types.extend(facts.generated().cloned());
        self.commits.extend(facts.generated().map(|ty| (Name::from_words(ty.name()), of_types)));

        described.sort_by_key(|patch| (patch.rank(), patch.extension().is_none()));
        described.into_iter().try_for_each(|patch| self.push_squashed(patch, id))?;
        let Some(trailers) = trailers.filter(|_| !is_squash) else {
            return self.push_rest_of_squash(id, &commit, own);
        };
        let patch = Patch {
            stage: trailers.stage,
            priority: trailers.priority,
            llvm: trailers.range.clone(),
            header: self.header(&trailers.patch, &commit)?,
            ..own.unwrap_or_else(|| Patch::new(trailers.patch.clone()))
        };
        if trailers.is_generated() || patch.extension().is_some() {
            return self.push_generated(patch, id, is_intact);
        }
        self.place(&patch)?;
        self.push_with_diff(patch, id)
    }

    /// What the user has changed in a generated commit becomes a patch after it.
    fn push_generated(&mut self, patch: Patch, id: Id, is_intact: bool) -> Result<()> {
        let (commit, after) = (self.repo.commit(id)?, code_of(self.repo, id)?);
        let (generated, is_extension) = (patch.name.clone(), patch.extension().is_some());
        if is_intact {
            self.lines.push(after, if is_extension { Origin::Insertion } else { Origin::Operand })
        } else {
            self.place(&patch)?
        }
        let is_exact = self.lines.tree() == after;
        if is_extension {
            self.push(patch, if is_exact { id } else { self.commit_lines()? });
        } else if !is_exact
            && (generated == Name::bookkeeping()
                || patch.header.author.is_some() && self.new.request.seal5.is_none())
        {
            // It is a squash with an ordinary commit, and has that one's author.
            return self.push_rest(adopted_name(&commit), commit.header(), id);
        } else if let Some(was) =
            self.known.commit_of(&generated).and_then(|id| self.repo.commit(id).ok())
            && was.header().message != commit.header().message
        {
            self.notices.push(Notice::TypeMessageIgnored(generated.clone()));
        }
        if is_exact {
            self.new.tip = id;
            return Ok(());
        }
        let header =
            Header { message: Some(format!("[RISCV] Adjust {generated}")), ..Header::default() };
        self.push_rest(Name::from_words(&format!("{generated}-edits")), header, id)?;
        let patch = self.new.request.patches.last().map(|patch| patch.name.clone());
        self.notices.extend(patch.map(|patch| Notice::GeneratedEdited { generated, patch }));
        Ok(())
    }

    /// Whether the entry has the same change in the known version.
    fn is_known(&self, trailers: Option<&Trailers>, id: Id) -> Result<bool> {
        match trailers.and_then(|it| self.known.commit_of(&it.patch)) {
            Some(was) if self.repo.find_commit(was)?.is_some() => {
                Change::of(self.repo, was)?.is_same_as(self.repo, Change::of(self.repo, id)?)
            }
            _ => Ok(false),
        }
    }

    /// Returns the patches whose files the commit adds or changes, and which it applies.
    fn read_files(&mut self, commit: &Commit) -> Result<Vec<Patch>> {
        let repo = self.repo;
        let folder = repo.folder(commit.tree, FOLDER)?.map_or_else(|| repo.empty_tree(), Ok)?;
        let mut applied = Vec::new();
        for delta in repo.deltas(std::mem::replace(&mut self.folder, folder), folder)? {
            let name =
                delta.path.strip_suffix(b".json").and_then(|it| it.to_str().ok()?.parse().ok());
            let Some(name) = name else { continue };
            self.absent.retain(|(patch, ..)| patch.name != name);
            let Some(text) = repo.file(delta.new)? else {
                self.take_back(&name)?;
                continue;
            };
            let file = EntryFile::parse(&name, &text.data)?;
            let (state, after) = (file.state, file.after.clone());
            let patch = self.with_known_variants(file.into_patch(&repo.view(commit.tree))?, state);
            match state {
                Some(state) => {
                    self.take_back(&name)?;
                    self.absent.push((patch, state, after));
                }
                None => applied.push(patch),
            }
        }
        Ok(applied)
    }

    /// The variants that have no commit, each as it is known if that is what is stored.
    fn with_known_variants(&self, mut patch: Patch, state: Option<Absence>) -> Patch {
        let known = self.known.request.patch(&patch.name);
        let as_known = |stored: Patch| {
            let same =
                known.iter().flat_map(|it| it.all_variants()).find(|it| it.as_stored() == stored);
            same.map_or(stored, |same| Patch { variants: Vec::new(), ..same.clone() })
        };
        let variants = std::mem::take(&mut patch.variants).into_iter().map(as_known).collect();
        let mut patch = if state.is_some() { as_known(patch) } else { patch };
        if matches!(state, Some(Absence::Upstream | Absence::Dropped))
            && *patch.last_diff() == patch.diff
        {
            patch.revise(Default::default());
        }
        Patch { variants, ..patch }
    }

    /// A hook that an edit of an added file calls for is missing from the commit, but nobody removed
    /// it. So the placements are made with the files as they are known, and then get the edits.
    fn place(&mut self, patch: &Patch) -> Result<()> {
        if self.depth == Depth::Outline {
            return Ok(());
        }
        let known = self.known.request.patch(&patch.name).filter(|_| patch.extension().is_some());
        let (mut placements, mut edits) = (patch.placements.clone(), Changes::new());
        for (placement, known) in
            placements.iter_mut().zip(known.iter().flat_map(|it| &it.placements))
        {
            if let (Placement::Add(add), Placement::Add(known)) = (placement, known)
                && add.path == known.path
            {
                edits.insert(
                    add.path.clone(),
                    Some(std::mem::replace(&mut add.file, known.file.clone())),
                );
            }
        }
        let placed = place_missing(self.repo, self.lines.tree(), self.new.llvm, &placements)?;
        self.lines.push(self.repo.changed(placed, &edits)?, Origin::Insertion);
        Ok(())
    }

    /// Each part of the header stays as it is known, or unset, if that gives what the commit has.
    fn header(&self, name: &Name, commit: &Commit) -> Result<Header> {
        let known = self
            .known
            .request
            .patch(name)
            .map(|it| it.current_header().clone())
            .unwrap_or_default();
        let time_of = |base| Some(self.repo.commit(base).ok()?.committer.time());
        let time = time_of(self.known.base).filter(|time| *time == commit.author.time());
        let author = Signature::of(&known, time.or(time_of(self.new.base)).unwrap_or_default());
        let message = commit_message(name, known.message.as_deref().unwrap_or_default());
        let as_built = Commit { author, message: message.into(), encoding: None, ..commit.clone() };
        Ok(known.amended(&as_built.header(), &commit.header()))
    }

    /// A commit of the files so far, which only serves to merge from.
    fn commit_lines(&self) -> Result<Id> {
        if self.lines.tree() == code_of(self.repo, self.new.tip)? {
            return Ok(self.new.tip);
        }
        self.repo.add_commit(Commit::by_tool(
            self.lines.tree(),
            vec![self.new.tip],
            (0, 0),
            String::new(),
        ))
    }

    fn push(&mut self, mut patch: Patch, id: Id) {
        if let Some(known) = self.known.request.patch(&patch.name) {
            if known.as_stored().placements == patch.placements {
                patch.placements = known.placements.clone();
            }
            // A variant that this LLVM did not get before has another file.
            if known.applies_to(self.new.llvm) {
                let (header, diff) = (patch.header, patch.diff);
                (patch.header, patch.diff, patch.base) =
                    (known.header.clone(), known.diff.clone(), known.base.clone());
                patch.set_revision(header, diff);
            }
        }
        self.commits.insert(patch.name.clone(), id);
        let patches = &mut self.new.request.patches;
        match patches.iter_mut().find(|old| old.name == patch.name) {
            Some(old) => *old = patch,
            None => patches.push(patch),
        }
        self.new.tip = id;
    }

    /// The patch's diff leads from the files so far to those of the commit.
    fn push_with_diff(&mut self, mut patch: Patch, id: Id) -> Result<()> {
        let (repo, change) = (self.repo, Change::of(self.repo, id)?);
        let merger = Merger { repo, onto: &self.lines, label: "" };
        let known = self.known.request.patch(&patch.name);
        if let Some(known) = known.filter(|_| self.known.commit_of(&patch.name) == Some(id)) {
            (patch.placements, patch.diff) =
                (known.placements.clone(), known.current_diff().clone());
        } else if self.depth == Depth::Outline {
            if change.paths(repo)?.iter().any(is_backend_tablegen) {
                patch.diff = repo.preview_diff(change.before, change.after)?;
            }
        } else if let Some(known) = known
            && merger.gives(known.current_diff(), change.after)?
        {
            patch.diff = known.current_diff().clone();
        } else if self.lines.tree() != change.after {
            patch.diff = merger.diff_to(change.after)?;
        }
        let is_alone = self.repo.commit(id)?.parents == [self.new.tip];
        self.lines.push(change.after, Origin::Other);
        let id = if is_alone || self.depth == Depth::Outline { id } else { self.commit_lines()? };
        self.push(patch, id);
        Ok(())
    }

    /// Makes a new patch of what is left of a commit. It gets the rank of what it follows.
    fn push_rest(&mut self, name: Name, header: Header, id: Id) -> Result<()> {
        if self.lines.tree() == code_of(self.repo, id)? {
            if Change::of(self.repo, id)?.before == self.lines.tree() {
                self.notices.push(Notice::EmptyCommit(id));
            }
            return Ok(());
        }
        let name = name.unless_taken(|name| {
            self.names.contains_key(name)
                || self.known.steps.iter().any(|step| step.name == *name)
                || self.absent.iter().any(|(patch, ..)| patch.name == *name)
                || self.commits.contains_key(name)
                || !name.is_free()
        });
        let mut patch = Patch { header, ..Patch::new(name) };
        let request = &self.new.request;
        let types = request.seal5.as_ref().and_then(|flow| flow.operands.as_ref());
        match (request.patches.last(), types) {
            (Some(last), _) if self.commits.get(&last.name) == Some(&self.new.tip) => {
                (patch.stage, patch.priority) = (last.stage, last.priority);
            }
            (_, Some(types)) => (patch.stage, patch.priority) = (types.stage, types.priority),
            _ => {}
        }
        self.push_with_diff(patch, id)
    }
}

pub fn adopted_name(commit: &Commit) -> Name {
    let subject = commit.subject();
    let untagged = subject.strip_prefix('[').and_then(|rest| Some(rest.split_once(']')?.1));
    Name::from_words(&untagged.unwrap_or(&subject).to_lowercase())
}
