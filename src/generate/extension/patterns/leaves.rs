//! The `ImmLeaf`s and fragments that an extension's patterns need, each defined once.

use crate::{
    generate::{tablegen::Statement, template::TemplateVars},
    model::extension::ExtensionName,
    selection::Leaf,
};

pub struct Leaves {
    extension: String,
    /// With whether it matches an `ImmArg`.
    leaves: Vec<(Leaf, bool)>,
    has_indexed: bool,
}

/// As C++ takes it for an `int64_t`.
pub fn literal(value: i128) -> String {
    match value {
        _ if value == i64::MIN.into() => "INT64_MIN".into(),
        _ if i32::try_from(value).is_ok() => value.to_string(),
        _ => format!("INT64_C({value})"),
    }
}

impl Leaves {
    pub fn new(extension: &ExtensionName) -> Self {
        Self { extension: extension.lower(), leaves: Vec::new(), has_indexed: false }
    }

    pub fn name(&mut self, leaf: Leaf, is_argument: bool) -> String {
        let at = self
            .leaves
            .iter()
            .position(|it| *it == (leaf, is_argument))
            .unwrap_or(self.leaves.len());
        if at == self.leaves.len() {
            self.leaves.push((leaf, is_argument));
        }
        format!("{}_constant{at}", self.extension)
    }

    /// The sum of two registers, as an address.
    pub fn indexed(&mut self) -> String {
        self.has_indexed = true;
        format!("{}_indexed", self.extension)
    }

    pub fn definitions(&self) -> Vec<Statement> {
        let mut vars = TemplateVars::default();
        vars.set("name", &self.extension);
        let indexed = self
            .has_indexed
            .then(|| vars.substitute(include_str!("../../../../patches/extension/indexed.td")));
        let leaves = self.leaves.iter().enumerate().map(|(at, (leaf, is_argument))| {
            let mut vars = variables(leaf);
            vars.set("leaf", format!("{}_constant{at}", self.extension));
            vars.set("Leaf", if *is_argument { "TImmLeaf" } else { "ImmLeaf" });
            vars.fill(include_str!("../../../../patches/extension/leaf.td"), 0)
        });
        indexed.into_iter().chain(leaves).map(Statement::Text).collect()
    }
}

fn variables(leaf: &Leaf) -> TemplateVars {
    let (Leaf { values, scale, offset, .. }, (least, greatest)) = (*leaf, leaf.bounds());
    let moved = match offset {
        0 => "Imm".to_owned(),
        ..0 => format!("(Imm + {})", literal(-offset)),
        _ => format!("(Imm - {})", literal(offset)),
    };
    let mut tests =
        vec![format!("Imm >= {}", literal(least)), format!("Imm <= {}", literal(greatest))];
    if scale.abs() * values.step > 1 {
        tests.push(format!("{moved} % {} == 0", literal(scale.abs() * values.step)));
    }
    if values.nonzero {
        tests.push(format!("Imm != {}", literal(offset)));
    }
    let mut vars = TemplateVars::default();
    vars.set("condition", tests.join(" && "));
    vars.set("value", if scale == 1 { moved } else { format!("{moved} / {}", literal(scale)) });
    vars.flag("transforms", (scale, offset) != (1, 0)).flag("avoidsSimm12", leaf.avoids_simm12);
    vars.flag("wraps", least >= 0 && greatest > i32::MAX.into());
    vars
}
