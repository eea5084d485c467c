use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TypeState {
    Reused,
    Completed,
    Aliased {
        to: String,
    },
    Generated,
    /// The tree defines an inferred name as something other than an operand.
    Defined,
}
