//! Renders what `show` found, for a terminal of 80 columns or as Markdown.

use super::{
    diagram,
    output::{BOLD, DIM, Output, paint, visible},
    table::table,
};
use crate::{
    commands::{
        apply::Pattern,
        show::{Overlap, Shown, ShownExtension, ShownInstruction},
    },
    error::Result,
    model::extension::FreeSpace,
};

const COLUMNS: usize = 80;
const INDENT: &str = "  ";
const NO_BREAK: &str = "\u{a0}";
const FREE_SPACE: &str = "For each funct3, how many of the 128 values of funct7 are free, and the least of them. \
    An instruction with a 12-bit immediate needs all. Other vendors' extensions do not count.";

pub fn render(shown: Shown, markdown: bool) -> Result<Output> {
    Output::new(if markdown { as_markdown(&shown) } else { as_text(&shown) }, shown)
}

/// One line of a description. `code` comes before `words`.
struct Fact {
    title: String,
    code: String,
    words: String,
}

fn facts(instruction: &ShownInstruction) -> Vec<Fact> {
    let fact = |title: &str, code: &str, words: &str| Fact {
        title: title.into(),
        code: code.into(),
        words: words.into(),
    };
    let ShownInstruction { operands, refuses, stands_for, effects, builtin, patterns, .. } =
        instruction;
    let mut all: Vec<_> = operands.iter().map(|it| fact(&it.name, "", &it.meaning)).collect();
    all.extend(refuses.iter().map(|it| fact("Refuses", it, "")));
    all.extend(stands_for.iter().map(|it| fact("Short for", it, "")));
    all.push(fact(
        "Effects",
        "",
        &if effects.is_empty() { "none".into() } else { effects.join("; ") },
    ));
    all.extend(instruction.function.iter().map(|it| fact("C", it, "")));
    all.extend(
        instruction.no_function.iter().map(|it| fact("C", "", &format!("none, since {it}"))),
    );
    all.extend(builtin.iter().map(|it| fact("Builtin", it, "")));

    let is_same = |a: &Pattern, b: &Pattern| (&a.pattern, &a.reason) == (&b.pattern, &b.reason);
    let groups: Vec<_> = patterns.chunk_by(is_same).collect();
    for Pattern { xlen, pattern, reason } in groups.iter().map(|group| &group[0]) {
        let mut words = reason.as_ref().map(|it| format!("none, since {it}")).unwrap_or_default();
        if groups.len() > 1 {
            words += &format!(" (RV{xlen})");
        }
        all.push(fact("Pattern", pattern.as_deref().unwrap_or_default(), words.trim_start()));
    }
    all
}

fn label(instruction: &ShownInstruction) -> String {
    instruction.name.clone()
        + &instruction.xlen.map(|xlen| format!(", RV{xlen} only")).unwrap_or_default()
}

fn title(ShownExtension { name, version, description, .. }: &ShownExtension) -> String {
    visible(format!("{name} {version}: {description}"))
}

fn how_to_enable(extension: &ShownExtension, quote: &str) -> String {
    let ShownExtension { name, implies, instructions, .. } = extension;
    let xlen = if instructions.iter().all(|it| it.xlen == Some(64)) { 64 } else { 32 };
    let implied = if implies.is_empty() {
        String::new()
    } else {
        format!(" It implies {}.", implies.join(", "))
    };
    format!(
        "Turn it on with {quote}-march=rv{xlen}i_{0}{quote} or {quote}-mattr=+{0}{quote}.{implied}",
        name.to_lowercase()
    )
}

fn overlap(Overlap { instruction, standard }: &Overlap) -> Fact {
    const SHOWN: usize = 12;
    let (first, rest) = standard.split_at(standard.len().min(SHOWN));
    let words = if rest.is_empty() { String::new() } else { format!("and {} more", rest.len()) };
    Fact { title: instruction.clone(), code: first.join(", "), words }
}

fn overlaps(shown: &Shown) -> Vec<Fact> {
    let sentence =
        |words: &str| vec![Fact { title: String::new(), code: String::new(), words: words.into() }];
    match &shown.overlaps {
        None => sentence(
            "Not checked. Run this in a checkout of LLVM, which has the standard encodings.",
        ),
        Some(all) if all.is_empty() => sentence("None."),
        Some(all) => all.iter().map(overlap).collect(),
    }
}

fn free_rows(free: &[FreeSpace]) -> Vec<Vec<String>> {
    let cell = |values: &Vec<u8>| match values[..] {
        [] => "none".to_owned(),
        _ if values.len() == 128 => "all".to_owned(),
        [least, ..] => format!("{}, from {least:#04x}", values.len()),
    };
    let row = |funct3: usize| {
        [format!("{funct3:03b}")]
            .into_iter()
            .chain(free.iter().map(|it| cell(&it.funct7[funct3])))
            .collect()
    };
    (0..8).map(row).collect()
}

fn free_heading(free: &[FreeSpace]) -> Vec<String> {
    ["funct3".to_owned()]
        .into_iter()
        .chain(free.iter().map(|it| format!("{} ({:#04x})", it.name, it.opcode)))
        .collect()
}

/// `text` after `start`, and under itself where it goes on.
fn filled(start: &str, text: &str) -> String {
    let under = " ".repeat(start.len());
    let options = textwrap::Options::new(COLUMNS).initial_indent(start).subsequent_indent(&under);
    let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation).break_words(false);
    textwrap::fill(text, options).replace(NO_BREAK, " ") + "\n"
}

fn facts_as_text(facts: &[Fact]) -> String {
    let width = facts
        .iter()
        .filter(|it| !it.title.is_empty())
        .map(|it| it.title.len() + 2)
        .max()
        .unwrap_or(0);
    let line = |Fact { title, code, words }: &Fact| {
        // A list breaks only at its commas.
        let code = if code.contains(", ") {
            Vec::from_iter(code.split(", ").map(|it| it.replace(' ', NO_BREAK))).join(", ")
        } else {
            code.clone()
        };
        filled(&format!("{INDENT}{title:width$}"), format!("{code} {words}").trim())
    };
    facts.iter().map(line).collect()
}

fn as_text(shown: &Shown) -> String {
    let mut text = String::new();
    for extension in &shown.extensions {
        text += &format!(
            "{}\n{}\n",
            paint(BOLD, title(extension)),
            filled("", &how_to_enable(extension, ""))
        );
        for instruction in &extension.instructions {
            let (syntax, label) = (&instruction.syntax, label(instruction));
            let gap = match COLUMNS.checked_sub(syntax.len() + label.len()) {
                Some(room @ 2..) => " ".repeat(room),
                _ => format!("\n{INDENT}"),
            };
            text += &format!("{}{gap}{}\n", paint(BOLD, syntax), paint(DIM, label));
            text += &textwrap::indent(
                &diagram::draw(&instruction.encoding, COLUMNS - INDENT.len()),
                INDENT,
            );
            text += &format!("{}\n", facts_as_text(&facts(instruction)));
        }
    }
    text += &format!(
        "{}\n{}\n",
        paint(BOLD, "Overlaps with standard instructions"),
        facts_as_text(&overlaps(shown))
    );
    text += &format!(
        "{}\n{}",
        paint(BOLD, "Free space in the custom opcodes"),
        filled(INDENT, FREE_SPACE)
    );
    let heading = free_heading(&shown.free);
    text + &table(&Vec::from_iter(heading.iter().map(String::as_str)), free_rows(&shown.free))
}

fn facts_as_markdown(facts: &[Fact]) -> String {
    let line = |Fact { title, code, words }: &Fact| {
        let code = if code.is_empty() { String::new() } else { format!("`{code}`") };
        let title = if title.is_empty() { String::new() } else { format!("- **{title}**: ") };
        format!("{title}{}\n", format!("{code} {words}").trim())
    };
    facts.iter().map(line).collect()
}

fn as_markdown(shown: &Shown) -> String {
    let mut text = String::new();
    for extension in &shown.extensions {
        text += &format!("# {}\n\n{}\n\n", title(extension), how_to_enable(extension, "`"));
        for instruction in &extension.instructions {
            let bits = diagram::draw(&instruction.encoding, COLUMNS);
            text += &format!(
                "## {}\n\n```text\n{}\n\n{bits}```\n\n",
                label(instruction),
                instruction.syntax
            );
            text += &format!("{}\n", facts_as_markdown(&facts(instruction)));
        }
    }
    text += &format!(
        "# Overlaps with standard instructions\n\n{}\n",
        facts_as_markdown(&overlaps(shown))
    );
    text += &format!("# Free space in the custom opcodes\n\n{FREE_SPACE}\n\n");
    let heading = free_heading(&shown.free);
    let rule = vec!["---".to_owned(); heading.len()];
    let rows = [heading, rule].into_iter().chain(free_rows(&shown.free));
    text.extend(rows.map(|row| format!("| {} |\n", row.join(" | "))));
    text
}
