//! Generates an extension for the tree at hand: its feature, instructions, hooks and tests.

mod builtins;
mod checks;
mod clashes;
mod feature;
mod hooks;
mod instructions;
mod listings;
mod lit;
mod overlaps;
mod patterns;
mod tables;
mod types;

use self::{
    builtins::Builtins,
    hooks::Hooks,
    instructions::Operands,
    patterns::{Leaves, lowering},
    tables::Tables,
};
pub use self::{
    clashes::{Taken, instruction_clashes, taken},
    overlaps::{overlap_warnings, standard_overlaps},
    types::extension_types,
};
use super::{
    tablegen::{Statement, print},
    template::TemplateVars,
};
use crate::{
    error::{Error, Kind, Place, Problem, Result},
    llvm::{Inventory, paths, tablegen::Focus},
    model::extension::{Extension, ExtensionName},
    selection,
    tree::{Changes, File, Overlay, RepoPath, Tree},
};

fn variables(extension: &Extension) -> TemplateVars {
    let Extension { name, version: (major, minor), description, .. } = extension;
    let mut vars = TemplateVars::default();
    vars.set("Name", name).set("name", name.lower()).set("Suffix", name.suffix());
    vars.set("major", major).set("minor", minor).set("description", description);
    vars
}

/// What LLVM calls the extension in its lists and messages.
fn title(extension: &Extension) -> String {
    format!("'{}' ({})", extension.name, extension.description)
}

fn include(path: &RepoPath) -> Statement {
    Statement::Include(
        path.as_str().trim_start_matches(paths::BACKEND).trim_start_matches('/').into(),
    )
}

/// Where the generated instructions go.
fn extension_file(name: &ExtensionName) -> Result<RepoPath> {
    let path = format!("{}/RISCVInstrInfo{name}.td", paths::BACKEND);
    path.parse::<RepoPath>().map_err(|cause| Problem::new(cause).refused())
}

/// `tree` has the user's TableGen files already. The error lists all that is in the way.
pub fn generate(tree: &dyn Tree, extension: &Extension) -> Result<Changes> {
    let path = extension_file(&extension.name)?;
    let vars = variables(extension);
    let header = vars.fill(include_str!("../../../patches/extension/header.td"), 0);
    let includes: Vec<_> = extension.includes.iter().map(include).collect();
    let included = hooks::include(tree, &print(&[include(&path)]))?;

    // One scan finds the tree's instructions that have our mnemonics, and the user's own.
    let (mut before, mut after) = (Overlay::new(tree), Overlay { under: tree, changes: included });
    before.changes.extend(extension.includes.iter().map(|path| (path.clone(), None)));
    if tree.read(&path)?.is_none() {
        let own_file = File::regular(format!("{header}{}", print(&includes)));
        after.changes.insert(path.clone(), Some(own_file));
    }
    let mnemonics: Vec<_> = extension.instructions.iter().map(|it| it.mnemonic.as_str()).collect();
    let (inventory, (planned, listings)) = rayon::join(
        || Inventory::scan_for(&after, Focus { base: Some(&before), mnemonics: &mnemonics }),
        || (selection::plan(extension), listings::listings(tree, extension)),
    );
    let inventory = inventory?;
    Error::check(Kind::Refused, clashes::clashes(tree, &inventory, extension)?)?;

    let implied = feature::implied(extension, &inventory)?;
    let (tables, operands) =
        (Tables::of(extension), Operands::choose(tree, &inventory, extension)?);
    let builtins = Builtins::of(extension);
    let mut hooks = Hooks::new(tree, &inventory, extension, vars.clone());
    Error::gather([
        hooks.feature(&implied),
        hooks.isa_tables(&implied),
        hooks.decoders(&tables),
        hooks.parser(),
        hooks.branches(),
        hooks.operand_checks(&checks::cases(extension, &operands)),
        lowering::keep_nodes(&mut hooks, extension, &planned),
        lowering::try_patterns_first(&mut hooks, &planned),
        lowering::hide_false_offsets(&mut hooks, &inventory, extension),
        builtins.add_hooks(&mut hooks),
    ])?;
    let mut changes = after.changes.clone();
    changes.extend(hooks.into_changes());
    changes.extend(listings?);

    let mut statements = instructions::statements(extension, &tables, &operands, &inventory);
    let mut leaves = Leaves::new(&extension.name);
    let patterns = patterns::statements(extension, &planned, &operands, &mut leaves);
    let intrinsics = builtins.patterns(&operands, &mut leaves);
    statements.push(Statement::Section("Pattern fragments", leaves.definitions()));
    statements.push(Statement::Section("Codegen patterns", patterns));
    statements.push(Statement::Section("Intrinsics", intrinsics));
    statements.extend(includes);
    let text = format!("{header}\n{}", print(&statements));
    drop(statements);
    let offsets = instructions::implied_offsets(extension, &inventory);
    let mut tests = lit::tests(extension, &implied, offsets, &vars);
    tests.extend(patterns::tests(extension, &planned, &vars));
    tests.extend(builtins.tests(&vars));
    for (path, text) in tests.into_iter().chain([(path, text)]) {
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
