//! Splits a generated file at its top-level `#if` blocks. A source file then reads and depends on
//! only the blocks that it enables: a few hundred kilobytes instead of thirty megabytes.

use memchr::{memchr, memmem};

/// Smaller blocks are not worth a file.
const MIN_BYTES: usize = 256;

/// Returns the files that together replace `text`; the last is `name` itself.
pub fn split(name: &str, text: &[u8]) -> Vec<(String, Vec<u8>)> {
    let (mut files, mut outline) = (Vec::new(), Vec::new());
    let mut depth = 0usize;
    let mut copied = 0;
    let mut body = 0;
    for start in memmem::find_iter(text, b"\n#").map(|at| at + 1) {
        let directive = &text[start..];
        let ends_body = [&b"#endif"[..], b"#el"].iter().any(|word| directive.starts_with(word));
        if depth == 1 && ends_body && start.saturating_sub(body) >= MIN_BYTES {
            let part = format!("{name}.{}.part", files.len());
            outline.extend_from_slice(&text[copied..body]);
            outline.extend_from_slice(format!("#include \"{part}\"\n").as_bytes());
            files.push((part, text[body..start].to_vec()));
            copied = start;
        }
        if directive.starts_with(b"#if") {
            depth += 1;
        } else if directive.starts_with(b"#endif") {
            depth = depth.saturating_sub(1);
            continue;
        } else if !ends_body {
            continue;
        }
        if depth == 1 {
            body = end_of_directive(text, start);
        }
    }
    outline.extend_from_slice(&text[copied..]);
    files.push((name.to_owned(), outline));
    files
}

fn end_of_directive(text: &[u8], mut at: usize) -> usize {
    while let Some(length) = memchr(b'\n', &text[at..]) {
        at += length + 1;
        if !text[..at].ends_with(b"\\\n") {
            return at;
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(text: &str) -> Vec<(String, String)> {
        let files = split("T.inc", text.as_bytes()).into_iter();
        files.map(|(name, bytes)| (name, String::from_utf8(bytes).unwrap())).collect()
    }

    #[test]
    fn each_large_block_moves_to_a_file_of_its_own() {
        let rows = "1, 2, 3,\n".repeat(50);
        let nested = format!("#undef A\n#ifdef X\n{rows}#else\n#endif\n");
        let text =
            format!("//\n#ifdef A\n{nested}#endif\n#if B ||\\\n  C\n{rows}#else\nx\n#endif\n");
        let outline = "//\n#ifdef A\n#include \"T.inc.0.part\"\n#endif\n\
                       #if B ||\\\n  C\n#include \"T.inc.1.part\"\n#else\nx\n#endif\n";
        let texts: Vec<_> = parts(&text).into_iter().map(|(_, text)| text).collect();
        assert_eq!(texts, [nested.as_str(), &rows, outline]);
    }

    #[test]
    fn the_parts_of_any_text_join_up_to_that_text() {
        let long = format!("{}\n", "x".repeat(MIN_BYTES));
        let lines = ["#if A\n", "#if A \\\n", "#else\n", "#endif\n", "#undef A\n", "y", &long];
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..2000 {
            let text: String = (0..12).map(|_| random.choice(lines).unwrap()).collect();
            let mut files = parts(&text);
            let mut joined = files.pop().unwrap().1;
            for (name, part) in files {
                joined = joined.replace(&format!("#include \"{name}\"\n"), &part);
            }
            assert_eq!(joined, text);
        }
    }
}
