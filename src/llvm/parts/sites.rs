//! Finds the insertion point for each part of a type, and the idiom that the code there uses.

use bstr::ByteSlice;

use crate::{
    error::Problem,
    llvm::{
        anchor::{included, lines},
        backend::{Backend, ParsedCpp},
        cpp::{self, Function, Switch},
        lex::{Kind, line_start},
        lexed_file::LexedFile,
    },
    model::imm::Shape,
    tree::{File, RepoPath},
};

pub const ADJUST: &str = "adjustFixupValue";
pub const APPLY: &str = "RISCVAsmBackend::applyFixup";
pub const EVALUATE: &str = "RISCVAsmBackend::evaluateTargetFixup";
pub const KIND_INFO: &str = "RISCVAsmBackend::getFixupKindInfo";

/// An insertion point: a line boundary in the unedited file.
#[derive(Clone)]
pub struct Site {
    pub path: RepoPath,
    pub file: File,
    pub offset: usize,
    /// The indentation of the surrounding code.
    pub indent: usize,
    /// Template variables for how the code there is written.
    pub idiom: Vec<(&'static str, String)>,
}

pub type SiteResult<T = Site> = Result<T, Problem>;

impl Site {
    /// The site at `offset`, indented like the line that contains the token `like`.
    pub fn new(source: &LexedFile, offset: Option<usize>, like: usize, sought: &str) -> SiteResult {
        let offset = offset.ok_or_else(|| {
            Problem::new(format!(
                "cannot insert whole lines at {sought}, which shares a line with other code"
            ))
            .at(source.place(like))
            .hint("format the file with clang-format, and commit that first")
        })?;
        let line = &source.text[line_start(&source.text, start(source, like))..];
        let indent = line.iter().take_while(|&&byte| byte == b' ').count();
        let file = File { mode: source.mode, data: source.text.clone() };
        Ok(Self { path: source.path.clone(), file, offset, indent, idiom: Vec::new() })
    }

    fn with(mut self, variable: &'static str, value: &str) -> Self {
        self.idiom.push((variable, value.to_owned()));
        self
    }

    fn with_flag(self, flag: &'static str, is_set: bool) -> Self {
        if is_set { self.with(flag, "") } else { self }
    }
}

fn start(source: &LexedFile, token: usize) -> usize {
    source.offsets(token..token + 1).start
}

fn end(source: &LexedFile, token: usize) -> usize {
    source.offsets(token..token + 1).end
}

/// After the last `OPERAND_UIMM…` or `OPERAND_SIMM…` that another immediate follows. The ends of
/// the range are unusable, because its bounds are defined as the first and last enumerator.
pub fn enumerator(backend: &Backend, _: Shape) -> SiteResult {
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
    Site::new(source, below, member.tokens.start, "this enumerator")
}

/// The first of `names` that is a method of `RISCVOperand`.
fn accessor(parser: &ParsedCpp, names: &[&'static str]) -> SiteResult<&'static str> {
    let has = |name: &&str| parser.function(&format!("RISCVOperand::{name}")).is_ok();
    names.iter().copied().find(has).ok_or_else(|| {
        parser.not_found(&format!("the method `{}` of `RISCVOperand`", names.join("` or `")))
    })
}

/// Before `getStartLoc`, which follows the other predicates, or else before `isImm`. Both are
/// public.
pub fn operand_method(Backend { parser, .. }: &Backend, shape: Shape) -> SiteResult {
    let (source, record) = (&parser.source, parser.record("RISCVOperand")?);
    let next = ["RISCVOperand::getStartLoc", "RISCVOperand::isImm"].into_iter().find_map(|name| {
        parser.function(name).ok().filter(|function| record.body.contains(&function.start))
    });
    let next =
        next.ok_or_else(|| parser.not_found("`getStartLoc` or `isImm` in `RISCVOperand`"))?;
    let above = lines::above(source, start(source, next.start));
    // As with upstream's signed types, RV32 assembly may write -1 as 0xffffffff.
    let fix = shape.range.rv32.min < 0
        && !(shape.is_wide() || shape.wraps_on_rv32())
        && accessor(parser, &["fixImmediateForRV32"]).is_ok();
    let site = Site::new(source, above, next.start, "this method")?
        .with("getExpr", accessor(parser, &["getExpr", "getImm"])?)
        .with_flag("fix", fix);
    if !fix && shape.range.rv32 == shape.range.rv64 {
        return Ok(site);
    }
    Ok(site.with("isRV64", accessor(parser, &["isRV64Expr", "isRV64Imm"])?))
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
    Site::new(source, offset, like, "this switch")
}

/// Its idiom is `call`: the existing cases' call up to its bounds, such as `Range(`.
pub fn diagnostic(backend: &Backend, _: Shape) -> SiteResult {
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
    Ok(new_case(source, switch)?.with("call", &call).with_flag("takesMessage", takes_message))
}

/// Fails unless the function knows all of `names`, which the template uses.
fn check_names(unit: &ParsedCpp, function: &Function, names: &[&str]) -> SiteResult<()> {
    let (source, scope) = (&unit.source, function.start..function.body.end);
    match names.iter().find(|name| !source.contains_word(scope.clone(), name)) {
        Some(name) => Err(unit.not_found(&format!("`{name}` in `{}`", source.name(function.name)))),
        None => Ok(()),
    }
}

pub fn verifier(backend: &Backend, _: Shape) -> SiteResult {
    let (unit, switch) = (&backend.instr_info, backend.verifier_switch()?);
    let mut functions = unit.outline.functions.iter();
    let function = functions.find(|function| function.body.contains(&switch.keyword));
    function.map_or(Ok(()), |function| check_names(unit, function, &["Ok", "Imm"]))?;
    new_case(&unit.source, switch)
}

/// Before the generated tables, which call the decoders.
pub fn decoder(Backend { disassembler, .. }: &Backend, _: Shape) -> SiteResult {
    const TABLES: &str = "RISCVGenDisassemblerTables.inc";
    let source = &disassembler.source;
    let tables = source.all().find(|&i| included(source, i) == Some(TABLES.as_bytes()));
    let tables =
        tables.ok_or_else(|| disassembler.not_found(&format!("`#include \"{TABLES}\"`")))?;
    Site::new(source, lines::above(source, start(source, tables)), tables, "this include")
}

pub fn encoder(backend: &Backend, _: Shape) -> SiteResult {
    let emitter = &backend.emitter;
    let (source, record) = (&emitter.source, emitter.record("RISCVMCCodeEmitter")?);
    let offset = lines::before_closer(source, start(source, record.body.end));
    let site = Site::new(source, offset, record.body.end, "the end of this class")?;
    Ok(Site { indent: 2, ..site }.with_flag("kindHasFlags", backend.fixup_kinds_have_flags))
}

/// After the declaration of `printOperand`.
pub fn printer_declaration(
    Backend { printer_header: header, .. }: &Backend,
    _: Shape,
) -> SiteResult {
    let (source, record) = (&header.source, header.record("RISCVInstPrinter")?);
    let name = source.level(record.body.clone()).find(|&i| source.word(i) == b"printOperand");
    let name = name.ok_or_else(|| header.not_found("`printOperand` in `RISCVInstPrinter`"))?;
    Site::new(source, lines::below(source, end(source, source.skip(name + 1))), name, "this method")
}

fn below_function(unit: &ParsedCpp, name: &str) -> SiteResult {
    let (source, function) = (&unit.source, unit.function(name)?);
    let below = lines::below(source, end(source, function.body.end));
    Site::new(source, below, function.start, "this function")
}

/// Before the first statement of a function that knows all of `names`.
fn start_of_function(unit: &ParsedCpp, name: &str, names: &[&str]) -> SiteResult {
    let (source, function) = (&unit.source, unit.function(name)?);
    check_names(unit, function, names)?;
    let below = lines::below(source, end(source, function.body.start - 1));
    Site::new(source, below, function.body.start, "the start of this function")
}

pub fn printer(backend: &Backend, _: Shape) -> SiteResult {
    below_function(&backend.printer, "RISCVInstPrinter::printOperand")
}

/// Before `fixup_riscv_invalid`, which follows the last kind.
pub fn fixup_kind(Backend { fixup_kinds: unit, .. }: &Backend, _: Shape) -> SiteResult {
    let source = &unit.source;
    let last =
        unit.record("Fixups")?.body.clone().find(|&i| source.word(i) == b"fixup_riscv_invalid");
    let last = last.ok_or_else(|| unit.not_found("`fixup_riscv_invalid` in `enum Fixups`"))?;
    Site::new(source, lines::below(source, end(source, last - 1)), last, "this enumerator")
}

/// The end of the table that has a row for each fixup kind, in their order.
pub fn fixup_info(backend: &Backend, _: Shape) -> SiteResult {
    let (unit, source) = (&backend.asm_backend, &backend.asm_backend.source);
    let body = unit.function(KIND_INFO)?.body.clone();
    let rows = source
        .level(body)
        .find_map(|i| source.inside(i, b'{').filter(|_| source.before(i, 1) == b"="));
    let rows = rows.filter(|rows| source.before(rows.end, 1) == b",");
    let rows =
        rows.ok_or_else(|| unit.not_found("a table that ends in a comma in `getFixupKindInfo`"))?;
    let offset = lines::before_closer(source, start(source, rows.end));
    let site = Site::new(source, offset, rows.start, "the end of this table")?;
    Ok(site.with_flag("kindHasFlags", backend.fixup_kinds_have_flags))
}

pub fn adjust_fixup(backend: &Backend, _: Shape) -> SiteResult {
    start_of_function(&backend.asm_backend, ADJUST, &["Fixup", "Value", "Ctx"])
}

pub fn fixup_case(Backend { asm_backend: unit, .. }: &Backend, _: Shape) -> SiteResult {
    let function = unit.function(ADJUST)?;
    check_names(unit, function, &["Fixup", "Value", "Ctx"])?;
    let switches = cpp::switches(&unit.source, function.body.clone());
    let switch = switches.iter().find(|switch| switch.has("fixup_riscv_branch"));
    new_case(
        &unit.source,
        switch.ok_or_else(|| unit.not_found("the switch in `adjustFixupValue`"))?,
    )
}

fn has_layout(backend: &Backend) -> bool {
    backend.asm_backend.function_has(EVALUATE, "MCAsmLayout")
}

pub fn below_adjust_fixup(backend: &Backend, _: Shape) -> SiteResult {
    Ok(below_function(&backend.asm_backend, ADJUST)?.with_flag("hasLayout", has_layout(backend)))
}

pub fn evaluate_fixup(backend: &Backend, _: Shape) -> SiteResult {
    let names = ["Asm", "Fixup", "DF", "Target", "Value"];
    let site = start_of_function(&backend.asm_backend, EVALUATE, &names)?;
    Ok(site.with_flag("hasLayout", has_layout(backend)))
}

pub fn apply_fixup(Backend { asm_backend: unit, .. }: &Backend, _: Shape) -> SiteResult {
    unit.function("RISCVAsmBackend::isPCRelFixupResolved")?;
    start_of_function(unit, APPLY, &["F", "Fixup", "Target", "Value", "IsResolved"])
}

/// The start of the function that first sees a fixup whose value is the difference of two symbols.
pub fn symbol_difference(backend: &Backend, shape: Shape) -> SiteResult {
    if !backend.fixup_kinds_have_flags {
        return apply_fixup(backend, shape);
    }
    let site = start_of_function(&backend.asm_backend, "handleAddSubRelocations", &["Fixup"])?;
    Ok(site.with_flag("kindHasFlags", true).with_flag("hasLayout", has_layout(backend)))
}
