//! The lines that tie an extension into upstream's files, in the spelling that each file uses.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::Arc,
};

use bstr::ByteSlice;

use super::{feature, instructions::is_direct_branch, tables::Tables};
use crate::{
    error::{Place, Problem, Result},
    generate::{
        edits::{Edits, Key},
        tablegen::print,
        template::TemplateVars,
    },
    llvm::{
        Inventory,
        anchor::lines,
        backend::ParsedCpp,
        cpp::Function,
        lex::{Kind, Language},
        lexed_file::LexedFile,
        parts::Site,
        paths,
        tablegen::{
            Feature,
            outline::{Form, outline},
        },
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

/// Where lines go, by a function's definition.
#[derive(Clone, Copy)]
pub enum Position {
    Above,
    Start,
    /// Above its own last `switch`.
    AboveSwitch,
    End,
}

pub struct Hooks<'a> {
    tree: &'a dyn Tree,
    inventory: &'a Inventory,
    extension: &'a Extension,
    pub vars: TemplateVars,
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

    fn insert(&mut self, site: Site, template: &str) {
        let lines = self.vars.fill(template, site.indent);
        self.insert_lines(site, lines);
    }

    /// Insertions at one site keep their order.
    fn insert_lines(&mut self, site: Site, lines: String) {
        self.count += 1;
        self.edits.insert(site, Key::Shared(self.count), lines);
    }

    /// The first of these files that the tree has.
    pub fn first_of(&self, paths: &[&'static str]) -> Result<&'static str> {
        for &path in paths {
            if self.tree.read(&RepoPath::known(path))?.is_some() {
                return Ok(path);
            }
        }
        Err(not_found(&RepoPath::known(paths[0]), "this file").refused())
    }

    pub fn read(&self, path: &'static str) -> Result<Arc<ParsedCpp>> {
        ParsedCpp::read(self.tree, path)
    }

    pub fn at_anchor(&mut self, path: &'static str, anchor: &str, lines: String) -> Result<()> {
        self.insert_lines(site(self.tree, path, &[anchor])?, lines);
        Ok(())
    }

    /// Above the last line that starts with `start`.
    pub fn above_line(&mut self, path: &'static str, start: &str, lines: String) -> Result<()> {
        let end = site(self.tree, path, &["end"])?;
        let offset = end.file.data.rfind(format!("\n{start}"));
        let offset = offset.ok_or_else(|| not_found(&end.path, &format!("`{start}`")).refused())?;
        self.insert_lines(Site { offset: offset + 1, ..end }, lines);
        Ok(())
    }

    pub fn in_function(
        &mut self,
        file: &ParsedCpp,
        name: &str,
        position: Position,
        template: &str,
    ) -> Result<()> {
        let (source, sought) = (&file.source, format!("`{name}`"));
        let missing = || not_found(&source.path, &sought).refused();
        let Function { start, body, .. } = file.function(name).map_err(|_| missing())?;
        let site = match position {
            Position::Above => site_above(source, *start, &sought)?,
            Position::Start => site_above(source, body.start, &sought)?,
            Position::AboveSwitch => {
                let switch =
                    source.level(body.clone()).filter(|&i| source.word(i) == b"switch").last();
                site_above(source, switch.ok_or_else(missing)?, &sought)?
            }
            Position::End => {
                let offset = lines::before_closer(source, source.tokens[body.end].start);
                Site::new(source, offset, body.start, &sought).map_err(Problem::refused)?
            }
        };
        self.insert(site, template);
        Ok(())
    }

    /// After upstream's extensions, and after any other that it implies.
    pub fn feature(&mut self, implied: &[Feature]) -> Result<()> {
        let mut found = site(self.tree, paths::FEATURES, &["before def Feature32Bit", "end"])?;
        let is_earlier = |Feature { definition, .. }: &Feature| {
            self.inventory.files[definition.file].path == found.path
                && definition.start < found.offset
        };
        if !implied.iter().all(is_earlier) {
            found = site(self.tree, paths::FEATURES, &["end"])?;
        }
        let defs = feature::defs(self.extension, implied, &found.file.data);
        self.insert_lines(found, print(&defs) + "\n");
        Ok(())
    }

    /// Where `-march` has lists of its own, which must stay sorted.
    pub fn isa_tables(&mut self, implied: &[Feature]) -> Result<()> {
        let name = self.extension.name.lower();
        for path in paths::ISA_INFO.map(RepoPath::known) {
            let Some(file) = self.tree.read(&path)? else { continue };
            let source = LexedFile::of(path, file, Language::Cpp);
            let Some(table) = array(&source, "SupportedExtensions") else { continue };
            self.insert(sorted_row(&source, table, &name)?, "{\"${name}\", {${major}, ${minor}}},");
            if implied.is_empty() {
                continue;
            }
            let missing = |sought| not_found(&source.path, sought).refused();
            let table = array(&source, "ImpliedExts").ok_or_else(|| missing("`ImpliedExts`"))?;
            let entry = source.all().find(|&i| {
                source.word(i) == b"struct" && source.word(i + 1) == b"ImpliedExtsEntry"
            });
            let entry = entry.ok_or_else(|| missing("`struct ImpliedExtsEntry`"))?;
            let below_lists = lines::before_closer(&source, source.tokens[entry].start);
            let site = Site::new(&source, below_lists, entry, "`struct ImpliedExtsEntry`");
            let quoted = implied.iter().map(|feature| format!("\"{}\"", feature.name));
            self.vars.set("implied", Vec::from_iter(quoted).join(", "));
            let list = include_str!("../../../patches/extension/implied-list.cpp");
            self.insert(site.map_err(Problem::refused)?, list);
            self.insert(
                sorted_row(&source, table, &name)?,
                "{{\"${name}\"}, {ImpliedExts${Name}}},",
            );
        }
        Ok(())
    }

    /// Has `validateInstruction` begin with these cases of a switch over the opcode.
    pub fn operand_checks(&mut self, cases: &str) -> Result<()> {
        if cases.is_empty() {
            return Ok(());
        }
        let (parser, function) =
            (&self.inventory.backend.parser, "RISCVAsmParser::validateInstruction");
        self.vars.set("cases", cases).flag("usesIsIn", cases.contains("IsIn("));
        self.vars.flag("usesAreSame", cases.contains("AreSame("));
        self.vars.flag("usesHasBits", cases.contains("HasBits("));
        let checks = include_str!("../../../patches/extension/operand-checks.cpp");
        self.in_function(parser, function, Position::Above, checks)?;
        let call = include_str!("../../../patches/extension/operand-checks-call.cpp");
        self.in_function(parser, function, Position::Start, call)
    }

    /// Upstream aborts on a branch to a label that it does not know, unless it is told to leave it.
    pub fn branches(&mut self) -> Result<()> {
        let branches = self.extension.instructions.iter().filter(|it| is_direct_branch(it));
        let labels = branches.map(|it| format!("case RISCV::{}:", self.extension.record(&it.name)));
        let labels = Vec::from_iter(labels).join("\n");
        if labels.is_empty() {
            return Ok(());
        }
        self.vars.set("branches", labels);
        let file = &self.inventory.backend.instr_info;
        for (name, template) in [
            ("analyzeBranch", include_str!("../../../patches/extension/analyze-branch.cpp")),
            ("isBranchOffsetInRange", include_str!("../../../patches/extension/branch-range.cpp")),
        ] {
            self.in_function(file, &format!("RISCVInstrInfo::{name}"), Position::Start, template)?;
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
            if !all.contains(&table) && !source.mentions(&table.0) {
                all.push(table);
            }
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
fn array(source: &LexedFile, name: &str) -> Option<Range<usize>> {
    let mut names =
        source.all().filter(|&i| source.word(i) == name.as_bytes() && source.is(i + 1, b'['));
    names.find_map(|i| source.inside(i + 3 + usize::from(source.is(i + 3, b'=')), b'{'))
}

/// The place for `name` in a table that is sorted by the first string of each row.
fn sorted_row(source: &LexedFile, table: Range<usize>, name: &str) -> Result<Site> {
    let (rows, quoted) = (source.items(table.clone()), format!("\"{name}\""));
    let is_later = |row: &&Range<usize>| {
        let key = (row.start..row.end).find(|&i| source.kind(i) == Some(Kind::Quoted));
        key.is_some_and(|key| source.word(key) > quoted.as_bytes())
    };
    let next = rows.iter().find(is_later).map_or(table.end, |row| row.start);
    let offset = lines::line_of(&source.text, source.tokens[next].start);
    let like = rows.first().map_or(table.end, |row| row.start);
    Site::new(source, offset, like, "the table of extensions").map_err(Problem::refused)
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
