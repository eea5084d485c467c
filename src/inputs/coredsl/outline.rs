//! Parses the structure of a CoreDSL file, down to the parts of each instruction. Parsing is strict
//! so that no instruction is silently lost. Statements are left as tokens.

use super::token::{Cursor, Kind, SyntaxError, Token};

pub type Tokens<'t, 'a> = &'t [Token<'a>];

#[derive(Default)]
pub struct Outline<'t, 'a> {
    /// Each path with its line.
    pub imports: Vec<(&'a str, usize)>,
    pub sets: Vec<Set<'t, 'a>>,
}

/// An `InstructionSet` or a `Core`.
#[derive(Default)]
pub struct Set<'t, 'a> {
    pub name: &'a str,
    pub line: usize,
    pub is_core: bool,
    pub extends: Vec<&'a str>,
    pub combines: Vec<&'a str>,
    pub state: Vec<Tokens<'t, 'a>>,
    pub functions: Vec<Tokens<'t, 'a>>,
    pub instructions: Vec<Instruction<'t, 'a>>,
}

#[derive(Default)]
pub struct Instruction<'t, 'a> {
    pub name: &'a str,
    pub line: usize,
    /// The condition of `[[enable=…]]`.
    pub enable: Option<Tokens<'t, 'a>>,
    /// The instruction that `[[compressed="…"]]` names.
    pub compresses: Option<&'a str>,
    pub operands: Tokens<'t, 'a>,
    /// Without the `;`.
    pub encoding: Tokens<'t, 'a>,
    pub mnemonic: Option<&'a str>,
    /// The format of the operands.
    pub assembly: Option<&'a str>,
    pub behavior: Tokens<'t, 'a>,
}

fn text<'a>(token: &Token<'a>) -> Option<&'a str> {
    if let Kind::Text(text) = token.kind { Some(text) } else { None }
}

pub fn outline<'t, 'a>(tokens: Tokens<'t, 'a>) -> Result<Outline<'t, 'a>, SyntaxError> {
    let (mut outline, mut cursor) = (Outline::default(), Cursor(tokens));
    while let Some(token) = cursor.any() {
        if token.is("import") {
            let path = cursor.take(text);
            let path = path.ok_or_else(|| cursor.expected("a path in quotes", token.line))?;
            outline.imports.push((path, token.line));
        } else if token.is("InstructionSet") || token.is("Core") {
            outline.sets.push(set(token, &mut cursor)?);
        } else if !token.is(";") {
            return Err(token.unexpected("`import`, `InstructionSet` or `Core`"));
        }
    }
    Ok(outline)
}

fn set<'t, 'a>(keyword: &Token, cursor: &mut Cursor<'t, 'a>) -> Result<Set<'t, 'a>, SyntaxError> {
    let line = keyword.line;
    let name = |cursor: &mut Cursor<'t, 'a>| {
        cursor.take(Token::word).ok_or_else(|| cursor.expected("the name of a set", line))
    };
    let mut set = Set { name: name(cursor)?, line, is_core: keyword.is("Core"), ..Set::default() };
    cursor.attributes();
    let mut relation = "";
    while let Some(link) =
        ["extends", "combines", "provides", ","].into_iter().find(|link| cursor.eat(link))
    {
        relation = if link == "," { relation } else { link };
        let other = name(cursor)?;
        set.extends.extend((relation == "extends").then_some(other));
        set.combines.extend((relation == "combines").then_some(other));
    }
    cursor.attributes();
    let mut body = match cursor.group('{') {
        Some(body) => Cursor(body),
        None if !set.combines.is_empty() || cursor.eat(";") => return Ok(set),
        None => return Err(cursor.expected("`{`", line)),
    };
    while let Some(section) = body.any() {
        body.attributes();
        let mut content = || body.group('{').ok_or_else(|| body.expected("`{`", section.line));
        match section.word() {
            Some("architectural_state") => set.state.push(content()?),
            Some("functions") => set.functions.push(content()?),
            Some("always") => _ = content()?,
            Some("instructions") => {
                let mut list = Cursor(content()?);
                while let Some(name) = list.any() {
                    if !name.is(";") {
                        set.instructions.push(instruction(name, &mut list)?);
                    }
                }
            }
            _ if section.is(";") => {}
            _ => {
                let sections = "`architectural_state`, `functions`, `instructions` or `always`";
                return Err(section.unexpected(sections));
            }
        }
    }
    Ok(set)
}

/// The length of the first part in `tokens`: up to the next `label:` that follows a statement.
fn part_length(tokens: Tokens) -> usize {
    let ends = |three: Tokens| {
        (three[0].is(";") || three[0].group('{').is_some() || text(&three[0]).is_some())
            && three[1].word().is_some()
            && three[2].is(":")
    };
    tokens.windows(3).position(ends).map_or(tokens.len(), |last| last + 1)
}

fn instruction<'t, 'a>(
    name: &Token<'a>,
    list: &mut Cursor<'t, 'a>,
) -> Result<Instruction<'t, 'a>, SyntaxError> {
    const PARTS: &str = "`operands:`, `encoding:`, `assembly:` or `behavior:`";
    let line = name.line;
    let name = name.word().ok_or_else(|| name.unexpected("the name of an instruction"))?;
    let attributes = list.attributes();
    let value = |key| {
        let mut attributes = attributes.iter().map(|tokens| Cursor(tokens));
        attributes.find_map(|mut it| (it.eat(key) && it.eat("=")).then_some(it.0))
    };
    let compresses = value("compressed").and_then(|it| text(it.first()?).or(it[0].word()));
    let mut found =
        Instruction { name, line, enable: value("enable"), compresses, ..Instruction::default() };
    let mut body = Cursor(list.group('{').ok_or_else(|| list.expected("`{`", line))?);
    let mut seen = Vec::new();
    while let Some(label) = body.any() {
        if !body.eat(":") {
            return Err(label.unexpected(PARTS));
        }
        if seen.contains(&label.word()) {
            let message = format!("`{name}` has a second `{}:`", label.spelling());
            return Err(SyntaxError { line: label.line, message });
        }
        seen.push(label.word());
        let (part, rest) = body.0.split_at(part_length(body.0));
        body.0 = rest;
        let part = &part[..part.iter().rposition(|token| !token.is(";")).map_or(0, |at| at + 1)];
        let unbraced = if let [only] = part { only.group('{').unwrap_or(part) } else { part };
        match label.word() {
            Some("operands") => found.operands = unbraced,
            Some("encoding") => found.encoding = part,
            Some("assembly" | "args_disass") => {
                let mut texts = unbraced.iter().filter_map(text);
                (found.assembly, found.mnemonic) = (texts.next_back(), texts.next());
            }
            Some("behavior") => found.behavior = part,
            Some("constraints") => {}
            _ => return Err(label.unexpected(PARTS)),
        }
    }
    if found.encoding.is_empty() {
        return Err(SyntaxError { line, message: format!("`{name}` has no `encoding:`") });
    }
    Ok(found)
}
