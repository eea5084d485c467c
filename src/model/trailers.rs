//! The trailers that mark a commit as part of a series.
//!
//! gix's trailer parser reads only the last paragraph. After a squash, or an amendment that adds
//! text at the end, ours stand in the middle of the message.

use bstr::ByteSlice;

use super::{Name, Recipe, Version};

const KEYS: [&str; 3] = ["Seal5-Series:", "Seal5-Patch:", "Seal5-LLVM:"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trailers {
    pub series: Name,
    pub patch: Name,
    pub llvm: Version,
}

impl Trailers {
    /// Of several sets, as squashing leaves them, the first counts.
    pub fn of(message: &[u8]) -> Option<Self> {
        let [series, patch, llvm] = KEYS.map(|key| {
            let value = message.lines().find_map(|line| line.strip_prefix(key.as_bytes()))?;
            value.trim().to_str().ok()
        });
        Some(Self {
            series: series?.parse().ok()?,
            patch: patch?.parse().ok()?,
            llvm: llvm?.parse().ok()?,
        })
    }

    /// Whether the commit claims to be of this series, on this LLVM version.
    pub fn belong_to(&self, recipe: &Recipe) -> bool {
        self.series == recipe.name && self.llvm == recipe.llvm
    }

    pub fn is_same_series(&self, other: &Self) -> bool {
        self.series == other.series && self.llvm == other.llvm
    }

    /// `text` with these trailers, and with nothing else that could pass for them.
    pub fn append_to(&self, text: &str) -> String {
        let text = Some(without_trailers(text)).filter(|text| !text.is_empty());
        let text = text.unwrap_or_else(|| format!("Apply {}", self.patch));
        let is_trailer = |line: &str| {
            let key = line.split_once(": ").map(|(key, _)| key);
            key.is_some_and(|key| key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'))
        };
        let joins = text.rsplit_once("\n\n").is_some_and(|(_, last)| last.lines().all(is_trailer));
        let ([series, patch, llvm], gap) = (KEYS, if joins { "" } else { "\n" });
        format!(
            "{text}\n{gap}{series} {}\n{patch} {}\n{llvm} {}\n",
            self.series, self.patch, self.llvm
        )
    }
}

pub fn without_trailers(text: &str) -> String {
    let ours = |line: &str| {
        let line: String = line.split_whitespace().collect();
        KEYS.iter()
            .any(|key| line.get(..key.len()).is_some_and(|start| start.eq_ignore_ascii_case(key)))
    };
    let text = text.replace('\0', "");
    let lines: Vec<_> = text.lines().filter(|line| !ours(line)).map(str::trim_end).collect();
    lines.join("\n").trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trailers() -> Trailers {
        Trailers {
            series: Name::default(),
            patch: "fix".parse().unwrap(),
            llvm: "19.1.7".parse().unwrap(),
        }
    }

    const OURS: &str = "Seal5-Series: default\nSeal5-Patch: fix\nSeal5-LLVM: 19.1.7\n";

    #[test]
    fn a_message_cannot_bring_trailers_of_ours() {
        let text = "Fix\n\nseal5-patch : other\nSeal5-\0Series: other\n";
        assert_eq!(trailers().append_to(text), format!("Fix\n\n{OURS}"));
        assert_eq!(trailers().append_to("Seal5-Patch: x"), format!("Apply fix\n\n{OURS}"));
    }

    #[test]
    fn ours_join_the_users_trailers() {
        let text = "fix: it\n\nSigned-off-by: User <user@example.com>";
        assert_eq!(trailers().append_to(text), format!("{text}\n{OURS}"));
        assert_eq!(trailers().append_to("fix: it"), format!("fix: it\n\n{OURS}"));
    }
}
