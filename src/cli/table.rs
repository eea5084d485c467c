//! Lines up columns.

use anstream::adapter::strip_str;

use super::output::{DIM, paint};

fn width(cell: &str) -> usize {
    strip_str(cell).map(|part| part.chars().count()).sum()
}

/// Nothing if there are no rows. Cells may be coloured; columns that are empty are left out.
pub fn table(heading: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut rows: Vec<_> = rows.into_iter().collect();
    let widest = |rows: &[Vec<String>], i| {
        rows.iter().filter_map(|row| row.get(i)).map(|cell: &String| width(cell)).max()
    };
    let filled: Vec<_> = (0..heading.len()).filter(|&i| widest(&rows, i) > Some(0)).collect();
    if filled.is_empty() {
        return String::new();
    }
    rows.insert(0, heading.iter().map(|title| paint(DIM, title)).collect());
    let columns: Vec<_> = filled.into_iter().map(|i| (i, widest(&rows, i).unwrap_or(0))).collect();
    let line = |row: &Vec<String>| {
        let cells = columns.iter().filter_map(|&(i, wide)| Some((row.get(i)?, wide)));
        let line: String = cells
            .map(|(cell, wide)| format!("  {cell}{}", " ".repeat(wide - width(cell))))
            .collect();
        format!("{}\n", line.trim_end())
    };
    rows.iter().map(line).collect()
}

/// Words in lines of at most 100 columns.
pub fn wrapped(words: &[String]) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut().filter(|line| line.len() + word.len() < 100) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(format!("  {word}")),
        }
    }
    lines.iter().map(|line| format!("{line}\n")).collect()
}
