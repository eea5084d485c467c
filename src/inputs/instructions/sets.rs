//! Chooses the sets whose instructions an extension gets, and what gives their parameters values.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::describe::Written;
use crate::{
    coredsl::{Library, Scope, SetId},
    error::{Error, Kind, Place, Problem, Result, nearest},
    model::extension::CoreDslSource,
};

/// TableGen numbers opcodes in 16 bits, and upstream has used a quarter of them.
const MAX_INSTRUCTIONS: usize = 10_000;

/// Each set that is taken, with the chosen ones that it was taken for.
pub type Taken = BTreeMap<SetId, BTreeSet<SetId>>;

fn in_file(library: &Library, message: impl Into<String>) -> Problem {
    Problem::new(message).at(Place::file(library.source.path.display()))
}

pub fn unknown(library: &Library, what: &str, name: &str, known: &BTreeSet<&str>) -> Problem {
    let hint = match nearest(name, known.iter().copied()) {
        Some((nearest, _)) => format!("the closest name is `{nearest}`"),
        None => "remove it".to_owned(),
    };
    in_file(library, format!("there is no {what} named `{}`", name.escape_debug())).hint(hint)
}

pub fn nothing_left(library: &Library) -> Problem {
    in_file(library, "the extension would have no instructions: each is skipped or not enabled")
        .hint(
            "check `skip`, `xlen` and the `[[enable]]` attributes; to choose between sets, use \
             --set or `sets`",
        )
}

pub fn repeated_sets(library: &Library) -> Vec<Problem> {
    let mut places = HashMap::new();
    let repeat = |id| {
        let (name, place) = (library.name(id), library.place(id));
        let first = places.insert(name, place.line?)?;
        let problem = Problem::new(format!("set `{name}` is already defined on line {first}"));
        Some(problem.at(place).hint("rename one of them"))
    };
    library.own().filter_map(repeat).collect()
}

/// Adds the sets that those in `taken` combine. A combined set brings what it extends within its own
/// file. Returns the names that no file defines.
pub fn add_combined(library: &Library, taken: &mut Taken) -> Vec<Problem> {
    let mut missing = BTreeMap::new();
    let chosen = taken.clone();
    for (&start, roots) in &chosen {
        let (mut open, mut seen) = (vec![(start, false)], HashSet::new());
        while let Some((id, is_combined)) = open.pop() {
            if !seen.insert((id, is_combined)) {
                continue;
            }
            if !chosen.contains_key(&id) {
                taken.entry(id).or_default().extend(roots);
            }
            let is_beside =
                |parent: &SetId| library.source_of(*parent).path == library.source_of(id).path;
            open.extend(
                library.extended(id).filter(|it| is_combined && is_beside(it)).map(|it| (it, true)),
            );
            for (name, other) in library.combined(id) {
                match other {
                    Some(other) => open.push((other, true)),
                    None => _ = missing.insert((id, name), library.place(id)),
                }
            }
        }
    }
    let problem = |((id, name), place)| {
        Problem::new(format!("`{}` combines `{name}`, which no file defines", library.name(id)))
            .at(place)
            .hint("import the file that defines it")
    };
    missing.into_iter().map(problem).collect()
}

/// A set's parameters have the values of the `cores` that provide it, or else of the sets that it
/// was taken for.
pub fn scopes<'l, 'a>(
    library: &'l Library<'a>,
    taken: &Taken,
    cores: &[SetId],
    xlen: Option<u8>,
) -> Vec<Scope<'l, 'a>> {
    let mut providers = HashMap::<_, Vec<_>>::new();
    for &core in cores {
        library.lineage(core).iter().for_each(|id| providers.entry(*id).or_default().push(core));
    }
    let scope = |(&id, chosen): (&SetId, &BTreeSet<SetId>)| {
        let roots = providers.get(&id).cloned().unwrap_or_else(|| chosen.iter().copied().collect());
        Scope::new(library, id, &roots, xlen)
    };
    taken.iter().filter(|(id, _)| !library.instructions(**id).is_empty()).map(scope).collect()
}

impl CoreDslSource {
    pub(super) fn scopes<'l, 'a>(
        &self,
        library: &'l Library<'a>,
        problems: &mut Vec<Problem>,
    ) -> Result<Vec<Scope<'l, 'a>>> {
        let find = |name: &String| {
            let known = || library.all().map(|id| library.name(id)).collect();
            library
                .find(name)
                .ok_or_else(|| unknown(library, "instruction set", name, &known()).bad_input())
        };
        let named = Error::gather(self.sets.iter().map(find))?;
        let chosen = if named.is_empty() { library.own().collect() } else { named };
        let mut cores: Vec<_> = chosen.iter().copied().filter(|id| library.is_core(*id)).collect();
        if cores.is_empty() {
            cores.extend(library.own().filter(|id| library.is_core(*id)));
        }
        let errors = library.errors(chosen.iter().chain(&cores).copied());
        let is_empty = |taken: &Taken| taken.keys().all(|id| library.instructions(*id).is_empty());

        let mut taken: Taken = chosen.iter().map(|&id| (id, BTreeSet::from([id]))).collect();
        let mut missing = add_combined(library, &mut taken);
        // Sets that have nothing of their own stand for the ones that they extend.
        if is_empty(&taken) && missing.is_empty() {
            taken.clear();
            for &id in &chosen {
                library
                    .extended(id)
                    .for_each(|parent| _ = taken.entry(parent).or_default().insert(id));
            }
            missing = add_combined(library, &mut taken);
        }
        let instructions = || taken.keys().flat_map(|&id| library.instructions(id));
        if is_empty(&taken) && missing.is_empty() {
            let problem = in_file(library, "the selected instruction sets contain no instructions");
            problems.extend(errors);
            return Err(problem
                .hint(
                    "an imported set is used only if you select it with --set or `sets`, or if a \
                     selected set `combines` it",
                )
                .bad_input());
        }
        if instructions().count() > MAX_INSTRUCTIONS {
            let problem = in_file(
                library,
                format!("an extension can have at most {MAX_INSTRUCTIONS} instructions"),
            );
            return Err(problem
                .hint("select fewer instruction sets with --set or `sets`")
                .bad_input());
        }
        // A declaration that is lost would give each instruction errors that are not its own.
        if !errors.is_empty() {
            let own = instructions().flat_map(|instruction| instruction.errors.iter().cloned());
            return Err(Error {
                kind: Kind::BadInput,
                problems: errors.into_iter().chain(own).collect(),
            });
        }
        problems.extend(repeated_sets(library).into_iter().chain(missing));
        let names: BTreeSet<_> = instructions().map(|instruction| instruction.name.text).collect();
        for name in self.skip.iter().filter(|name| !names.contains(name.as_str())) {
            let problem = unknown(library, "instruction", name, &names);
            problems.push(Problem {
                message: format!("{}, which `skip` lists", problem.message),
                ..problem
            });
        }
        Ok(scopes(library, &taken, &cores, self.xlen))
    }

    pub(super) fn written<'s, 'a>(
        &self,
        library: &'s Library<'a>,
        scopes: &'s [Scope<'s, 'a>],
    ) -> Vec<Written<'s, 'a>> {
        let skipped: HashSet<_> = self.skip.iter().map(String::as_str).collect();
        let all = scopes.iter().flat_map(|scope| Written::all(library, scope));
        all.filter(|written| !skipped.contains(written.name())).collect()
    }
}
