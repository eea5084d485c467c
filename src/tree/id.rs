//! The id of a commit, tree or blob.

use std::{fmt, str::FromStr};

use gix_hash::ObjectId;
use serde::{Deserialize, Serialize};

use crate::error::{Context, Error};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Id(pub ObjectId);

impl Id {
    pub fn short(self) -> String {
        self.0.to_hex_with_len(12).to_string()
    }
}

impl FromStr for Id {
    type Err = Error;

    fn from_str(hex: &str) -> Result<Self, Error> {
        ObjectId::from_hex(hex.as_bytes()).map(Self).context(|| format!("read the id {hex:?}"))
    }
}

impl TryFrom<String> for Id {
    type Error = Error;

    fn try_from(hex: String) -> Result<Self, Error> {
        hex.parse()
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
