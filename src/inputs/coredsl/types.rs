//! Finds the immediate types of the sets that a file itself defines.

use std::{collections::HashSet, path::Path};

use super::{
    doubts::Doubts,
    field::{Doubt, Fields},
    library::{Library, not_coredsl, with_library},
    outline,
    scope::Scope,
    token::Token,
};
use crate::{
    error::{Error, Kind, Place, Problem, Result},
    inputs::{
        Files,
        collect::{Instruction, Need, Set},
    },
};

/// Returns the sets, and what to tell the user if the file only combines sets of other files. Only
/// `wanted` sets have their instructions read.
pub fn read(
    files: &dyn Files,
    path: &Path,
    wanted: &dyn Fn(&str) -> bool,
    warnings: &mut Vec<Problem>,
) -> Result<(Vec<Set>, Option<Problem>)> {
    with_library(files, path, warnings, |library, warnings| {
        let mut reader =
            Reader { path, problems: library.repeated_sets(), doubts: Doubts::default() };
        let (mut scope, mut sets) = (library.scope.clone(), Vec::new());
        for set in library.own().map(|index| &library.sets[index].1) {
            // A set's own declarations override those of other sets in the file.
            scope.declare(set);
            let instructions =
                if wanted(set.name) { reader.instructions(&scope, set) } else { Vec::new() };
            sets.push(Set { name: set.name.to_owned(), instructions, needs: Vec::new() });
        }
        let is_empty = library.own().all(|index| library.sets[index].1.instructions.is_empty());
        let combined = only_combines(library).filter(|_| is_empty);
        if is_empty && combined.is_none() {
            let hint = "instruction sets that a file imports or extends are not included; pass \
                        their files too";
            let problem = Problem::new("the file defines no instructions itself");
            warnings.push(problem.at(Place::file(path.display())).hint(hint));
        }
        warnings.extend(reader.doubts.into_warnings());
        Error::check(Kind::BadInput, reader.problems).map(|()| (sets, combined))
    })
}

fn only_combines(library: &Library) -> Option<Problem> {
    let names: Vec<_> =
        library.own().flat_map(|index| library.sets[index].1.combines.clone()).collect();
    let sets = library.with_combined(library.own()).0.into_iter().map(|index| &library.sets[index]);
    let mut files: Vec<_> = sets
        .filter(|(_, set)| !set.instructions.is_empty())
        .map(|it| it.0.display().to_string())
        .collect();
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
    (!names.is_empty())
        .then(|| Problem::new(message).at(Place::file(library.path.display())).hint(hint))
}

struct Reader<'a> {
    path: &'a Path,
    problems: Vec<Problem>,
    doubts: Doubts<'a>,
}

impl<'a> Reader<'a> {
    fn instructions(&mut self, scope: &Scope<'a>, set: &outline::Set<'_, 'a>) -> Vec<Instruction> {
        let mut taken = HashSet::new();
        let mut instructions = Vec::new();
        for (at, instruction) in set.instructions.iter().enumerate() {
            // A set may define an instruction once for each XLEN, and reports are keyed by name.
            let mut name = instruction.name.to_owned();
            if let Some(enable) = instruction.enable.filter(|_| taken.contains(&name)) {
                name += &format!("[{}]", enable.iter().map(Token::spelling).collect::<String>());
            }
            if !taken.insert(name.clone()) {
                name += &format!("#{}", at + 1);
            }
            match Fields::read(scope, instruction) {
                Ok(fields) => instructions
                    .push(Instruction { name, fields: self.needs(instruction, &fields) }),
                Err(fault) => self.problems.extend(not_coredsl(self.path, fault).problems),
            }
        }
        instructions
    }

    fn needs(
        &mut self,
        instruction: &outline::Instruction<'_, 'a>,
        fields: &Fields<'_, 'a>,
    ) -> Vec<Need> {
        let (name, path) = (instruction.name, self.path);
        let place = |line| Place::line(path.display(), line);
        let mut needs = Vec::new();
        for (index, field) in fields
            .encoding
            .fields
            .iter()
            .enumerate()
            .filter(|(index, _)| !fields.is_register(*index))
        {
            let (signed, doubt) = fields.sign(index);
            doubt
                .into_iter()
                .for_each(|doubt| self.doubts.add(doubt, field.name, name, place(field.line)));
            match field.ty(field.width(), signed) {
                Ok(ty) => needs.push(Need {
                    field: Some(field.name.to_owned()),
                    ty,
                    place: place(field.line),
                }),
                Err(unfit) => {
                    let problem =
                        Problem::new(format!("`{}` of `{name}` {}", field.name, unfit.cause));
                    self.problems.push(problem.at(place(field.line)).hint(unfit.hint));
                }
            }
        }
        if let Some(length) = fields.encoding.length().filter(|length| length % 16 != 0) {
            self.doubts.add(
                Doubt::Length(length),
                "encoding",
                name,
                place(instruction.encoding[0].line),
            );
        }
        needs
    }
}
