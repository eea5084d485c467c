//! Where LLVM has an extension's name or mnemonics already, one error gives the command that works.

use super::Applier;
use crate::{
    error::{Error, Problem, Result},
    generate::{self, Taken},
    inputs::{self, Disk},
    model::{Patch, Step, extension::ExtensionName},
    tree::Id,
};

/// Puts the option at the end of the options in `command`, in place of any value that it had.
fn set_option(command: &mut Vec<String>, option: &str, value: String) {
    command.retain(|word| !word.trim_start_matches('\'').starts_with(&format!("{option}=")));
    while let Some(at) = command.iter().position(|word| word == option) {
        command.drain(at..command.len().min(at + 2));
    }
    let end = command.iter().position(|word| word == "--").unwrap_or(command.len());
    command.splice(end..end, [option.to_owned(), value]);
}

impl Applier<'_> {
    /// Leaves the error as it is, unless the command has one `--extension` and that clashes.
    pub(super) fn with_new_names(&self, mut error: Error) -> Error {
        let Ok(Some((name, Taken { name: of_name, mnemonics }))) = self.taken() else {
            return error;
        };
        let mut command = self.args.command.clone();
        let spelling = name.to_string();
        let stem = spelling.strip_prefix('X').unwrap_or(&spelling);
        if of_name.is_some() {
            set_option(
                &mut command,
                "--as",
                ExtensionName::nearest(&format!("My{stem}")).to_string(),
            );
        }
        if mnemonics.is_some() {
            set_option(&mut command, "--prefix", format!("{}.", stem.to_lowercase()));
        }
        let causes = Vec::from_iter(mnemonics.into_iter().chain(of_name));
        let Some((first, others)) = causes.split_first() else { return error };
        // The build has found the same causes, and put the name of the entry before each.
        error
            .problems
            .retain(|it| causes.iter().all(|cause| !it.message.ends_with(&cause.message)));
        let message = others
            .iter()
            .fold(first.message.clone(), |text, it| format!("{text}\n  {}", it.message));
        let before = if error.problems.is_empty() { "" } else { "fix the other errors, and " };
        let hint = format!("to give yours other names, {before}run:\n  {}", command.join(" "));
        error.problems.push(Problem { message, place: first.place.clone(), hint: Some(hint) });
        error
    }

    /// The commit that has the extensions that come before this one.
    fn below(&self, name: &ExtensionName) -> Id {
        let earlier = self.series.iter().flat_map(|series| {
            let is_extension = |step: &Step| {
                series.recipe.request.patch(&step.name).is_some_and(|it| it.extension().is_some())
            };
            series
                .recipe
                .commits()
                .take_while(|(step, _)| step.name != name.patch())
                .filter(move |(step, _)| is_extension(step))
        });
        earlier.last().map_or(self.base(), |(_, commit)| commit)
    }

    fn taken(&self) -> Result<Option<(ExtensionName, Taken)>> {
        let [path] = &self.args.extensions[..] else { return Ok(None) };
        let Some(source) = self.extensions_of(path, &self.options()?, &mut Vec::new())?.pop()
        else {
            return Ok(None);
        };
        let Ok(name) = source.name.parse() else { return Ok(None) };
        let mut instructions = Vec::new();
        if let Ok(input) = inputs::extension(&Disk, &source.for_assembler_only(), &mut instructions)
        {
            let extensions = input.request.patches.iter().filter_map(Patch::extension);
            instructions.extend(extensions.flat_map(|it| it.instructions.clone()));
        }
        let taken =
            generate::taken(&self.stack.repo.files(self.below(&name))?, &name, &instructions)?;
        Ok(Some((name, taken)))
    }
}
