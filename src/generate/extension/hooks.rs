//! The lines that tie an extension into upstream's files, in the spelling that each file uses.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;

use super::instructions::Tables;
use crate::{
    error::{Place, Problem, Result},
    generate::{
        edits::{Edits, Key},
        template::TemplateVars,
    },
    llvm::{
        Inventory,
        anchor::lines,
        lex::{Kind, Language},
        lexed_file::LexedFile,
        parts::Site,
        paths,
        tablegen::outline::{Form, outline},
    },
    model::{
        Anchor,
        extension::{Extension, Word, is_in_word, words},
    },
    tree::{Changes, RepoPath, Tree},
};

const PARSE_OPERANDS: &str = "parseSeal5Operands";

fn not_found(path: &RepoPath, sought: &str) -> Problem {
    Problem::new(format!("cannot find {sought}")).at(Place::file(path)).hint(
        "seal5-patch needs this to add an extension; use an LLVM version that has it, or add the \
         extension with a patch of your own",
    )
}

/// The first of the `anchors` that the file has.
fn site(tree: &dyn Tree, path: &'static str, anchors: &[&str]) -> Result<Site> {
    let path = RepoPath::known(path);
    let file = tree.read(&path)?.ok_or_else(|| not_found(&path, "this file").refused())?;
    let find = |anchor: &&str| anchor.parse::<Anchor>().ok()?.find(&path, &file.data).ok();
    let sought = format!("`{}`", anchors.join("` or `"));
    let offset =
        anchors.iter().find_map(find).ok_or_else(|| not_found(&path, &sought).refused())?;
    Ok(Site { path, file, offset, indent: 0, idiom: Vec::new() })
}

fn site_above(source: &LexedFile, token: usize, sought: &str) -> Result<Site> {
    let offset = lines::above(source, source.tokens[token].start);
    Site::new(source, offset, token, sought).map_err(Problem::refused)
}

/// Puts the line after the last extension's, so that it sees every class and operand.
pub fn include(tree: &dyn Tree, line: &str) -> Result<Changes> {
    let text = tree.data(&RepoPath::known(paths::INSTRUCTIONS))?;
    let last = outline(&text).into_iter().rev().find_map(|statement| match statement.form {
        Form::Include(name) if text[name.clone()].starts_with(b"RISCVInstrInfo") => Some(name),
        _ => None,
    });
    let after = last.map(|name| format!("after last include {}", text[name].as_bstr()));
    let mut edits = Edits::default();
    let site = site(tree, paths::INSTRUCTIONS, &[after.as_deref().unwrap_or("end")])?;
    edits.insert(site, Key::Shared(0), line.to_owned());
    Ok(edits.take())
}

pub struct Hooks<'a> {
    tree: &'a dyn Tree,
    inventory: &'a Inventory,
    extension: &'a Extension,
    vars: TemplateVars,
    edits: Edits,
    count: usize,
}

impl<'a> Hooks<'a> {
    pub fn new(
        tree: &'a dyn Tree,
        inventory: &'a Inventory,
        extension: &'a Extension,
        vars: TemplateVars,
    ) -> Self {
        Self { tree, inventory, extension, vars, edits: Edits::default(), count: 0 }
    }

    pub fn into_changes(mut self) -> Changes {
        self.edits.take()
    }

    /// Insertions at one site keep their order.
    fn insert(&mut self, site: Site, template: &str) {
        let lines = self.vars.fill(template, site.indent);
        self.count += 1;
        self.edits.insert(site, Key::Shared(self.count), lines);
    }

    pub fn feature(&mut self) -> Result<()> {
        let site = site(self.tree, paths::FEATURES, &["before def Feature32Bit", "end"])?;
        let text = &site.file.data;
        let parameters = outline(text).into_iter().find_map(|statement| match statement.form {
            Form::Class(class) if text[class.name.clone()] == *b"RISCVExtension" => {
                Some(class.parameters)
            }
            _ => None,
        });
        self.vars.flag("extension", parameters.is_some());
        self.vars
            .flag("takesName", parameters.is_some_and(|it| text[it].trim().starts_with(b"string")));
        self.insert(site, include_str!("../../../patches/extension/feature.td"));
        Ok(())
    }

    /// Where `-march` has a list of its own, that must stay sorted.
    pub fn isa_table(&mut self) -> Result<()> {
        let name = format!("\"{}\"", self.extension.name.lower());
        for path in paths::ISA_INFO.map(RepoPath::known) {
            let Some(file) = self.tree.read(&path)? else { continue };
            let source = LexedFile::of(path, file, Language::Cpp);
            let Some(table) = array(&source, "SupportedExtensions") else { continue };
            let rows = source.items(table.clone());
            let next = rows
                .iter()
                .map(|row| row.start)
                .find(|&row| source.word(row + 1) > name.as_bytes());
            let above = |token: usize| lines::line_of(&source.text, source.tokens[token].start);
            let like = rows.first().map_or(table.end, |row| row.start);
            let site = Site::new(
                &source,
                above(next.unwrap_or(table.end)),
                like,
                "the table of extensions",
            );
            self.insert(site.map_err(Problem::refused)?, "{\"${name}\", {${major}, ${minor}}},");
        }
        Ok(())
    }

    /// Has the disassembler try our tables and the user's before all others.
    pub fn decoders(&mut self, tables: &Tables) -> Result<()> {
        let source = &self.inventory.backend.disassembler.source;
        let mut all = tables.in_order();
        let is_users =
            |file: usize| self.extension.includes.contains(&self.inventory.files[file].path);
        let records = self.inventory.definitions.instructions.iter().filter(|it| is_users(it.at.0));
        for table in records.filter_map(|record| record.decoder_table()) {
            all.extend((!all.contains(&table) && !source.mentions(&table.0)).then_some(table));
        }
        for (table, size) in all {
            self.vars.set("table", table);
            let (first, template) = match array(source, &format!("DecoderList{size}")) {
                Some(rows) => {
                    (Some(rows.start), "{${table}, {RISCV::Feature${Suffix}}, \"${Name}\"},")
                }
                None => (
                    first_attempt(source, size),
                    "TRY_TO_DECODE_FEATURE(RISCV::Feature${Suffix}, ${table}, \"${Name} table\");",
                ),
            };
            let sought = format!("the decoder tables for {size} bits");
            let first = first.ok_or_else(|| not_found(&source.path, &sought).refused())?;
            self.insert(site_above(source, first, &sought)?, template);
        }
        Ok(())
    }

    /// Hands the mnemonics whose syntax upstream cannot read to a parser that can.
    pub fn parser(&mut self) -> Result<()> {
        let mut marked = BTreeMap::<_, BTreeSet<_>>::new();
        for instruction in self.extension.instructions.iter().filter(|it| !it.has_plain_syntax()) {
            let quoted = words(&instruction.syntax).filter_map(|word| match word {
                Word::Text(text) if text.starts_with(is_in_word) => Some(format!("\"{text}\"")),
                _ => None,
            });
            marked.entry(&instruction.mnemonic).or_default().extend(quoted);
        }
        if marked.is_empty() {
            return Ok(());
        }
        let parser = &self.inventory.backend.parser;
        let source = &parser.source;
        let missing = |sought| not_found(&source.path, sought).refused();
        let above = |token, sought| site_above(source, token, sought);
        let function = ["RISCVAsmParser::parseInstruction", "RISCVAsmParser::ParseInstruction"];
        let function = function.into_iter().find_map(|name| parser.function(name).ok());
        let function = function.ok_or_else(|| missing("`parseInstruction`"))?;
        let is_call = |&i: &usize| source.word(i) == b"if" && source.word(i + 2) == b"parseOperand";
        let call = source.level(function.body.clone()).find(is_call);
        let call = above(
            call.ok_or_else(|| missing("the first call of `parseOperand`"))?,
            "`parseOperand`",
        )?;
        if !source.mentions(PARSE_OPERANDS) {
            let class = parser.record("RISCVAsmParser").map_err(Problem::refused)?;
            let declared =
                source.level(class.body.clone()).find(|&i| source.word(i) == b"parseOperand");
            let declared = declared.ok_or_else(|| missing("the declaration of `parseOperand`"))?;
            let declaration = format!(
                "bool {PARSE_OPERANDS}(OperandVector &Operands, ArrayRef<StringRef> Words);"
            );
            self.insert(above(declared - 1, "`parseOperand`")?, &declaration);
            let is_old = parser.function("RISCVAsmParser::parseImmediate").is_ok();
            self.vars
                .set("parseExpression", if is_old { "parseImmediate" } else { "parseExpression" });
            let site = above(function.start, "`parseInstruction`")?;
            self.insert(site, include_str!("../../../patches/extension/operand-parser.cpp"));
        }
        for (mnemonic, words) in marked {
            let words = Vec::from_iter(words).join(", ");
            self.insert(
                call.clone(),
                &format!(
                    "if (Name == \"{mnemonic}\")\n  return {PARSE_OPERANDS}(Operands, {{{words}}});"
                ),
            );
        }
        Ok(())
    }
}

/// The tokens of the initializer of `NAME[]`.
fn array(source: &LexedFile, name: &str) -> Option<std::ops::Range<usize>> {
    let mut names =
        source.all().filter(|&i| source.word(i) == name.as_bytes() && source.is(i + 1, b'['));
    names.find_map(|i| source.inside(i + 3 + usize::from(source.is(i + 3, b'=')), b'{'))
}

/// The first macro call that tries a table for instructions of this size.
fn first_attempt(source: &LexedFile, size: u8) -> Option<usize> {
    let ending = size.to_string();
    let is_table = |i: usize| {
        source.word(i).starts_with(b"DecoderTable") && source.word(i).ends_with(ending.as_bytes())
    };
    source.all().find(|&i| {
        source.kind(i) == Some(Kind::Word)
            && source.word(i).starts_with(b"TRY_TO_DECODE")
            && source.inside(i + 1, b'(').is_some_and(|mut arguments| arguments.any(is_table))
    })
}
