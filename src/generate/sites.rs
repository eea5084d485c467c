//! Finds the insertion points in the backend's TableGen.

use crate::{
    error::{Place, Problem},
    llvm::{
        Inventory,
        anchor::lines,
        lex::Language,
        lexed_file::LexedFile,
        parts::{Site, SiteResult},
        paths,
        tablegen::{self, FORMATS, outline::Form},
    },
    tree::File,
};

fn tablegen_source(file: &tablegen::File) -> LexedFile {
    LexedFile::of(
        file.path.clone(),
        File { mode: file.mode, data: file.text.clone() },
        Language::TableGen,
    )
}

/// Before the instruction formats and their banner, so that every extension sees our types.
pub fn include(inventory: &Inventory) -> SiteResult {
    let found = inventory.files.iter().find_map(|file| {
        let mut statements = file.statements.iter();
        let statement = statements.find(|statement| match &statement.form {
            Form::Include(path) => file.text[path.clone()] == *FORMATS.as_bytes(),
            _ => false,
        })?;
        Some((file, statement.span.start))
    });
    let (file, offset) = found.ok_or_else(|| {
        Problem::new(format!(
            "cannot find `include \"{FORMATS}\"` in this file or any that it includes"
        ))
        .at(Place::file(paths::ROOT))
        .hint(
            "seal5-patch needs this to add an operand type; use an LLVM version that has it, or \
             define the operand in a patch of your own",
        )
    })?;
    let source = tablegen_source(file);
    let above = lines::above(&source, offset);
    let token = source.tokens.partition_point(|token| token.start < offset);
    Site::new(&source, above, token, "this include")
}

/// After the top-level statement that defines `name`.
pub fn alias(inventory: &Inventory, name: &str) -> SiteResult {
    let definition = &inventory.definitions.names[name];
    let source = tablegen_source(&inventory.files[definition.file]);
    let token = source.tokens.partition_point(|token| token.start < definition.start);
    let site =
        Site::new(&source, lines::below(&source, definition.end), token, "the end of this def")?;
    Ok(Site { indent: 0, ..site })
}
