//! Makes the patch of an extension from its CoreDSL and TableGen files.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use bstr::ByteSlice;

use super::{
    Files, ListedPatch, Options,
    instructions::{instructions, name_from_set},
};
use crate::{
    error::{Place, Problem, Result},
    llvm::{
        paths::BACKEND,
        tablegen::{check_encoding, names_in_patterns},
    },
    model::{
        Addition, Header, Patch, Placement,
        extension::{Choice, CoreDslSource, Extension, ExtensionName, Instruction, is_in_word},
    },
    tree::File,
};

const MAX_DESCRIPTION: usize = 200;

/// An `[[extension]]` table, or what `--extension` stands for.
#[derive(Clone)]
pub struct ExtensionSource {
    pub name: String,
    /// Of the name.
    pub place: Place,
    pub from: Option<PathBuf>,
    pub sets: Vec<String>,
    pub prefix: String,
    pub skip: Vec<String>,
    pub xlen: Option<u8>,
    pub patterns: Choice,
    pub builtins: Choice,
    pub implies: Vec<String>,
    pub tablegen: Vec<PathBuf>,
    pub version: Option<String>,
    pub description: Option<String>,
    /// The series' version of it, which has the files and the keys that are not given here.
    pub applied: Option<Patch>,
}

/// A file on the command line, with `--as` and `--prefix`.
#[derive(Clone, Copy)]
pub struct Argument<'a> {
    pub path: &'a Path,
    pub name: Option<&'a ExtensionName>,
    pub prefix: Option<&'a str>,
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

impl ExtensionSource {
    /// An extension of one CoreDSL or TableGen file, named after its stem.
    pub fn of_file(path: &Path) -> Self {
        let is_tablegen = has_extension(path, "td");
        Self {
            name: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            place: Place::file(path.display()),
            from: (!is_tablegen).then(|| path.to_owned()),
            sets: Vec::new(),
            prefix: String::new(),
            skip: Vec::new(),
            xlen: None,
            patterns: Choice::all(),
            builtins: Choice::default(),
            implies: Vec::new(),
            tablegen: Vec::from_iter(is_tablegen.then(|| path.to_owned())),
            version: None,
            description: None,
            applied: None,
        }
    }

    /// Saves the time of finding its patterns.
    pub fn for_assembler_only(self) -> Self {
        Self { patterns: Choice::default(), ..self }
    }

    /// What a file on the command line stands for. The extensions that the series has from this
    /// file, or under its name, keep the options that are not given again. `known` says how they
    /// were read.
    pub fn of_argument(
        files: &dyn Files,
        Argument { path, name, prefix }: Argument,
        options: &Options,
        known: &[CoreDslSource],
        warnings: &mut Vec<Problem>,
    ) -> Result<Vec<Self>> {
        let mut new = Self::of_file(path);
        let made_name = match name {
            None if new.from.is_some() && new.name.parse::<ExtensionName>().is_err() => {
                Some(name_from_set(files, path, &options.sets))
            }
            _ => None,
        };
        if let Some(name) = name.or(made_name.as_ref()) {
            new.name = name.to_string();
        }
        let is_this_file = |it: &CoreDslSource| {
            it.path.canonicalize().ok() == path.canonicalize().ok()
                && (options.sets.is_empty() || it.sets == options.sets)
        };
        let mut all = Vec::new();
        for patch in &options.applied.patches {
            let Some(extension) = patch.extension() else { continue };
            let source = known.iter().find(|it| it.extension == extension.name);
            let has_name = extension.name.to_string().eq_ignore_ascii_case(&new.name);
            if has_name || name.is_none() && source.is_some_and(is_this_file) {
                all.push(new.clone().with_options_of(patch, extension, source));
            } else if prefix.is_none() && source.is_some_and(is_this_file) {
                let problem =
                    Problem::new(format!("the series has this file as {} already", extension.name));
                let hint = format!(
                    "to rename it, first run `seal5-patch revert {}`; to have it twice, give a \
                     --prefix",
                    patch.name
                );
                return Err(problem.at(new.place).hint(hint).refused());
            }
        }
        if all.is_empty() {
            if let Some(name) = made_name {
                let message = format!(
                    "the extension is named {name}, since the file's name is no valid name for one"
                );
                warnings.push(
                    Problem::new(message)
                        .at(new.place.clone())
                        .hint("to choose another, pass `--as NAME`"),
                );
            }
            all.push(new);
        }
        for source in &mut all {
            if let Some(name) = name {
                source.name = name.to_string();
            }
            if let Some(prefix) = prefix {
                source.prefix = prefix.to_owned();
            }
            if !options.sets.is_empty() {
                source.sets = options.sets.clone();
            }
        }
        Ok(all)
    }

    /// `patch` is the series' version of it, which was read from `source`.
    fn with_options_of(
        mut self,
        patch: &Patch,
        extension: &Extension,
        source: Option<&CoreDslSource>,
    ) -> Self {
        match source {
            _ if self.from.is_none() => {}
            Some(source) => {
                let CoreDslSource { sets, prefix, skip, xlen, patterns, builtins, .. } =
                    source.clone();
                self = Self { sets, prefix, skip, xlen, patterns, builtins, ..self };
            }
            None => {
                self.prefix = extension.prefix.clone();
                self.patterns = extension.chosen_patterns();
                self.builtins = extension.chosen_builtins();
            }
        }
        let needed: Vec<_> =
            extension.instructions.iter().flat_map(Instruction::needed_extensions).collect();
        let implies = extension.implies.iter().filter(|it| !needed.contains(&it.as_str()));
        Self {
            name: extension.name.to_string(),
            implies: implies.cloned().collect(),
            version: Some(format!("{}.{}", extension.version.0, extension.version.1)),
            description: Some(extension.description.clone()),
            applied: Some(patch.clone()),
            ..self
        }
    }

    /// Returns as much as can be read, and adds every fault to `problems`.
    pub(super) fn read(
        &self,
        files: &dyn Files,
        problems: &mut Vec<Problem>,
        warnings: &mut Vec<Problem>,
    ) -> ListedPatch {
        let mut refuse = |message: String, hint: &str| {
            problems.push(Problem::new(message).at(self.place.clone()).hint(hint))
        };
        let name = self.name.parse().unwrap_or_else(|cause| {
            let nearest = ExtensionName::nearest(&self.name);
            match self.place.line {
                Some(_) => refuse(cause, &format!("write `name = \"{nearest}\"`")),
                None => refuse(
                    cause,
                    &format!("rename the file, or name the extension with `--as {nearest}`"),
                ),
            }
            nearest
        });
        let number = |text: &str| text.parse().ok().filter(|_| !text.starts_with('+'));
        let version = self.version.as_deref().unwrap_or("1.0");
        let version = version
            .split_once('.')
            .and_then(|(major, minor)| number(major).zip(number(minor)))
            .unwrap_or_else(|| {
                refuse(
                    format!("{version:?} is not a valid extension version"),
                    "write it like \"1.0\"",
                );
                (1, 0)
            });
        let description =
            self.description.clone().unwrap_or_else(|| format!("{name} instructions"));
        // TableGen copies it into C++ strings as it is.
        if description.len() > MAX_DESCRIPTION
            || description.contains(|c: char| c.is_control() || "\"\\".contains(c))
        {
            let hint =
                format!("write one line of up to {MAX_DESCRIPTION} bytes, without `\"` and `\\`");
            refuse(
                "the `description` is too long, or has characters that are not allowed".into(),
                &hint,
            );
        }
        let has_choices = !(self.sets.is_empty() && self.skip.is_empty() && self.prefix.is_empty());
        if self.from.is_none()
            && (has_choices || self.xlen.is_some() || self.builtins != Choice::default())
        {
            refuse(
                "`sets`, `prefix`, `skip`, `xlen` and `builtins` need a CoreDSL file".into(),
                "name a CoreDSL file in `from`, or remove these keys",
            );
        }
        let mut prefix = self.prefix.as_str();
        if !prefix.chars().all(is_in_word) || prefix.starts_with(|c: char| !c.is_ascii_alphabetic())
        {
            prefix = "x.";
            refuse(
                format!("{:?} is not a valid mnemonic prefix", self.prefix),
                "write the prefix like \"ac.\"",
            );
        }

        let coredsl = self.from.clone().map(|path| CoreDslSource {
            extension: name.clone(),
            path,
            sets: self.sets.clone(),
            prefix: prefix.to_owned(),
            skip: self.skip.clone(),
            xlen: self.xlen,
            patterns: self.patterns.clone(),
            builtins: self.builtins.clone(),
        });
        let read = |source| instructions(files, source, problems, warnings);
        let applied = self.applied.as_ref().and_then(Patch::extension);
        let (instructions, prefix) = match (coredsl.as_ref().map(read), applied) {
            (None, Some(applied)) => (applied.instructions.clone(), applied.prefix.as_str()),
            (instructions, _) => (instructions.unwrap_or_default(), prefix),
        };
        let mut additions = Vec::<Addition>::new();
        for path in &self.tablegen {
            match addition(files, &name, path) {
                Ok(new)
                    if additions
                        .iter()
                        .any(|it| it.path.as_str().eq_ignore_ascii_case(new.path.as_str())) =>
                {
                    let problem = Problem::new(format!(
                        "two TableGen files are named `{}`",
                        new.path.file_name()
                    ));
                    problems.push(problem.at(self.place.clone()).hint("rename one of them"));
                }
                Ok(new) => additions.push(new),
                Err(more) => problems.extend(more),
            }
        }
        let mut patch = self.applied.clone().unwrap_or_else(|| {
            let message = Some(format!("[RISCV] Add the {name} extension"));
            Patch { header: Header { message, ..Header::default() }, ..Patch::new(name.patch()) }
        });
        let kept = patch.placements.drain(..).filter_map(|placement| match placement {
            Placement::Add(old) => {
                let new = additions.extract_if(.., |new| new.path == old.path).next();
                Some(new.unwrap_or(old))
            }
            _ => None,
        });
        let additions = [kept.collect(), additions].concat();
        let compresses = instructions.iter().any(|it| it.compresses.is_some())
            || additions.iter().any(|it| it.file.data.contains_str("CompressPat"));
        let selected: BTreeSet<_> =
            additions.iter().flat_map(|it| names_in_patterns(&it.file.data)).collect();
        let includes = additions.iter().map(|it| it.path.clone()).collect();
        patch.placements.extend(additions.into_iter().map(Placement::Add));
        let needed = instructions.iter().flat_map(Instruction::needed_extensions);
        let implies = needed.map(str::to_owned).chain(self.implies.clone()).collect();
        let mut extension = Extension {
            name,
            version,
            description,
            instructions,
            includes,
            compresses,
            hand_written: BTreeSet::new(),
            implies,
            prefix: prefix.to_owned(),
        };
        let names = extension.instructions.iter().map(|it| it.name.clone());
        extension.hand_written =
            names.filter(|name| selected.contains(&extension.record(name))).collect();
        patch.placements.push(Placement::Extension(Arc::new(extension)));
        ListedPatch {
            patch,
            place: self.place.clone(),
            origin: None,
            long_name: None,
            added: self.tablegen.clone(),
            coredsl,
        }
    }
}

/// The user's file goes into a folder of the extension's own.
fn addition(
    files: &dyn Files,
    extension: &ExtensionName,
    path: &Path,
) -> Result<Addition, Vec<Problem>> {
    check_encoding(&path.display(), &files.read(path).map_err(|error| error.problems)?)
        .map_err(|it| vec![it])?;
    // For TableGen, a lone CR ends a line too.
    let text = files.text(path).map_err(|error| error.problems)?.replace('\r', "\n");
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let is_plain = has_extension(path, "td")
        && stem.chars().all(|c| c.is_ascii_alphanumeric() || "_-+.".contains(c));
    match format!("{BACKEND}/{extension}/{stem}.td")
        .parse()
        .ok()
        .filter(|_| is_plain && !stem.starts_with('.'))
    {
        Some(path) => Ok(Addition { path, file: File::regular(text), replace: false }),
        None => {
            let problem = Problem::new("this file name cannot be used in a TableGen `include`")
                .at(Place::file(path.display()));
            Err(vec![problem.hint("use letters, digits and `_-+.`, and end it in `.td`")])
        }
    }
}
