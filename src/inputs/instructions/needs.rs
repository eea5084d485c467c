//! Lists the immediate types of the sets that a file itself defines.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::Path,
};

use super::{
    describe::{Disabled, Written, describe},
    doubts::{Doubt, Doubts},
    fields::{Fields, named_type},
    imports::with_library,
    sets::{self, Taken},
};
use crate::{
    coredsl::{Library, SetId},
    error::{Error, Kind, Place, Problem, Result},
    inputs::{
        Files,
        collect::{Instruction, Need, Set},
    },
};

/// Returns the sets, and what to tell the user if the file only combines sets of other files. Only
/// `wanted` sets have their instructions read.
pub fn needs(
    files: &dyn Files,
    path: &Path,
    wanted: &dyn Fn(&str) -> bool,
    warnings: &mut Vec<Problem>,
) -> Result<(Vec<Set>, Option<Problem>)> {
    with_library(files, path, warnings, |library, warnings| {
        let has_instructions = |id: &SetId| !library.instructions(*id).is_empty();
        let alone = |id: SetId| (id, BTreeSet::from([id]));
        let taken: Taken =
            library.own().filter(|id| wanted(library.name(*id))).map(alone).collect();
        let mut cores: Vec<_> = library.own().filter(|id| library.is_core(*id)).collect();
        if cores.iter().any(|id| taken.contains_key(id)) {
            cores.retain(|id| taken.contains_key(id));
        }
        let (mut problems, mut doubts) = (library.errors(taken.keys().copied()), Doubts::default());
        problems.extend(sets::repeated_sets(library));
        let scopes = sets::scopes(library, &taken, &cores, None);
        let all = scopes.iter().flat_map(|scope| Written::all(library, scope)).collect();
        let mut by_set = HashMap::<_, Vec<_>>::new();
        for (written, needs) in
            describe(all, Disabled::Included, &needs_of, &mut problems, &mut doubts)
        {
            by_set.entry(written.scope.set).or_default().push((written, needs));
        }
        let listed = library.own().filter(|id| !library.is_core(*id) || has_instructions(id));
        let set = |id| Set {
            name: library.name(id).to_owned(),
            instructions: with_unique_names(by_set.remove(&id).unwrap_or_default()),
            needs: Vec::new(),
        };
        let sets = listed.map(set).collect();

        let is_empty = !library.own().any(|id| has_instructions(&id));
        let combined = if is_empty { only_combines(library) } else { None };
        if is_empty && combined.is_none() {
            let hint = "instruction sets that a file imports or extends are not included; pass \
                        their files too";
            let problem = Problem::new("the file defines no instructions itself");
            warnings.push(problem.at(Place::file(path.display())).hint(hint));
        }
        warnings.extend(doubts.into_warnings());
        Error::check(Kind::BadInput, problems).map(|()| (sets, combined))
    })
}

fn needs_of<'s, 'a>(
    fields: &Fields<'s, 'a>,
    doubts: &mut Doubts<'a>,
) -> Result<(Written<'s, 'a>, Vec<Need>), Vec<Problem>> {
    let Fields { written, encoding, .. } = fields;
    let (mut needs, mut problems) = (Vec::new(), Vec::new());
    for (index, field) in encoding.fields.iter().enumerate() {
        if fields.registers[index].is_some() {
            continue;
        }
        let (place, (signed, doubt)) = (written.place_of_line(field.line), fields.sign(index));
        if let Some(doubt) = doubt {
            doubts.add(doubt, *written, Some((field.name, field.line)));
        }
        match named_type(field, field.width(), signed, fields.is_nonzero(index)) {
            Ok(ty) => needs.push(Need { field: Some(field.name.to_owned()), ty, place }),
            Err(unfit) => {
                let message = format!("`{}` of `{}` {}", field.name, written.name(), unfit.cause);
                problems.push(Problem::new(message).at(place).hint(unfit.hint));
            }
        }
    }
    if let Some(length) = encoding.length().filter(|length| length % 16 != 0) {
        doubts.add(Doubt::Length(length), *written, Some(("encoding", encoding.parts[0].line)));
    }
    if problems.is_empty() { Ok((*written, needs)) } else { Err(problems) }
}

/// A set may define an instruction once for each XLEN, and reports are keyed by name.
fn with_unique_names(all: Vec<(Written, Vec<Need>)>) -> Vec<Instruction> {
    let mut taken = HashSet::new();
    let named = |(at, (written, fields)): (usize, (Written, _))| {
        let mut name = written.name().to_owned();
        if let Some(enable) = written.syntax.enable.last().filter(|_| taken.contains(&name)) {
            let condition: String =
                written.source.text_of(enable.span).split_whitespace().collect();
            name += &format!("[{condition}]");
        }
        if !taken.insert(name.clone()) {
            name += &format!("#{}", at + 1);
        }
        Instruction { name, fields }
    };
    all.into_iter().enumerate().map(named).collect()
}

fn only_combines(library: &Library) -> Option<Problem> {
    let names: Vec<_> =
        library.own().flat_map(|id| library.combined(id)).map(|(name, _)| name).collect();
    if names.is_empty() {
        return None;
    }
    let mut taken: Taken = library.own().map(|id| (id, BTreeSet::new())).collect();
    sets::add_combined(library, &mut taken);
    let filled = taken.into_keys().filter(|id| !library.instructions(*id).is_empty());
    let mut files: Vec<_> =
        filled.map(|id| library.source_of(id).path.display().to_string()).collect();
    files.dedup();
    let files = if files.is_empty() { "their files".into() } else { files.join(" ") };
    let message = format!(
        "the file defines no instructions itself; it only combines `{}`",
        names.join("`, `")
    );
    let hint = format!(
        "to get the types of those sets, pass {files}\n\
         `seal5-patch apply --extension` includes all combined sets"
    );
    Some(Problem::new(message).at(Place::file(library.source.path.display())).hint(hint))
}
