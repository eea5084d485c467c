//! A TableGen file as a model: the types that it uses, and the defs whose operands they are.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::Path,
};

use bstr::ByteSlice;

use super::{Instruction, Model, Need, Set};
use crate::{error::Place, llvm};

/// Its one set has the model's name. Adds what the file defines to `defined`.
pub fn model(path: &Path, name: String, text: &[u8], defined: &mut BTreeSet<String>) -> Model {
    let names = llvm::type_names(text);
    let need = |(ty, line)| Need { field: None, ty, place: Place::line(path.display(), line) };
    let needs = names.used.into_iter().map(need).collect();
    defined.extend(names.defined);
    Model { name, sets: Vec::new(), needs }
}
