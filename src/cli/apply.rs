//! Gathers the inputs that `apply` and `check` name.

use std::path::PathBuf;

use super::{Terminal, args::Apply, output::Output, series};
use crate::{
    error::{Error, Problem, Result},
    inputs::{self, Disk, Input, Options},
    llvm,
    model::{Request, imm::ImmType},
    series::{Ask, MANIFEST, Session},
};

fn named(name: &str) -> Result<Input> {
    let ty = name
        .parse::<ImmType>()
        .or_else(|problem| llvm::renamed_type(name).ok_or(problem.bad_input()))?;
    Ok(Input {
        request: Request { operands: [ty].into(), ..Request::default() },
        ..Input::default()
    })
}

fn default_manifest() -> Option<PathBuf> {
    Some(PathBuf::from(MANIFEST)).filter(|path| path.exists())
}

pub fn run(args: &Apply, terminal: &Terminal) -> Result<Output> {
    let types = || args.types.iter().map(|name| named(name));
    let applied = terminal.session(|session| apply(session, args, types().collect()));
    // Wrong names are told together with whatever else is wrong, even if this is no LLVM.
    applied.map_err(|error| error.and(Error::gather(types()).err()))
}

fn apply(session: &Session<'_>, args: &Apply, types: Vec<Result<Input>>) -> Result<Output> {
    let options = Options {
        version: session.version()?,
        stages: args.stages.clone(),
        sets: args.sets.clone(),
        seal5_patches: args.seal5_patches.clone(),
    };
    let bare = types.is_empty() && args.from.is_empty() && !args.example;
    let manifest = args.manifest.clone().or_else(|| default_manifest().filter(|_| bare));
    let listed = manifest.iter().map(|path| inputs::manifest(&Disk, path, &options));
    let from = [inputs::from_all(&args.from, &options)];
    let example = args
        .example
        .then(|| inputs::example::read(&options).map(|input| Input { name: None, ..input }));

    let mut input = Input::default();
    let merged = Error::gather(
        listed.chain(from).chain(example).chain(types).map(|more| input.merge(more?)),
    );
    if !args.stages.is_empty() {
        if manifest.is_none() && input.request.seal5.is_none() && merged.is_ok() {
            let problem = Problem::new("--stage is given, but nothing here has stages");
            return Err(problem
                .hint("use it with a manifest, or with --from and Seal5's settings")
                .bad_input());
        }
        input
            .request
            .patches
            .retain(|patch| manifest.is_none() || args.stages.contains(&patch.stage));
    }
    let ask = match &manifest {
        Some(path) if args.stages.is_empty() => Ask::Replace(input, path),
        None if bare => Ask::Again,
        _ => Ask::Add(input),
    };
    if let Err(error) = merged {
        // A dry run of what could be read finds what else would be in the way.
        let rest = matches!(&ask, Ask::Add(input) if !input.request.is_empty())
            .then(|| session.apply(ask, args.name.clone(), true));
        return Err(error.and(rest.and_then(Result::err)));
    }
    let report = session.apply(ask, args.name.clone(), args.dry_run)?;
    if args.dry_run { series::previewed(report) } else { series::changed(report, "Applied") }
}

/// `None` leaves `check` with the applied series.
pub fn request_to_check(
    session: &Session<'_>,
    manifest: Option<PathBuf>,
    terminal: &Terminal,
) -> Result<Option<Request>> {
    let manifest = match manifest {
        None if !session.has_series()? => default_manifest(),
        named => named,
    };
    let Some(path) = manifest else { return Ok(None) };
    let input = inputs::manifest(&Disk, &path, &Options::new(session.version()?))?;
    terminal.warn(input.warnings);
    Ok(Some(input.request))
}
