//! Reads `seal5-patch.toml` and the files that it names.

mod format;
#[cfg(test)]
mod tests;
mod validate;

use std::{
    fmt::Display,
    path::{Path, PathBuf},
    str::FromStr,
};

use bstr::ByteSlice;
use serde::Deserialize;
use toml::de::{DeTable, Deserializer};

use self::format::At;
use super::{
    ExtensionSource, Files, FromItem, Input, ListedPatch, Options, names, needed_types, patches,
};
use crate::{
    error::{Error, Kind, Place, Problem, Result},
    generate, llvm,
    model::{
        Addition, Insertion, Name, Patch, Placement,
        extension::{Choice, Instruction},
        imm::{Encoding, ImmType, Values},
    },
    tree::{File, Mode, RepoPath},
};

/// The contents of a manifest, entry by entry.
pub struct Manifest {
    /// The series' name, and all operands except those from Seal5's settings.
    pub own: Input,
    /// One for each item of `from`.
    pub sources: Vec<FromItem>,
    /// The patches of each `[[patch]]`.
    pub entries: Vec<Vec<ListedPatch>>,
    /// One for each `[[extension]]`.
    pub extensions: Vec<ListedPatch>,
}

impl Manifest {
    pub fn into_input(self) -> Result<Input> {
        let mut input = self.own;
        let listed =
            FromItem::Patches(self.entries.into_iter().flatten().chain(self.extensions).collect());
        let sources = self.sources.into_iter().chain([listed]);
        Error::gather(sources.map(|source| input.merge(source.into_input()?)))?;
        Ok(input)
    }
}

pub fn schema() -> String {
    format!("{:#}\n", format::schema())
}

/// Whether LLVM compiles the file or runs it as a test, so that CRLF and a BOM can be dropped.
fn is_llvm_source(path: &RepoPath) -> bool {
    let name = path.file_name().to_ascii_lowercase();
    let sources = ["td", "h", "hpp", "c", "cc", "cpp", "def", "inc", "cmake"];
    let tests = ["ll", "mir", "s", "test"];
    let in_tests = path.as_str().split('/').any(|folder| folder == "test");
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    sources.contains(&extension)
        || tests.contains(&extension)
        || name == "cmakelists.txt"
        || (in_tests && ["txt", "cfg"].contains(&extension) && !path.as_str().contains("/Inputs/"))
}

struct Reader<'a> {
    files: &'a dyn Files,
    path: &'a Path,
    line_ends: Vec<usize>,
    problems: Vec<Problem>,
    /// Validation removed no keys, so a key that is absent was really omitted.
    has_all_keys: bool,
}

impl Reader<'_> {
    fn place(&self, offset: usize) -> Place {
        Place::line(self.path.display(), self.line_ends.partition_point(|&end| end < offset) + 1)
    }

    fn report(&mut self, offset: usize, problem: Problem) {
        self.problems.push(problem.at(self.place(offset)));
    }

    fn keep<T>(&mut self, offset: usize, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.report(offset, problem)).ok()
    }

    fn parse<T: FromStr<Err: Display>>(&mut self, offset: usize, text: &str) -> Option<T> {
        self.keep(offset, text.parse().map_err(|cause: T::Err| Problem::new(cause.to_string())))
    }

    fn optional<T: FromStr<Err: Display>>(&mut self, text: &Option<At<String>>) -> Option<T> {
        text.as_ref().and_then(|text| self.parse(text.offset(), text))
    }

    fn choices<T: FromStr<Err: Display>>(&mut self, choices: &At<format::Choices>) -> Vec<T> {
        choices.all().iter().filter_map(|text| self.parse(choices.offset(), text)).collect()
    }

    fn resolve(&self, name: &str) -> PathBuf {
        self.path.parent().unwrap_or(self.path).join(name)
    }

    fn open<T>(&mut self, name: &At<String>, read: impl FnOnce(&Path) -> Result<T>) -> Option<T> {
        let path = self.resolve(name);
        let place = self.place(name.offset());
        read(&path).map_err(|e| self.problems.extend(patches::named_at(e, &place).problems)).ok()
    }

    fn operand(&mut self, operand: &At<format::Operand>) -> Option<ImmType> {
        let format::Operand { ref name, min, max, step, nonzero, encoding, ref label } = **operand;
        let step = step.unwrap_or(1);
        let encoding = match encoding {
            None | Some(format::Encoding::Whole) => Encoding::Whole,
            Some(format::Encoding::Shifted) => Encoding::ShiftedRight(step.ilog2() as u8),
            Some(format::Encoding::MinusOne) => Encoding::MinusOne,
        };
        let problem = |cause: &str, hint: &str| {
            Problem::new(format!("operand `{}` {cause}", name.escape_debug())).hint(hint)
        };
        let layout = label.as_deref().map(str::parse).transpose().map_err(|cause| {
            let hint = "list the instruction bits that hold the field, most significant first, \
                        as in \"31,7,30:25,11:8\"";
            problem(&format!("has an invalid `label`: {cause}"), hint)
        });
        let ty = Values::new(min.into(), max.into(), step.into(), nonzero)
            .ok_or_else(|| problem("has an empty range", "check `min`, `max` and `step`"))
            .and_then(|values| ImmType::custom(name, values, encoding, layout?));
        self.keep(operand.offset(), ty)
    }

    fn addition(&mut self, add: &format::Add) -> Option<(Addition, PathBuf)> {
        let files = self.files;
        let path = self.parse(add.path.offset(), &add.path);
        let (mut data, source) =
            self.open(&add.from, |path| Ok((files.read(path)?, path.into())))?;
        let (path, source): (_, PathBuf) = (path?, source);
        if is_llvm_source(&path) {
            if data.contains(&0) {
                let problem = Problem::new(format!("{} is not UTF-8 text", source.display()));
                self.report(add.from.offset(), problem.hint("save it as UTF-8"));
            }
            data = data.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&data).replace("\r\n", "\n");
        }
        let executable = add.executable.unwrap_or_else(|| files.is_executable(&source));
        let mode = if executable { Mode::Executable } else { Mode::Regular };
        let file = File { mode, data: data.into() };
        Some((Addition { path, file, replace: add.replace }, source))
    }

    fn insertion(&mut self, insert: &format::Insert) -> Insertion {
        let end = if insert.text.ends_with('\n') { "" } else { "\n" };
        Insertion {
            paths: self.choices(&insert.path),
            at: self.choices(&insert.at),
            text: format!("{}{end}", insert.text).into(),
            llvm: self.optional(&insert.llvm),
        }
    }

    /// The patches in the entry's `file`, or one patch with no diff if it has no `file`.
    fn bare_patches(&mut self, entry: &At<format::Patch>) -> Option<Vec<ListedPatch>> {
        let (files, at) = (self.files, entry.offset());
        let name: Option<Name> = self.optional(&entry.name);
        let directory = self.optional(&entry.directory);
        let Some(file) = &entry.file else {
            if self.has_all_keys && directory.is_some() {
                let hint = "remove `directory`; the paths in `add` and `insert` are relative to \
                            the repository's root";
                self.report(at, Problem::new("`directory` needs a `file`").hint(hint));
            }
            if self.has_all_keys && entry.builtin.is_none() {
                if entry.add.is_empty() && entry.insert.is_empty() {
                    let hint = "give it a `file`, `add`, `insert` or `builtin`";
                    self.report(at, Problem::new("the patch changes nothing").hint(hint));
                } else if entry.name.is_none() {
                    self.report(at, Problem::new("the key `name` is missing").hint("add it"));
                }
            }
            let name = name.or(entry.builtin.map(|_| Name::from_words("seal5-markers")))?;
            let (patch, place) = (Patch::new(name), self.place(at));
            return Some(vec![ListedPatch {
                patch,
                place,
                origin: None,
                long_name: None,
                added: Vec::new(),
                coredsl: None,
            }]);
        };
        let mut patches = self.open(file, |path| patches::file(files, path, directory.as_ref()))?;
        match (&mut patches[..], name) {
            (_, None) => {}
            ([only], Some(name)) => (only.patch.name, only.long_name) = (name, None),
            (several, Some(name)) => {
                for (listed, number) in several.iter_mut().zip(1..) {
                    listed.patch.name = self.parse(at, &format!("{name}-{number}"))?;
                    listed.long_name = None;
                }
            }
        }
        Some(patches)
    }

    fn entry(&mut self, entry: &At<format::Patch>) -> Vec<ListedPatch> {
        let mut patches = self.bare_patches(entry).unwrap_or_default();
        let mut placements = match entry.builtin {
            Some(format::Builtin::Seal5Markers) => generate::seal5_markers(),
            None => Vec::new(),
        };
        let (additions, added): (Vec<_>, Vec<_>) =
            entry.add.iter().filter_map(|add| self.addition(add)).unzip();
        placements.extend(additions.into_iter().map(Placement::Add));
        placements.extend(entry.insert.iter().map(|i| Placement::Insert(self.insertion(i))));
        let message = entry.message.as_deref().map(str::trim).filter(|text| !text.is_empty());
        if patches.len() > 1 && (message.is_some() || !placements.is_empty()) {
            let cause = format!(
                "the file contains {} patches, so its `[[patch]]` table cannot also have `add`, \
                 `insert`, `builtin` or `message`",
                patches.len()
            );
            let hint = "move those keys to a separate `[[patch]]` table";
            self.report(entry.offset(), Problem::new(cause).hint(hint));
            return Vec::new();
        }
        let llvm = self.optional(&entry.llvm);
        for listed in &mut patches {
            let patch = &mut listed.patch;
            patch.stage = entry.stage.unwrap_or(patch.stage);
            patch.priority = entry.priority.unwrap_or(patch.priority);
            patch.llvm = Clone::clone(&llvm);
            patch.base = entry.base.clone();
            patch.is_disabled = entry.enabled == Some(false);
            patch.header.message = message.map(str::to_owned).or(patch.header.message.take());
            patch.placements = placements.clone();
            listed.added = added.clone();
            listed.place = self.place(entry.offset());
        }
        patches
    }

    fn extension(&mut self, table: &format::Extension, warnings: &mut Vec<Problem>) -> ListedPatch {
        let source = ExtensionSource {
            name: table.name.to_string(),
            applied: None,
            place: self.place(table.name.offset()),
            from: table.from.as_ref().map(|name| self.resolve(name)),
            sets: table.sets.clone(),
            prefix: table.prefix.clone(),
            skip: table.skip.clone(),
            xlen: table.xlen,
            patterns: table.patterns.clone(),
            builtins: match &table.builtins {
                Choice::AsInSeal5(path) => Choice::AsInSeal5(self.resolve(&path.to_string_lossy())),
                choice => choice.clone(),
            },
            implies: table.implies.iter().map(|name| name.to_lowercase()).collect(),
            tablegen: table.tablegen.iter().map(|name| self.resolve(name)).collect(),
            version: table.version.clone(),
            description: table.description.clone(),
        };
        let mut listed = source.read(self.files, &mut self.problems, warnings);
        listed.patch.llvm = self.optional(&table.llvm);
        listed
    }

    fn manifest(&mut self, manifest: &format::Manifest, options: &Options) -> Manifest {
        let mut own = Input { name: self.optional(&manifest.name), ..Input::default() };
        let mut operands = Vec::new();
        for name in &manifest.operands {
            let ty = llvm::named_type(name);
            let is_defined = manifest.operand.iter().any(|table| table.name == **name);
            if !is_defined {
                operands.extend(self.keep(name.offset(), ty).map(|ty| (ty, name.offset())));
            }
        }
        for table in &manifest.operand {
            operands.extend(self.operand(table).map(|ty| (ty, table.offset())));
        }
        for (ty, offset) in operands {
            own.places.entry(ty.name().to_owned()).or_insert(self.place(offset));
            own.request.operands.insert(ty);
        }
        let files = self.files;
        let paths: Vec<_> = manifest.from.iter().map(|from| self.resolve(from)).collect();
        if let Err(error) = needed_types(files, &paths, options).and_then(|types| own.merge(types))
        {
            self.problems.extend(error.problems);
        }
        let sources = manifest.from.iter();
        let sources =
            sources.filter_map(|from| self.open(from, |p| FromItem::read(files, p, None, options)));
        let mut sources: Vec<_> = sources.collect();
        let extensions =
            manifest.extension.iter().map(|it| self.extension(it, &mut own.warnings)).collect();
        let mut entries: Vec<_> = manifest.patch.iter().map(|entry| self.entry(entry)).collect();
        let listed = sources.iter_mut().flat_map(FromItem::patches_mut);
        let mut listed: Vec<_> = listed.chain(entries.iter_mut().flatten()).collect();
        for ListedPatch { patch, .. } in &mut listed {
            patch.base = patch.base.take().or(manifest.base.clone());
        }
        own.base = manifest.base.clone();
        names::choose(listed, &options.applied, true);
        Manifest { own, sources, entries, extensions }
    }
}

/// Returns as much of the manifest as can be read, and every problem in it.
fn read_with_problems(
    files: &dyn Files,
    path: &Path,
    options: &Options,
) -> Result<(Manifest, Vec<Problem>)> {
    let text = files.text(path)?;
    let line_ends = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let mut reader = Reader { files, path, line_ends, problems: Vec::new(), has_all_keys: true };
    let not_toml = |error: toml::de::Error| {
        let at =
            Place::offset(path.display(), text.as_bytes(), error.span().map_or(0, |s| s.start));
        let problem = Problem::new(format!("invalid TOML: {}", error.message()));
        problem.at(at).hint("fix the TOML at or just before this line").bad_input()
    };
    let mut root = DeTable::parse(&text).map_err(not_toml)?;
    let mut faults = validate::Faults::new();
    validate::table(root.get_mut(), 0, &format::schema(), &mut faults);
    faults.sort_by_key(|(offset, _)| *offset);
    reader.has_all_keys = faults.is_empty();
    faults.into_iter().for_each(|(offset, problem)| reader.report(offset, problem));
    let manifest = format::Manifest::deserialize(Deserializer::from(root)).map_err(not_toml)?;
    Ok((reader.manifest(&manifest, options), reader.problems))
}

pub fn entries(files: &dyn Files, path: &Path, options: &Options) -> Result<Manifest> {
    let (manifest, problems) = read_with_problems(files, path, options)?;
    Error::check(Kind::BadInput, problems).map(|()| manifest)
}

pub fn read(files: &dyn Files, path: &Path, options: &Options) -> Result<Input> {
    read_or_salvage(files, path, options, &mut Vec::new())
}

/// After a fault, `readable` gets the instructions that have none.
pub fn read_or_salvage(
    files: &dyn Files,
    path: &Path,
    options: &Options,
    readable: &mut Vec<Instruction>,
) -> Result<Input> {
    let (manifest, mut problems) = read_with_problems(files, path, options)?;
    if !problems.is_empty() {
        let patches = manifest.extensions.iter().map(|it| &it.patch);
        let extensions =
            patches.filter(|it| it.applies_to(options.version)).filter_map(Patch::extension);
        readable.extend(extensions.flat_map(|it| it.instructions.clone()));
    }
    let input = manifest.into_input();
    problems.extend(input.as_ref().err().into_iter().flat_map(|error| error.problems.clone()));
    let input = Error::check(Kind::BadInput, problems).and(input)?;
    Ok(Input { request: input.request.with_variants_for(options.version), ..input })
}
