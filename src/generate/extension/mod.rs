//! Generates an extension for the tree at hand: its feature, instructions, hooks and tests.

mod clashes;
mod hooks;
mod instructions;
mod lit;
mod types;

pub use self::{clashes::instruction_clashes, types::extension_types};
use self::{hooks::Hooks, instructions::Tables};
use super::template::TemplateVars;
use crate::{
    error::{Error, Kind, Place, Problem, Result},
    llvm::{Inventory, paths, tablegen::Focus},
    model::extension::Extension,
    tree::{Changes, File, Overlay, RepoPath, Tree},
};

fn variables(extension: &Extension) -> TemplateVars {
    let Extension { name, version: (major, minor), description, .. } = extension;
    let mut vars = TemplateVars::default();
    vars.set("Name", name).set("name", name.lower()).set("Suffix", name.suffix());
    vars.set("major", major).set("minor", minor).set("description", description);
    vars.set("title", format!("'{name}' ({description})"));
    vars
}

fn include_line(path: &RepoPath) -> String {
    let relative = path.as_str().trim_start_matches(paths::BACKEND).trim_start_matches('/');
    format!("include \"{relative}\"\n")
}

/// Where the generated instructions go.
pub fn extension_file(extension: &Extension) -> Result<RepoPath> {
    let path = format!("{}/RISCVInstrInfo{}.td", paths::BACKEND, extension.name);
    path.parse::<RepoPath>().map_err(|cause| Problem::new(cause).refused())
}

/// `tree` has the user's TableGen files already. The error lists all that is in the way.
pub fn generate(tree: &dyn Tree, extension: &Extension) -> Result<Changes> {
    let path = extension_file(extension)?;
    let vars = variables(extension);
    let header = vars.fill(include_str!("../../../patches/extension/header.td"), 0);
    let includes: String = extension.includes.iter().map(include_line).collect();
    let included = hooks::include(tree, &include_line(&path))?;

    // One scan finds the tree's instructions that have our mnemonics, and the user's own.
    let (mut before, mut after) = (Overlay::new(tree), Overlay { under: tree, changes: included });
    before.changes.extend(extension.includes.iter().map(|path| (path.clone(), None)));
    let own_file = Some(File::regular(format!("{header}{includes}")));
    after.changes.extend(tree.read(&path)?.is_none().then(|| (path.clone(), own_file)));
    let mnemonics: Vec<_> = extension.instructions.iter().map(|it| it.mnemonic.as_str()).collect();
    let inventory =
        Inventory::scan_for(&after, Focus { base: Some(&before), mnemonics: &mnemonics })?;
    Error::check(Kind::Refused, clashes::clashes(tree, &inventory, extension)?)?;

    let tables = Tables::of(extension);
    let mut hooks = Hooks::new(tree, &inventory, extension, vars.clone());
    Error::gather([hooks.feature(), hooks.isa_table(), hooks.decoders(&tables), hooks.parser()])?;
    let mut text = header + &instructions::tablegen(extension, &tables, &inventory);
    if !includes.is_empty() {
        text += &format!("\n{includes}");
    }
    let mut changes = after.changes.clone();
    changes.extend(hooks.into_changes());
    for (path, text) in lit::tests(extension, &vars).into_iter().chain([(path, text)]) {
        if tree.read(&path)?.is_some() {
            let problem =
                Problem::new("the extension would create this file, but it already exists");
            return Err(problem
                .at(Place::file(path))
                .hint("give the extension another `name`")
                .refused());
        }
        changes.insert(path, Some(File::regular(text)));
    }
    Ok(changes)
}
