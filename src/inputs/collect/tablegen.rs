//! Reads a TableGen file as a model: the types that it uses, and the defs that use them.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::Path,
};

use bstr::ByteSlice;

use super::{Instruction, Model, Need, Set};
use crate::{
    error::Place,
    llvm::{
        self,
        lex::{Language, Lexer},
    },
};

/// Returns a model with one set of the same name. Adds the file's definitions to `defined`.
pub fn model(path: &Path, name: String, text: &[u8], defined: &mut BTreeSet<String>) -> Model {
    let names = llvm::type_names(text);
    let types: HashMap<_, _> = names.used.keys().map(|ty| (ty.name().as_bytes(), ty)).collect();
    let tokens: Vec<_> = Lexer::new(text, Language::TableGen).collect();
    let words: Vec<_> = tokens.iter().map(|token| &text[token.span()]).collect();

    let mut defs = Vec::new();
    let mut in_def = false;
    let mut line = 1;
    let mut counted = 0;
    for (at, token) in tokens.iter().enumerate() {
        line += memchr::memchr_iter(b'\n', &text[counted..token.start]).count();
        counted = token.start;
        match words[at..] {
            [b"def" | b"defm", name, b":", ..] => {
                defs.push((name.to_str_lossy(), line, Vec::new(), HashSet::new()));
                in_def = true;
            }
            [b"def" | b"defm" | b"class" | b"multiclass", ..] => in_def = false,
            [ty, b":", b"$", field, ..] if in_def => {
                if let (Some(&ty), Some((.., fields, seen))) = (types.get(ty), defs.last_mut())
                    && seen.insert(field)
                {
                    let field = Some(field.to_str_lossy().into_owned());
                    fields.push(Need {
                        field,
                        ty: ty.clone(),
                        place: Place::line(path.display(), line),
                    });
                }
            }
            _ => {}
        }
    }
    let mut taken = HashSet::new();
    let defs = defs.into_iter().filter(|(_, _, fields, _)| !fields.is_empty());
    let instructions = defs.map(|(name, line, fields, _)| {
        // Two multiclasses may each have a def of this name.
        let name = if taken.insert(name.clone()) { name.into() } else { format!("{name}#{line}") };
        Instruction { name, fields }
    });
    let mut set =
        Set { name: name.clone(), instructions: instructions.collect(), needs: Vec::new() };
    let of_defs = set.needs();
    let others = names.used.into_iter().filter(|(ty, _)| !of_defs.contains_key(ty));
    let need = |(ty, line)| Need { field: None, ty, place: Place::line(path.display(), line) };
    set.needs = others.map(need).collect();
    defined.extend(names.defined);
    Model { name, sets: vec![set], needs: Vec::new() }
}
