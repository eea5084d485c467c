//! Which operand types a series needs, and whether one still means what it meant.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fmt,
};

use bstr::ByteSlice;

use super::{
    Fate, Patch, Request,
    recipe::{Outcome, Step},
};
use crate::{
    diff::Diff,
    error::{Problem, Result},
    generate::Wanted,
    git::Repo,
    llvm::{self, TypeNames},
    model::{
        Placement, TypeState, Version,
        imm::{ImmType, Meaning, PREFIX},
    },
    tree::{Id, RepoPath},
};

/// The names in the TableGen text that one patch or commit adds to the backend.
pub struct Usage {
    /// "the patch x" or "your commit y".
    pub by: String,
    pub names: TypeNames,
}

/// Other targets have types of the same names, which are not ours to generate.
fn is_backend_tablegen(path: &RepoPath) -> bool {
    path.as_str()
        .strip_prefix(llvm::paths::BACKEND)
        .is_some_and(|rest| rest.starts_with('/') && rest.ends_with(".td"))
}

impl Usage {
    pub fn of_patch(patch: &Patch, version: Version) -> Result<Vec<Self>> {
        if patch.llvm.as_ref().is_some_and(|range| !range.contains(version)) {
            return Ok(Vec::new());
        }
        let placed = patch.placements.iter().filter_map(|placement| match placement {
            Placement::Add(add) => is_backend_tablegen(&add.path).then_some(&*add.file.data),
            Placement::Insert(insert) => {
                let applies = insert.llvm.as_ref().is_none_or(|range| range.contains(version));
                (applies && insert.paths.iter().any(is_backend_tablegen)).then_some(&*insert.text)
            }
        });
        let mut added = Diff::parse(patch.last_diff())?.added_lines();
        added.retain(|path, _| is_backend_tablegen(path));
        let texts = placed.chain(added.values().map(Vec::as_slice));
        let by = || format!("the patch {}", patch.name);
        Ok(texts.map(|text| Self { by: by(), names: llvm::type_names(text) }).collect())
    }

    pub fn of_request(request: &Request, version: Version) -> Result<Vec<Self>> {
        let usages = request.patches.iter().map(|patch| Self::of_patch(patch, version));
        Ok(usages.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    pub fn of_commits(repo: &Repo, commits: &[Id]) -> Result<Vec<Self>> {
        let mut usages = Vec::new();
        for &id in commits {
            let commit = repo.commit(id)?;
            let Some(&parent) = commit.parents.first() else { continue };
            for delta in repo.deltas(repo.commit(parent)?.tree, commit.tree)? {
                if delta.repo_path().as_ref().is_some_and(is_backend_tablegen) {
                    let data = |entry| {
                        repo.file(entry).map(|file| file.map(|file| file.data).unwrap_or_default())
                    };
                    let (old, new) = (data(delta.old)?, data(delta.new)?);
                    let old: HashSet<_> = old.lines_with_terminator().collect();
                    let added: Vec<_> =
                        new.lines_with_terminator().filter(|line| !old.contains(line)).collect();
                    let by = format!("your commit {} \"{}\"", id.short(), commit.subject());
                    usages.push(Self { by, names: llvm::type_names(&added.concat()) });
                }
            }
        }
        Ok(usages)
    }
}

/// The types of a series in order, each with who defines it if the user does.
pub fn needed(request: &Request, series: &[Usage], own: &[Usage]) -> Vec<(Wanted, Option<String>)> {
    let mut definers = BTreeMap::new();
    for (usage, by) in series
        .iter()
        .map(|usage| (usage, &*usage.by))
        .chain(own.iter().map(|u| (u, "a commit of yours")))
    {
        for name in &usage.names.defined {
            definers.entry(name.as_str()).or_insert(by);
        }
    }
    let listed: HashSet<_> = request.operands.iter().map(ImmType::name).collect();
    let used = series.iter().flat_map(|usage| usage.names.used.keys());
    let types: BTreeSet<_> =
        used.filter(|ty| !listed.contains(ty.name())).chain(&request.operands).collect();
    let need = |ty: &ImmType| {
        let wanted = Wanted { ty: ty.clone(), inferred: !listed.contains(ty.name()) };
        (wanted, definers.get(ty.name()).map(|by| (*by).to_owned()))
    };
    types.into_iter().map(need).collect()
}

/// What stands for a type on one base.
pub struct Side {
    pub version: Version,
    pub how: TypeState,
    pub meaning: Option<Meaning>,
}

impl Side {
    pub fn of(version: Version, step: &Step) -> Option<Self> {
        let Outcome::Operand { how, meaning, .. } = &step.outcome else { return None };
        Some(Self { version, how: how.clone(), meaning: *meaning })
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whose = if self.how == TypeState::Generated { "ours" } else { "upstream's" };
        let meaning = self.meaning.map_or("no operand".into(), |meaning| meaning.to_string());
        write!(f, "on {}, {whose}: {meaning}", self.version)
    }
}

/// How a type fares between the base that it was on and the one that it is going to.
pub struct Passage<'a> {
    pub ty: &'a ImmType,
    pub from: Side,
    pub to: Side,
}

impl Passage<'_> {
    pub fn fate(&self) -> Fate {
        match (&self.from.how, &self.to.how) {
            (TypeState::Defined, TypeState::Defined) => Fate::Clean,
            (_, TypeState::Defined) => Fate::NameCollision,
            _ if self.differs() => Fate::MeaningChanged,
            _ => self.accepted_fate(),
        }
    }

    /// The fate once the user has agreed to the new meaning.
    pub fn accepted_fate(&self) -> Fate {
        match (&self.from.how, &self.to.how) {
            (_, TypeState::Aliased { .. }) => Fate::Aliased,
            (TypeState::Generated, TypeState::Generated)
            | (TypeState::Completed, TypeState::Completed) => Fate::Clean,
            (TypeState::Generated, _) | (TypeState::Completed, TypeState::Reused) => {
                Fate::NowUpstream
            }
            (_, TypeState::Generated | TypeState::Completed) => Fate::NewlyNeeded,
            _ => Fate::Clean,
        }
    }

    /// Between ours and upstream's, what cannot be read counts as different.
    fn differs(&self) -> bool {
        let (Some(old), Some(new)) = (self.from.meaning, self.to.meaning) else { return false };
        let changes_hands =
            (self.from.how == TypeState::Generated) != (self.to.how == TypeState::Generated);
        let range = old.range.zip(new.range).map_or(changes_hands, |(old, new)| old != new);
        range || old.encoding.zip(new.encoding).map_or(changes_hands, |(old, new)| old != new)
    }

    /// Both meanings, and the ways on.
    pub fn problem(&self) -> Problem {
        let (ty, sides) = (self.ty, format!("\n  {}\n  {}", self.from, self.to));
        let keep = if ty.is_spelt()
            && self.from.meaning.is_some_and(|meant| meant.encoding == Some(ty.shape().encoding))
        {
            format!("write `{PREFIX}{ty}` in your instructions and list of types")
        } else {
            "state it in an [[operand]] table under a name of your own, and use that".to_owned()
        };
        let keep = format!("to keep the old meaning, {keep}; apply, and rebase again");
        if self.fate() == Fate::NameCollision {
            return Problem::new(format!(
                "name collision: the new base uses `{ty}` for something else{sides}"
            ))
            .hint(keep);
        }
        Problem::new(format!(
            "`{ty}` would change its meaning, and with it your machine code{sides}"
        ))
        .hint(format!(
            "{keep}\nto take the new one, rebase with `--accept {ty}` and adapt your instructions"
        ))
    }

    /// What the type can no longer do.
    pub fn losses(&self) -> Vec<Problem> {
        let (Some(old), Some(new)) = (self.from.meaning, self.to.meaning) else {
            return Vec::new();
        };
        let (ty, version) = (self.ty, self.to.version);
        let leaf = (old.leaf && !new.leaf).then(|| {
            Problem::new(format!("`{ty}` is no longer an ImmLeaf on {version}, so it cannot restrict a selection pattern"))
                .hint(format!("use `{PREFIX}{ty}` in patterns"))
        });
        let symbols = (old.symbols == Some(true) && new.symbols != Some(true)).then(|| {
            Problem::new(format!("`{ty}` no longer takes symbols on {version}"))
                .hint("assembly that gives it a symbol or `%lo(…)` needs another operand type")
        });
        leaf.into_iter().chain(symbols).collect()
    }
}
