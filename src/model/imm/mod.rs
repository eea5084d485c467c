//! Immediate types: a name, and the meaning that we give it.

mod layout;
mod meaning;
mod name;
mod shape;

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use self::shape::Unfit;
pub use self::{
    layout::{Layout, Run},
    meaning::{Encoding, Meaning, Range, Values},
    name::{PREFIX, is_reserved, looks_like_type},
    shape::{Kind, MAX_BITS, Shape},
};
use crate::error::Problem;

/// A requested operand type. Ordered as commits are: by sign, width and name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub struct ImmType {
    name: String,
    shape: Option<Shape>,
}

impl ImmType {
    /// An operand that the tree has to define, because we know nothing but its name.
    pub fn of_tree(name: &str) -> Result<Self, Problem> {
        let is_word =
            name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_word || !name.contains(|c: char| c.is_ascii_alphabetic()) {
            let message = format!("operand `{}` is not a valid TableGen name", name.escape_debug());
            return Err(Problem::new(message).hint("use up to 64 letters, digits and `_`"));
        }
        Ok(Self { name: name.to_owned(), shape: None })
    }

    /// A type with an explicit range and encoding. Its width is that of the `label`, or else the
    /// smallest that fits its values.
    pub fn custom(
        name: &str,
        values: Values,
        encoding: Encoding,
        label: Option<Layout>,
    ) -> Result<Self, Problem> {
        let ty = Self::of_tree(name)?;
        let refuse =
            |Unfit(cause, hint)| Problem::new(format!("operand `{name}` {cause}")).hint(hint);
        if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
            return Err(refuse(Unfit(
                "is not a valid TableGen name".into(),
                "start it with a letter",
            )));
        }
        let shape = Shape::stated(values, encoding, label).map_err(refuse)?;
        match name::parse(name) {
            Ok(named) if named != shape && is_reserved(name) => {
                let cause =
                    format!("does not match its name, which stands for {}", named.meaning());
                Err(refuse(Unfit(
                    cause,
                    "give it a name that is not of the form `uimmN` or `simmN`",
                )))
            }
            _ => Ok(Self { shape: Some(shape), ..ty }),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// `None` if only the tree can define it.
    pub fn shape(&self) -> Option<Shape> {
        self.shape
    }

    /// Whether the name follows the `uimmN`/`simmN` grammar, and so fully defines the type.
    pub fn is_in_grammar(&self) -> bool {
        self.shape.is_some() && name::parse(&self.name).ok() == self.shape
    }
}

impl FromStr for ImmType {
    type Err = Problem;

    fn from_str(name: &str) -> Result<Self, Problem> {
        name::parse(name).map(|shape| Self { name: name.to_owned(), shape: Some(shape) })
    }
}

impl Ord for ImmType {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        let key = |ty: &'_ Self| ty.shape.map(|shape| (shape.signed, shape.bits));
        (key(self), &self.name, self.shape).cmp(&(key(other), &other.name, other.shape))
    }
}

impl PartialOrd for ImmType {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for ImmType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Named(String),
    Custom {
        name: String,
        values: Values,
        encoding: Encoding,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        label: Option<Layout>,
    },
    OfTree {
        of_tree: String,
    },
}

impl From<ImmType> for Stored {
    fn from(ty: ImmType) -> Self {
        match ty.shape {
            _ if ty.is_in_grammar() => Self::Named(ty.name),
            Some(shape @ Shape { range, encoding, .. }) => {
                Self::Custom { name: ty.name, values: range.rv64, encoding, label: shape.label() }
            }
            None => Self::OfTree { of_tree: ty.name },
        }
    }
}

impl TryFrom<Stored> for ImmType {
    type Error = Problem;

    fn try_from(stored: Stored) -> Result<Self, Problem> {
        match stored {
            Stored::Named(name) => name.parse(),
            Stored::Custom { name, values, encoding, label } => {
                Self::custom(&name, values, encoding, label)
            }
            Stored::OfTree { of_tree } => Self::of_tree(&of_tree),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ty(name: &str) -> ImmType {
        name.parse().unwrap()
    }

    #[test]
    fn names_determine_their_values() {
        let cases = [
            ("uimm12", "[0, 4095]"),
            ("simm1", "[-1, 0]"),
            ("seal5_simm7", "[-64, 63]"),
            ("uimm32", "[0, 4294967295]"),
            ("seal5_tsimm7_lsb00", "[-64, 60] step 4"),
            ("uimm64nonzero", "[1, 18446744073709551615]"),
            ("simm64", "[-9223372036854775808, 9223372036854775807]"),
            ("uimm11_lsb00", "[0, 2044] step 4"),
            ("uimm14lsb00", "[0, 16380] step 4"),
            ("uimm9nonzero", "[1, 511]"),
            ("simm7_lsb00nonzero", "[-64, 60] step 4 except 0"),
            ("uimm5gt3", "[4, 31]"),
            ("uimm5ge6_plus1", "[6, 32]"),
            ("simm5_plus1_nonzero", "[-15, 16] except 0"),
            ("uimm6_lsb00gt5", "[8, 60] step 4"),
            ("uimmlog2xlennonzero", "[1, 31] on RV32, [1, 63] on RV64"),
            ("uimmlog2xlenhalf", "[0, 15] on RV32, [0, 31] on RV64"),
        ];
        for (name, range) in cases {
            assert_eq!(ty(name).shape().unwrap().range.to_string(), range, "{name}");
        }
    }

    #[test]
    fn invalid_names_are_refused_with_their_cause() {
        let cases = [
            ("uimm0", "width"),
            ("uimm65", "width"),
            ("uimm63_plus1", "does not fit"),
            ("tseal5_uimm5", "neither"),
            ("uimm12,simm7", "with spaces"),
            ("fixes/x.patch", "--from"),
            ("uimm05", "width"),
            ("imm5", "`uimm5` or `simm5`"),
            ("UIMM5", "write `uimm5`"),
            ("uimm4_lsb0000", "no bits to encode"),
            ("uimm4gt15", "range is empty"),
            ("uimm4gt1ge2", "repeats"),
            ("uimm5_lsb0_plus1", "cannot be combined"),
            ("simm12_lo", "unknown suffix"),
            ("uimm5_", "unknown suffix"),
        ];
        for (name, cause) in cases {
            let problem = name.parse::<ImmType>().unwrap_err().to_string();
            assert!(problem.contains(cause), "{problem}");
        }
    }

    #[test]
    fn types_sort_by_sign_then_width_then_name() {
        let mut types = ["simm3", "uimm12", "uimm5", "seal5_uimm5"].map(ty);
        types.sort();
        assert_eq!(types.map(|t| t.name), ["seal5_uimm5", "uimm5", "uimm12", "simm3"]);
    }

    #[test]
    fn a_custom_type_gets_the_least_width_or_that_of_its_label() {
        let (values, shifted) =
            (Values::new(-40, 100, 4, false).unwrap(), Encoding::ShiftedRight(2));
        let bits = |encoding, label: &str| {
            let custom = ImmType::custom("offset", values, encoding, label.parse().ok());
            custom.map(|ty| ty.shape.unwrap().bits).map_err(|problem| problem.message)
        };
        assert_eq!((bits(shifted, ""), bits(shifted, "31:20")), (Ok(8), Ok(14)));
        assert!(bits(Encoding::Whole, "25:20").unwrap_err().contains("needs 8 bits"));
        assert!(bits(shifted, "47:16").unwrap_err().contains("2 GiB"));
        assert!(ImmType::custom("uimm5", values, Encoding::Whole, None).is_err());
        assert!(ImmType::custom("x; def y", values, Encoding::Whole, None).is_err());
    }

    #[test]
    fn every_kind_of_type_survives_storage() {
        let values = Values::new(0, 100, 1, false).unwrap();
        let table =
            |name, label: &str| ImmType::custom(name, values, Encoding::Whole, label.parse().ok());
        // The first release let a table have the last two names.
        let tables = [table("end", "31,25:20"), table("tuimm7", ""), table("uimm40", "")];
        let others = [ImmType::of_tree("uimm20_lui"), "tuimm64".parse()];
        for ty in tables.into_iter().chain(others).map(Result::unwrap) {
            let stored = serde_json::to_string(&ty).unwrap();
            assert_eq!(serde_json::from_str::<ImmType>(&stored).unwrap(), ty);
        }
    }
}
