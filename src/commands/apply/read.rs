//! Reads all that `apply` is given, and reports every fault at once.

use std::path::Path;

use super::{Applier, ApplyOptions, Goal};
use crate::{
    commands::collect::wrongly_supported,
    error::{Error, Kind, Problem, Result},
    inputs::{self, Argument, ExtensionSource, Input, Options},
    llvm::{self, Inventory, remedies::unknown_type},
    model::{Name, Request, extension::Instruction},
    patching::TypeUsage,
    stack::Stack,
    tree::Id,
};

impl Applier<'_> {
    pub(super) fn options(&self) -> Result<Options> {
        Ok(Options {
            applied: self.series.as_ref().map(|it| it.recipe.request.clone()).unwrap_or_default(),
            version: self.stack.version()?,
            stages: self.args.stages.clone(),
            sets: self.args.sets.clone(),
            seal5_patches: self.args.seal5_patches.clone(),
        })
    }

    /// What `--extension` stands for.
    pub(super) fn extensions_of(
        &self,
        path: &Path,
        options: &Options,
        warnings: &mut Vec<Problem>,
    ) -> Result<Vec<ExtensionSource>> {
        let ApplyOptions { extensions, extension_name, prefix, .. } = self.args;
        if extension_name.is_some() && extensions.len() > 1 {
            let problem = Problem::new("--as names one extension, but several were given");
            return Err(problem.hint("apply each with a command of its own").bad_input());
        }
        let known = self.stack.coredsl_sources(&self.branch, self.series.as_ref())?;
        let argument = Argument { path, name: extension_name.as_ref(), prefix: prefix.as_deref() };
        ExtensionSource::of_argument(&self.files, argument, options, &known, warnings)
    }

    /// After a fault, `input` has what could be read, and `readable` the instructions that have none.
    pub(super) fn read(
        &self,
        goal: &Goal,
        input: &mut Input,
        readable: &mut Vec<Instruction>,
    ) -> Result<()> {
        let Self { stack, args, files, .. } = self;
        let options = self.options()?;
        let manifest = match goal {
            Goal::Replace(path) => Some(path.clone()),
            _ => self.manifest()?,
        };
        let mut all = Vec::new();
        if let Some(path) = &manifest {
            all.push(inputs::manifest_or_salvage(files, path, &options, readable));
        }
        all.push(inputs::from_all(files, &args.from, args.directory.as_ref(), &options));
        for path in &args.extensions {
            match self.extensions_of(path, &options, &mut input.warnings) {
                Ok(sources) => {
                    all.extend(sources.iter().map(|it| inputs::extension(files, it, readable)))
                }
                Err(error) => all.push(Err(error)),
            }
        }
        if args.example {
            all.push(inputs::example::read(&options).map(|input| Input { name: None, ..input }));
        }
        all.extend(args.types.iter().map(|name| named_type(name)));

        let merged = Error::gather(all.into_iter().map(|more| input.merge(more?)));
        let named = check_names(stack, input, &[]);
        if named.is_err() {
            input.request.operands.retain(|ty| ty.shape().is_some());
        }
        if manifest.is_some() && !args.stages.is_empty() {
            input.request.patches.retain(|patch| args.stages.contains(&patch.stage));
        }
        Error::gather([merged.map(drop), named, check_new_files(stack, input)])?;
        if !args.stages.is_empty() && manifest.is_none() && input.request.seal5.is_none() {
            let problem = Problem::new("--stage was given, but none of the inputs has stages");
            let hint = "use it with a manifest, or with --from and Seal5's settings";
            return Err(problem.hint(hint).bad_input());
        }
        Ok(())
    }
}

fn named_type(name: &str) -> Result<Input> {
    let ty = llvm::named_type(name).map_err(Problem::bad_input)?;
    let request = Request { operands: [ty].into(), ..Request::default() };
    Ok(Input { request, ..Input::default() })
}

/// Refuses the requested names that we cannot generate and that nothing defines: no patch, and none
/// of the `commits`. Those that a `from` file only uses get a warning.
pub fn check_names(stack: &Stack, input: &Input, commits: &[Id]) -> Result<()> {
    let Input { request, assumed, places, .. } = input;
    let is_listed = |name: &&String| request.operands.iter().any(|ty| ty.name() == *name);
    let listed =
        request.operands.iter().filter(|ty| ty.shape().is_none()).map(|ty| (ty.name(), true));
    let mut names: Vec<_> =
        listed.chain(assumed.iter().filter(|it| !is_listed(it)).map(|it| (&**it, false))).collect();
    if names.is_empty() {
        return Ok(());
    }
    let usages = TypeUsage::of_request(request, stack.version()?)?;
    names.retain(|(name, _)| usages.iter().all(|usage| !usage.names.defined.contains(*name)));
    let here = Inventory::scan(&stack.repo.files(stack.head.commit)?)?;
    let others = commits.iter().filter_map(|id| Inventory::scan(&stack.repo.files(*id).ok()?).ok());
    let others: Vec<_> = others.collect();
    let mut problems = Vec::new();
    for (name, is_listed) in names {
        if others.iter().chain([&here]).all(|inventory| inventory.definition(name).is_none()) {
            let problem = Problem { place: places.get(name).cloned(), ..unknown_type(&here, name) };
            if is_listed { problems.push(problem) } else { stack.warn([problem]) }
        }
    }
    Error::check(Kind::BadInput, problems)
}

/// Refuses the patches whose new files belong in a folder below the root, or warns if in doubt.
fn check_new_files(stack: &Stack, input: &Input) -> Result<()> {
    let tree = stack.repo.tree_of(stack.head.commit)?;
    let is_folder = |path: &str| stack.repo.has_folder(tree, path).unwrap_or(false);
    let mut problems = Vec::new();
    for (place, files) in &input.unchecked {
        let misplaced = files.iter().filter_map(|file| file.misplaced(&is_folder));
        if let Some(worst) = misplaced.min_by_key(|it| !it.is_certain) {
            let problem = worst.problem.at(place.clone());
            if worst.is_certain { problems.push(problem) } else { stack.warn([problem]) }
        }
    }
    Error::check(Kind::Refused, problems)
}

/// Passes on an input's warnings, and checks its list of supported types against the tree.
pub(super) fn accept_input(stack: &Stack, input: Input) -> Result<(Request, Option<Name>)> {
    stack.warn(input.warnings);
    if let Some(supported) = input.supported {
        let inventory = Inventory::scan(&stack.repo.files(stack.head.commit)?)?;
        stack.warn(wrongly_supported(&supported, &inventory));
    }
    Ok((input.request, input.name))
}
