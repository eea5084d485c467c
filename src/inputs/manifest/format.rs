//! The manifest's keys. Their comments become the descriptions in the JSON Schema.

use std::{borrow::Cow, ops::Deref};

use schemars::{
    JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings, json_schema,
    transform::RecursiveTransform,
};
use serde::Deserialize;
use toml::Spanned;

use crate::model::extension::Choice;

/// A series of operands and patches for seal5-patch. Paths of sources are relative to this file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// The series' name in tags and trailers; "default" if absent.
    pub name: Option<At<String>>,
    /// The revision of LLVM that the series was written against, such as "llvmorg-19.1.7". On any other, it is merged from there.
    #[schemars(length(min = 1))]
    pub base: Option<String>,
    /// Immediate types by name, such as "uimm12" or "simm7_lsb00nonzero".
    #[serde(default)]
    pub operands: Vec<At<String>>,
    /// CoreDSL, TableGen, Seal5 settings, quilt series, folders of patches and patch files.
    #[serde(default)]
    pub from: Vec<At<String>>,
    /// Custom immediate types, for ranges that a name like "uimm12" cannot express.
    #[serde(default)]
    pub operand: Vec<At<Operand>>,
    /// ISA extensions, one commit each. They come before the patches.
    #[serde(default)]
    pub extension: Vec<At<Extension>>,
    /// One commit each.
    #[serde(default)]
    pub patch: Vec<At<Patch>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Extension {
    /// Such as "XAcme", which gives -mattr=+xacme.
    pub name: At<String>,
    /// The CoreDSL file whose instructions are generated.
    pub from: Option<String>,
    /// The sets to take from it; all of its own if absent.
    #[serde(default)]
    pub sets: Vec<String>,
    /// Goes before every generated mnemonic.
    #[serde(default)]
    pub prefix: String,
    /// Instructions to leave out, by their names in the CoreDSL.
    #[serde(default)]
    pub skip: Vec<String>,
    /// The only XLEN that has its instructions.
    #[schemars(extend("enum" = [32, 64]))]
    pub xlen: Option<u8>,
    /// Whether its instructions get selection patterns, or the names of those that do; true if absent.
    #[schemars(schema_with = "flag_or_names")]
    #[serde(default = "Choice::all")]
    pub patterns: Choice,
    /// Whether they get intrinsics and builtins, or the names of those that do, or a table of their builtins' names, or the path of Seal5's settings that name them.
    #[schemars(schema_with = "flag_names_or_table")]
    #[serde(default)]
    pub builtins: Choice,
    /// Extensions that it turns on, such as "m", besides those that its instructions need.
    #[serde(default)]
    pub implies: Vec<String>,
    /// Files with your own defs and patterns, included after the generated ones.
    #[serde(default)]
    pub tablegen: Vec<String>,
    /// The extension's version; "1.0" if absent.
    pub version: Option<String>,
    /// A few words for -mattr=help and for the assembler's errors.
    pub description: Option<String>,
    /// The LLVM versions that get the extension, such as ">=21".
    pub llvm: Option<At<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Operand {
    /// The name of the TableGen def.
    pub name: String,
    /// The minimum value.
    pub min: i64,
    /// The maximum value.
    pub max: i64,
    /// Values are multiples of this power of two; 1 if absent.
    #[schemars(range(min = 1))]
    pub step: Option<i64>,
    /// Whether zero is excluded.
    #[serde(default)]
    pub nonzero: bool,
    /// What the instruction's field receives: the value (if absent), value / step, or value - 1.
    pub encoding: Option<Encoding>,
    /// Makes it take labels. These are the instruction bits that hold the field, from its top bit down, such as "31,7,30:25,11:8".
    pub label: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Encoding {
    Whole,
    Shifted,
    MinusOne,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Patch {
    /// The patch's name in tags and commands; if absent, taken from `file` or `builtin`. Patches for different `llvm` ranges may share one.
    pub name: Option<At<String>>,
    /// A diff, or output of git format-patch.
    pub file: Option<At<String>>,
    /// The folder that the paths in `file` start in, such as "llvm"; the root if absent.
    pub directory: Option<At<String>>,
    /// Files to add.
    #[serde(default)]
    pub add: Vec<Add>,
    /// Text to insert at named constructs.
    #[serde(default)]
    pub insert: Vec<Insert>,
    /// A patch that comes with seal5-patch.
    pub builtin: Option<Builtin>,
    /// The LLVM versions that get the patch, such as ">=19, <22".
    pub llvm: Option<At<String>>,
    /// The revision of LLVM that `file` was written against; the manifest's `base` if absent.
    #[schemars(length(min = 1))]
    pub base: Option<String>,
    /// With false, the patch stays in the manifest and gets no commit.
    pub enabled: Option<bool>,
    /// Lower stages come first; 0 if absent.
    pub stage: Option<u8>,
    /// In a stage, higher priorities come first; 10 if absent.
    #[schemars(range(min = i32::MIN, max = i32::MAX))]
    pub priority: Option<i32>,
    /// The commit message, in place of the one in `file`.
    pub message: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Builtin {
    Seal5Markers,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Add {
    /// Where the file goes, from the root of the repository.
    pub path: At<String>,
    /// The file to copy.
    pub from: At<String>,
    /// The executable bit; if absent, that of `from`.
    pub executable: Option<bool>,
    /// Whether to overwrite a different file at `path`.
    #[serde(default)]
    pub replace: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Insert {
    /// The file, from the root of the repository, or files to try in order.
    pub path: At<Choices>,
    /// The construct, such as "end", or constructs to try in order.
    pub at: At<Choices>,
    /// The lines to insert.
    #[schemars(length(min = 1))]
    pub text: String,
    /// The LLVM versions that get this insertion.
    pub llvm: Option<At<String>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Choices {
    One(String),
    Several(Vec<String>),
}

impl Choices {
    pub fn all(&self) -> &[String] {
        match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::Several(several) => several,
        }
    }
}

impl JsonSchema for Choices {
    fn schema_name() -> Cow<'static, str> {
        "Choices".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "array"], "items": {"type": "string"}, "minItems": 1})
    }
}

fn flag_or_names(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": ["boolean", "array"], "items": {"type": "string"}})
}

fn flag_names_or_table(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": ["boolean", "array", "object", "string"], "items": {"type": "string"}, "additionalProperties": {"type": "string"}})
}

/// A value with its position in the manifest.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct At<T>(Spanned<T>);

impl<T> At<T> {
    pub fn offset(&self) -> usize {
        self.0.span().start
    }
}

impl<T> Deref for At<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.get_ref()
    }
}

impl<T: JsonSchema> JsonSchema for At<T> {
    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::json_schema(generator)
    }
}

/// TOML has no null: an optional key is simply absent.
fn drop_null(schema: &mut Schema) {
    for key in ["type", "enum"] {
        if let Some(serde_json::Value::Array(choices)) = schema.get_mut(key) {
            choices.retain(|choice| !choice.is_null() && choice != "null");
        }
    }
}

pub fn schema() -> serde_json::Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let generator = settings.with_transform(RecursiveTransform(drop_null)).into_generator();
    generator.into_root_schema_for::<Manifest>().to_value()
}
