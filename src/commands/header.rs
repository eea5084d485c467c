//! `header`: the C functions for some extensions.

use crate::{error::Problem, generate, model::extension::Extension};

pub struct Headers {
    pub text: String,
    pub functions: Vec<Function>,
    pub warnings: Vec<Problem>,
}

#[derive(serde::Serialize)]
pub struct Function {
    pub extension: String,
    pub instruction: String,
    pub function: Option<String>,
    /// Why there is none.
    pub reason: Option<String>,
}

pub fn run(extensions: &[Extension]) -> Headers {
    let (mut functions, mut warnings) = (Vec::new(), Vec::new());
    for extension in extensions {
        for (instruction, signature) in extension.instructions.iter().zip(extension.signatures()) {
            functions.push(Function {
                extension: extension.name.to_string(),
                instruction: instruction.name.clone(),
                function: signature
                    .is_ok()
                    .then(|| generate::function_name(extension, instruction)),
                reason: signature.err().map(str::to_owned),
            });
        }
    }
    if functions.iter().all(|it| it.function.is_none()) {
        warnings.push(
            Problem::new("C can call none of the instructions")
                .hint("the header says why for each"),
        );
    }
    let text = Vec::from_iter(extensions.iter().map(generate::header)).join("\n");
    Headers { text, functions, warnings }
}
