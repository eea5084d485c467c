//! Reads the user's manifests, patches, CoreDSL, TableGen and Seal5 settings into a `Request`.

pub mod collect;
pub mod compressed;
pub mod example;
mod extension;
mod files;
mod instructions;
pub mod manifest;
mod names;
pub mod patches;
mod seal5;
#[cfg(test)]
pub mod tests;

use std::{
    collections::{BTreeMap, BTreeSet, btree_map::Entry},
    path::{Path, PathBuf},
};

pub use self::{
    extension::{Argument, ExtensionSource},
    files::{Disk, Files, TrackedDisk},
    instructions::behaviors,
    manifest::{
        read as manifest, read_or_salvage as manifest_or_salvage, schema as manifest_schema,
    },
};
use crate::{
    diff::{Directory, NewFile},
    error::{Error, Kind, Place, Problem, Result},
    model::{
        Name, Patch, Request, Version,
        extension::{CoreDslSource, Instruction},
    },
};

/// What one or more input files request.
#[derive(Debug, Default)]
pub struct Input {
    pub name: Option<Name>,
    /// The revision that a manifest was written against.
    pub base: Option<String>,
    pub request: Request,
    /// Where each patch and operand is requested, by name.
    pub places: BTreeMap<String, Place>,
    /// Names in `from` files that look like types, and that only the tree or a table can define.
    pub assumed: BTreeSet<String>,
    /// The types that Seal5's settings say the tree has.
    pub supported: Option<collect::Supported>,
    /// The files that patches add and that may be meant for another folder, patch by patch.
    pub unchecked: Vec<(Place, Vec<NewFile>)>,
    /// Where its extensions' instructions come from.
    pub coredsl: Vec<CoreDslSource>,
    pub warnings: Vec<Problem>,
}

/// Settings that affect how input files are read.
#[derive(Clone)]
pub struct Options {
    /// The LLVM version that Seal5's `onlyif` conditions are evaluated against.
    pub version: Version,
    /// The Seal5 stages to include; all if empty.
    pub stages: Vec<u8>,
    /// The CoreDSL sets to include; all if empty.
    pub sets: Vec<String>,
    /// The folder of Seal5's bundled patches, instead of the installed Seal5's.
    pub seal5_patches: Option<PathBuf>,
    /// What the series has now. Its patches keep their names.
    pub applied: Request,
}

impl Options {
    pub fn new(version: Version) -> Self {
        Self {
            version,
            stages: Vec::new(),
            sets: Vec::new(),
            seal5_patches: None,
            applied: Request::default(),
        }
    }
}

/// A patch, and the files that it was read from.
#[derive(Clone, Debug)]
pub struct ListedPatch {
    pub patch: Patch,
    place: Place,
    pub origin: Option<patches::Origin>,
    /// Tells the patch from others whose names differ only in letters that are not ASCII.
    long_name: Option<Name>,
    /// The source of each file that it adds.
    pub added: Vec<PathBuf>,
    coredsl: Option<CoreDslSource>,
}

/// The contents of one `--from` argument, or of one item in a manifest's `from`.
pub enum FromItem {
    Patches(Vec<ListedPatch>),
    /// Files that another tool maintains, which we never write.
    ReadOnly(Box<Input>),
}

/// Reads a plain diff or an mbox.
pub fn patch_file(files: &dyn Files, path: &Path) -> Result<Vec<Patch>> {
    Ok(patches::file(files, path, None)?.into_iter().map(|listed| listed.patch).collect())
}

/// Reads `--from`: CoreDSL, TableGen, Seal5 settings, quilt series, patch folders and patch files.
pub fn from_all(
    files: &dyn Files,
    paths: &[PathBuf],
    directory: Option<&Directory>,
    options: &Options,
) -> Result<Input> {
    let sources = paths.iter().map(|path| {
        let mut item = FromItem::read(files, path, directory, options)?;
        names::choose(item.patches_mut().iter_mut().collect(), &options.applied, false);
        item.into_input()
    });
    let inputs = Error::gather([needed_types(files, paths, options)].into_iter().chain(sources))?;
    let mut all = Input::default();
    Error::gather(inputs.into_iter().map(|input| all.merge(input)))?;
    Ok(all)
}

/// Reads `--extension`. After a fault, `readable` gets the instructions that have none.
pub fn extension(
    files: &dyn Files,
    source: &ExtensionSource,
    readable: &mut Vec<Instruction>,
) -> Result<Input> {
    let (mut problems, mut warnings) = (Vec::new(), Vec::new());
    let listed = source.read(files, &mut problems, &mut warnings);
    if let Some(extension) = listed.patch.extension().filter(|_| !problems.is_empty()) {
        readable.extend(extension.instructions.clone());
    }
    Error::check(Kind::BadInput, problems)?;
    Ok(Input { warnings, ..FromItem::Patches(vec![listed]).into_input()? })
}

fn is_settings(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    extension.eq_ignore_ascii_case("yml") || extension.eq_ignore_ascii_case("yaml")
}

/// The types that the CoreDSL and TableGen files among `paths` use. The files are read together,
/// since one may define a set or a type that another needs.
fn needed_types(files: &dyn Files, paths: &[PathBuf], options: &Options) -> Result<Input> {
    let models = paths.iter().filter(|path| collect::reads(path) && !is_settings(path));
    let models: Vec<_> = models.cloned().collect();
    if models.is_empty() {
        return Ok(Input::default());
    }
    let collection = collect::collect_from(files, &models, &options.sets)?;
    collection.check_not_empty()?;
    let mut input = Input::default();
    for (ty, places) in collection.needs() {
        input.places.extend(places.into_iter().next().map(|place| (ty.name().to_owned(), place)));
        match ty.shape() {
            Some(_) => input.request.operands.insert(ty),
            None => input.assumed.insert(ty.name().to_owned()),
        };
    }
    Ok(Input { warnings: collection.warnings, ..input })
}

impl FromItem {
    fn read(
        files: &dyn Files,
        path: &Path,
        directory: Option<&Directory>,
        options: &Options,
    ) -> Result<Self> {
        if path.is_dir() {
            patches::folder(files, path, directory).map(Self::Patches)
        } else if is_settings(path) && directory.is_some() {
            let problem = Problem::new("--directory does not apply to Seal5's settings")
                .at(Place::file(path.display()));
            Err(problem
                .hint("apply the settings file in a separate command, without --directory")
                .bad_input())
        } else if is_settings(path) {
            seal5::read_from(files, path, options).map(Box::new).map(Self::ReadOnly)
        } else if collect::reads(path) {
            // These contain no patches, and `needed_types` collects their types.
            Ok(Self::ReadOnly(Box::default()))
        } else if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml")) {
            let problem = Problem::new("a manifest cannot be used as a `from` input")
                .at(Place::file(path.display()));
            Err(problem.hint("pass it to `apply -m`").bad_input())
        } else if patches::is_series(path) {
            patches::series(files, path, directory).map(Self::Patches)
        } else {
            patches::file(files, path, directory).map(Self::Patches)
        }
    }

    fn patches_mut(&mut self) -> &mut [ListedPatch] {
        match self {
            Self::Patches(patches) => patches,
            Self::ReadOnly(_) => &mut [],
        }
    }

    fn into_input(self) -> Result<Input> {
        let patches = match self {
            Self::Patches(patches) => patches,
            Self::ReadOnly(input) => return Ok(*input),
        };
        let (mut input, mut problems) = (Input::default(), Vec::new());
        for ListedPatch { patch, place, origin, coredsl, .. } in patches {
            input.coredsl.extend(coredsl);
            if let Some(origin) = origin {
                input.unchecked.push((place.clone(), origin.unchecked));
                input.warnings.extend(origin.warnings);
            }
            let name = &patch.name;
            if name.is_reserved() {
                let problem = Problem::new(format!(
                    "a patch cannot be named `{name}`: seal5-patch uses that name for one of its \
                     own tags"
                ));
                problems.push(problem.at(place.clone()).hint("give the patch another name"));
            }
            let first_place = match input.places.entry(name.to_string()) {
                Entry::Occupied(first) => first.into_mut(),
                Entry::Vacant(entry) => {
                    entry.insert(place);
                    input.request.patches.push(patch);
                    continue;
                }
            };
            match input.request.patches.iter_mut().find(|first| first.name == *name) {
                Some(first) if first.takes_as_variant(&patch) => first.variants.push(patch),
                _ => {
                    let problem =
                        clash("two patches", name.as_str(), [&*first_place, &place].map(Some));
                    let hint = "rename one of them, or give them `llvm` ranges that do not overlap";
                    problems.push(problem.hint(hint));
                }
            }
        }
        Error::check(Kind::BadInput, problems).map(|()| input)
    }
}

fn clash(what: &str, name: &str, [first, second]: [Option<&Place>; 2]) -> Problem {
    let other = first.map(|place| format!("; the other is at {place}")).unwrap_or_default();
    let problem = Problem::new(format!("{what} are named `{name}`{other}"));
    Problem { place: second.cloned(), ..problem.hint("rename one of them") }
}

impl Input {
    /// Merges `other` into this input. Fails if one name refers to two different things.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        let Request { operands, patches, seal5 } = other.request;
        let mut problems = Vec::new();
        let mut report = |what, name: &str| {
            problems.push(clash(what, name, [self.places.get(name), other.places.get(name)]));
        };
        self.request.operands.extend(operands);
        let mut types = BTreeMap::new();
        for ty in &self.request.operands {
            if types.insert(ty.name(), ty).is_some() {
                report("two different operands", ty.name());
            }
        }
        let known: BTreeMap<_, _> = self.request.patches.iter().map(|p| (&p.name, p)).collect();
        let mut fresh = Vec::new();
        for patch in patches {
            match known.get(&patch.name) {
                Some(&same) if *same == patch => {}
                Some(_) => report("two different patches", patch.name.as_str()),
                None => fresh.push(patch),
            }
        }
        self.request.patches.extend(fresh);
        for patch in self.request.patches.iter().filter(|p| types.contains_key(p.name.as_str())) {
            report("a patch and an operand", patch.name.as_str());
        }
        match (&mut self.request.seal5, seal5) {
            (Some(ours), Some(theirs)) if ours.name == theirs.name => {
                ours.stages.extend(theirs.stages);
                ours.operands = ours.operands.take().or(theirs.operands);
            }
            (Some(ours), Some(theirs)) => {
                let cause = format!(
                    "cannot combine the settings of two different Seal5 flows, `{}` and `{}`",
                    ours.name, theirs.name
                );
                problems
                    .push(Problem::new(cause).hint("use only one Seal5 settings file per series"));
            }
            (ours, theirs) => *ours = ours.take().or(theirs),
        }
        for (name, place) in other.places {
            self.places.entry(name).or_insert(place);
        }
        self.request.list_extensions_first();
        self.name = self.name.take().or(other.name);
        self.base = self.base.take().or(other.base);
        self.supported = self.supported.take().or(other.supported);
        self.unchecked.extend(other.unchecked);
        self.coredsl.extend(other.coredsl);
        self.assumed.extend(other.assumed);
        self.warnings.extend(other.warnings);
        Error::check(Kind::BadInput, problems)
    }
}
