//! Finds the insertion point for each part of a type, and the idiom that the code there uses.

use bstr::ByteSlice;

use super::edits::Site;
use crate::{
    error::{Place, Problem},
    llvm::{
        Inventory,
        anchor::{included, lines},
        backend::{Backend, ParsedCpp},
        cpp::{Function, Switch},
        lex::{Kind, Language, line_start},
        lexed_file::LexedFile,
        paths,
        tablegen::{self, FORMATS, outline::Form},
    },
    tree::File,
};

type SiteResult<T = Site> = Result<T, Problem>;

/// The site at `offset`, indented like the line that contains the token `like`.
fn site(source: &LexedFile, offset: Option<usize>, like: usize, sought: &str) -> SiteResult {
    let offset = offset.ok_or_else(|| {
        Problem::new(format!(
            "cannot insert whole lines at {sought}, which shares a line with other code"
        ))
        .at(source.place(like))
        .hint("format the file with clang-format, and commit that first")
    })?;
    let line = &source.text[line_start(&source.text, source.offsets(like..like + 1).start)..];
    let indent = line.iter().take_while(|&&byte| byte == b' ').count();
    let file = File { mode: source.mode, data: source.text.clone() };
    Ok(Site { path: source.path.clone(), file, offset, indent })
}

fn start(source: &LexedFile, token: usize) -> usize {
    source.offsets(token..token + 1).start
}

fn end(source: &LexedFile, token: usize) -> usize {
    source.offsets(token..token + 1).end
}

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
        .hint("use an LLVM that has it, or define the operand in a patch of your own")
    })?;
    let source = tablegen_source(file);
    let above = lines::above(&source, offset);
    let token = source.tokens.partition_point(|token| token.start < offset);
    site(&source, above, token, "this include")
}

/// After the top-level statement that defines `name`.
pub fn alias(inventory: &Inventory, name: &str) -> SiteResult {
    let definition = &inventory.definitions.names[name];
    let source = tablegen_source(&inventory.files[definition.file]);
    let token = source.tokens.partition_point(|token| token.start < definition.start);
    let site = site(&source, lines::below(&source, definition.end), token, "the end of this def")?;
    Ok(Site { indent: 0, ..site })
}

/// After the last `OPERAND_UIMM…` or `OPERAND_SIMM…` that another immediate follows. The ends of
/// the range are unusable, because its bounds are defined as the first and last enumerator.
pub fn enumerator(backend: &Backend) -> SiteResult {
    let (source, range) = (&backend.base_info.source, backend.immediates()?);
    let gaps = backend.enumerators.windows(2).filter(|pair| {
        range.contains(&pair[0].value)
            && range.contains(&pair[1].value)
            && pair[1].tokens.len() == 1
    });
    let is_width =
        |name: &str| name.starts_with("OPERAND_UIMM") || name.starts_with("OPERAND_SIMM");
    let member = gaps.map(|pair| &pair[0]).max_by_key(|member| is_width(&member.name));
    let member = member.ok_or_else(|| {
        backend
            .base_info
            .not_found("room between the first and the last immediate of `enum OperandType`")
    })?;
    let below = lines::below(source, end(source, member.tokens.end));
    site(source, below, member.tokens.start, "this enumerator")
}

fn method<'a>(unit: &'a ParsedCpp, name: &str) -> Option<&'a Function> {
    unit.outline.functions.iter().find(|function| function.is(&unit.source, name))
}

/// The first of `names` that is a method of `RISCVOperand`.
pub fn accessor(parser: &ParsedCpp, names: &[&'static str]) -> SiteResult<&'static str> {
    let has = |name: &&str| method(parser, &format!("RISCVOperand::{name}")).is_some();
    names.iter().copied().find(has).ok_or_else(|| {
        parser.not_found(&format!("the method `{}` of `RISCVOperand`", names.join("` or `")))
    })
}

/// Before `getStartLoc`, which follows the other predicates, or else before `isImm`. Both are
/// public.
pub fn predicate(parser: &ParsedCpp) -> SiteResult {
    let (source, record) = (&parser.source, parser.record("RISCVOperand")?);
    let next = ["RISCVOperand::getStartLoc", "RISCVOperand::isImm"].into_iter().find_map(|name| {
        method(parser, name).filter(|function| record.body.contains(&function.start))
    });
    let next =
        next.ok_or_else(|| parser.not_found("`getStartLoc` or `isImm` in `RISCVOperand`"))?;
    site(source, lines::above(source, start(source, next.start)), next.start, "this method")
}

/// The end of a switch, or its start if the last case could fall through into ours.
fn new_case(source: &LexedFile, switch: &Switch) -> SiteResult {
    let like = switch.labels.iter().rfind(|label| !label.is_macro);
    let like = like.map_or(switch.keyword, |label| label.tokens.start);
    let last = switch.labels.last().map_or(switch.body.start, |label| label.tokens.end);
    let closers =
        (last..switch.body.end).rev().take_while(|&i| matches!(source.word(i), b"}" | b";"));
    let statement =
        (last..switch.body.end - closers.count()).rev().take_while(|&i| !source.is(i, b';'));
    let words: Vec<_> = statement.map(|i| source.word(i)).collect();
    let exits =
        words.iter().any(|word| matches!(*word, b"break" | b"return" | b"llvm_unreachable"));
    let is_macro = switch.labels.last().is_some_and(|label| label.is_macro);
    let offset = if is_macro || (exits && !words.contains(&&b"if"[..])) {
        lines::before_closer(source, start(source, switch.body.end))
    } else {
        lines::below(source, end(source, switch.body.start - 1))
    };
    site(source, offset, like, "this switch")
}

/// How the parser's existing cases report an out-of-range error.
pub struct RangeError {
    /// The call up to its bounds, such as `Range(`.
    pub call: String,
    pub takes_message: bool,
}

pub fn diagnostic(backend: &Backend) -> SiteResult<(Site, RangeError)> {
    let (source, switch) = (&backend.parser.source, backend.diagnostic_switch()?);
    // Copy the call from a case that only returns, since it needs no local variable.
    let calls = switch.labels.iter().filter_map(|label| {
        let callee = label.tokens.end + 1;
        let arguments = source.items(source.inside(callee + 1, b'(')?);
        let is_range =
            source.word(callee - 1) == b"return" && source.word(callee).contains_str("Range");
        let has_message = source.kind(arguments.last()?.start) == Some(Kind::Quoted);
        let lower = arguments.get(arguments.len().checked_sub(2 + usize::from(has_message))?)?;
        let call = source.spelling(callee..lower.start).to_str_lossy();
        let call = Vec::from_iter(call.split_whitespace()).join(" ").replace("( ", "(");
        is_range.then(|| (if call.ends_with(',') { call + " " } else { call }, has_message))
    });
    let calls: Vec<_> = calls.collect();
    let (call, _) = calls.first().cloned().ok_or_else(|| {
        backend.parser.not_found("a `Match_Invalid…` case that returns an error with a range")
    })?;
    let takes_message = calls.contains(&(call.clone(), true));
    Ok((new_case(source, switch)?, RangeError { call, takes_message }))
}

pub fn verifier(backend: &Backend) -> SiteResult {
    let (unit, switch) = (&backend.instr_info, backend.verifier_switch()?);
    let mut functions = unit.outline.functions.iter();
    let function = functions.find(|function| function.body.contains(&switch.keyword));
    let scope = function.map_or(0, |function| function.start)..switch.keyword;
    match ["Ok", "Imm"].into_iter().find(|name| !unit.source.contains_word(scope.clone(), name)) {
        Some(name) => Err(unit.not_found(&format!("the variable `{name}` in `verifyInstruction`"))),
        None => new_case(&unit.source, switch),
    }
}

/// Before the generated tables, which call the decoders.
pub fn decoder(disassembler: &ParsedCpp) -> SiteResult {
    const TABLES: &str = "RISCVGenDisassemblerTables.inc";
    let source = &disassembler.source;
    let tables = source.all().find(|&i| included(source, i) == Some(TABLES.as_bytes()));
    let tables =
        tables.ok_or_else(|| disassembler.not_found(&format!("`#include \"{TABLES}\"`")))?;
    site(source, lines::above(source, start(source, tables)), tables, "this include")
}

/// Whether the tree has this decoder template with the same body as upstream's.
pub fn has_decoder(disassembler: &ParsedCpp, sign: &str, nonzero: bool) -> bool {
    let does = |name: String, expected: String| {
        let source = &disassembler.source;
        method(disassembler, &name).is_some_and(|function| {
            let mut body = function.body.clone();
            if source.word(body.start) == b"assert" {
                body.start = source.skip(body.start + 1) + 1;
            }
            function.template_parameters(source).len() == 1
                && body
                    .flat_map(|i| source.word(i))
                    .eq(expected.as_bytes().iter().filter(|&&b| b != b' '))
        })
    };
    let value = if sign == "S" { "SignExtend64<N>(Imm)" } else { "Imm" };
    let plain =
        format!("Inst.addOperand(MCOperand::createImm({value})); return MCDisassembler::Success;");
    let guarded = format!(
        "if (Imm == 0) return MCDisassembler::Fail; \
         return decode{sign}ImmOperand<N>(Inst, Imm, Address, Decoder);"
    );
    does(format!("decode{sign}ImmOperand"), plain)
        && (!nonzero || does(format!("decode{sign}ImmNonZeroOperand"), guarded))
}

pub fn encoder(emitter: &ParsedCpp) -> SiteResult {
    let (source, record) = (&emitter.source, emitter.record("RISCVMCCodeEmitter")?);
    let offset = lines::before_closer(source, start(source, record.body.end));
    Ok(Site { indent: 2, ..site(source, offset, record.body.end, "the end of this class")? })
}

/// After the declaration of `printOperand`.
pub fn printer_declaration(header: &ParsedCpp) -> SiteResult {
    let (source, record) = (&header.source, header.record("RISCVInstPrinter")?);
    let name = source.level(record.body.clone()).find(|&i| source.word(i) == b"printOperand");
    let name = name.ok_or_else(|| header.not_found("`printOperand` in `RISCVInstPrinter`"))?;
    site(source, lines::below(source, end(source, source.skip(name + 1))), name, "this method")
}

pub fn printer(printer: &ParsedCpp) -> SiteResult {
    const NAME: &str = "RISCVInstPrinter::printOperand";
    let function = method(printer, NAME).ok_or_else(|| printer.not_found(&format!("`{NAME}`")))?;
    let below = lines::below(&printer.source, end(&printer.source, function.body.end));
    site(&printer.source, below, function.start, "this method")
}
