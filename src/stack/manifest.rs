//! How a series stands to the files that it was applied from.

use std::{
    collections::BTreeSet,
    io,
    path::{Path, PathBuf},
};

use super::{Branch, Series, Sources, Stack, find::trace, series::is_current_format};
use crate::{
    error::{Error, Kind, Problem, Result},
    inputs::{self, Disk, Files, Options},
    model::{Name, Notice, Part, Recipe, Request, extension::CoreDslSource},
    patching::{Change, Depth},
    tree::{Id, RepoPath, Tree},
};

/// The manifest that a bare `apply` reads from the current directory.
pub const MANIFEST: &str = "seal5-patch.toml";

/// The files of a manifest as a commit has them.
struct Committed<'a>(&'a Stack<'a>, Id);

/// How many of the user's commits are searched for the manifest that the series was applied from.
const MAX_COMMITS: usize = 50;

impl Files for Committed<'_> {
    fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        let Self(stack, commit) = self;
        let read = |path| stack.repo.files(*commit).and_then(|it| it.read(&path)).ok()?;
        stack
            .in_repo(path)
            .and_then(read)
            .map(|file| file.data.to_vec())
            .ok_or(io::ErrorKind::NotFound.into())
    }
}

impl Stack<'_> {
    pub fn in_repo(&self, path: &Path) -> Option<RepoPath> {
        path.canonicalize().ok()?.strip_prefix(self.repo.root()).ok()?.to_str()?.parse().ok()
    }

    /// The one that the branch was given, or else one that its own commits have added.
    pub fn manifest(&self, branch: &Branch, series: Option<&Series>) -> Result<Option<PathBuf>> {
        if let Some(link) = branch.sources().manifest.as_ref().filter(|link| link.path.is_file()) {
            return Ok(Some(link.path.clone()));
        }
        let Some(series) = series else { return Ok(None) };
        let before = Change::of(self.repo, series.recipe.tip)?.after;
        let added = Change { before, after: Change::of(self.repo, branch.head.commit)?.after }
            .paths(self.repo)?;
        let paths = added
            .into_iter()
            .chain([RepoPath::known(MANIFEST)])
            .filter(|path| path.file_name() == MANIFEST);
        Ok(paths
            .map(|path| self.repo.root().join(path.as_str()))
            .find(|path| Committed(self, branch.head.commit).bytes(path).is_ok()))
    }

    /// The series as it was when the branch last applied this manifest or wrote to it.
    pub fn last_matched(&self, branch: &Branch, path: &Path) -> Result<Option<Request>> {
        let Some(link) = branch.sources().link_to(path) else { return Ok(None) };
        Ok(self.recipe(link.recipe)?.map(|recipe| recipe.request.clone()))
    }

    /// The newest committed version of a manifest that describes the series.
    pub fn last_committed(&self, series: &Series, path: &Path) -> Option<Request> {
        let commits = series.own.iter().rev().take(MAX_COMMITS).chain([&series.recipe.base]);
        let read = |id: &Id| {
            inputs::manifest(&Committed(self, *id), path, &Options::new(series.recipe.llvm))
        };
        let mut versions: Vec<_> = commits.filter_map(|id| Some(read(id).ok()?.request)).collect();
        versions.dedup();
        versions
            .into_iter()
            .find(|it| self.differences(&series.recipe, it).is_ok_and(|it| it.is_empty()))
    }

    /// Whether some other branch was given this manifest.
    pub fn is_manifest_of_other(&self, branch: &Branch, path: &Path) -> Result<bool> {
        let mut others = self.records()?.iter().filter(|(name, _)| *name != branch.record_ref);
        Ok(others
            .any(|(name, it)| it.sources.link_to(path).is_some() && self.owner(name).is_some()))
    }

    /// The series' request, in which each patch has the text that it has in `listed`, with a
    /// revision if that gives other files.
    pub fn in_terms_of(&self, series: &Recipe, listed: &Request) -> Result<Request> {
        let mut commits = trace(self, series.tip)?.commits;
        commits
            .drain(..commits.iter().position(|(id, _)| *id == series.base).map_or(0, |at| at + 1));
        if !is_current_format(&commits) {
            return Ok(series.request.clone());
        }
        let request = listed.clone();
        let known =
            Recipe { request, ..Recipe::empty(series.name.clone(), series.llvm, series.base) };
        let (read, _) = self.read(series.base, &commits, &[], Some(&known), Depth::Whole)?;
        Ok(read.with_texts_of(listed))
    }

    /// Where the series differs from what `listed` asks for. Patches are compared by what they do.
    pub fn differences(&self, series: &Recipe, listed: &Request) -> Result<BTreeSet<Part>> {
        Ok(self.in_terms_of(series, listed)?.differences(listed))
    }

    /// The same for a manifest, or `None` if it cannot be read.
    pub fn differences_from(
        &self,
        series: &Recipe,
        files: &dyn Files,
        path: &Path,
    ) -> Option<BTreeSet<Part>> {
        let listed = inputs::manifest(files, path, &Options::new(series.llvm)).ok()?;
        self.differences(series, &listed.request).ok()
    }

    /// The branch's sources, with what has changed in the series by other means than our commands.
    pub fn sources(&self, branch: &Branch, series: Option<&Series>) -> Result<Sources> {
        let known = self.known(branch)?;
        let nothing = Request::default();
        let mut sources = branch.sources().clone();
        // A reset is the user's own, unless it follows the remote branch.
        let follows_remote = |(name, id): (String, _)| {
            id == branch.head.commit
                && branch
                    .record
                    .version()
                    .is_some_and(|it| self.repo.reflog(&name).contains(&it.head))
        };
        let is_own_reset = self.cut_off(branch, series)?.is_some() || series.is_none();
        if known.as_ref().map(|it| it.tip) != series.map(|it| it.recipe.tip)
            && (!is_own_reset || self.pushed(branch).is_some_and(follows_remote))
        {
            let [old, new] = [known.as_ref(), series.map(|it| &it.recipe)]
                .map(|it| it.map_or(&nothing, |it| &it.request));
            sources.foreign.extend(old.differences(new));
        }
        Ok(sources)
    }

    /// Refuses a new version that would undo one of the `foreign` changes.
    pub fn check_foreign(
        &self,
        series: Option<&Series>,
        foreign: &BTreeSet<Part>,
        new: &Recipe,
        manifest: Option<&Path>,
    ) -> Result<()> {
        if foreign.is_empty()
            || series.is_some_and(|it| it.recipe.tip == new.tip)
            || series.zip(manifest).and_then(|(it, path)| self.last_committed(it, path)).is_some()
        {
            return Ok(());
        }
        let series = series.map(|series| &*series.recipe);
        let mut undone = match series {
            Some(series) => self.differences(series, &new.request)?,
            None => Request::default().differences(&new.request),
        };
        // What a committed manifest has, it has seen.
        let unseen = series.zip(manifest).and_then(|(series, path)| {
            self.differences_from(series, &Committed(self, self.head.commit), path)
        });
        undone.retain(|part| {
            foreign.contains(part) && unseen.as_ref().is_none_or(|it| it.contains(part))
        });
        let remedy = match (manifest.map(Path::to_string_lossy), series) {
            (None, _) => "get the file from whoever changed it".into(),
            (Some(_), None) => "the series was reverted, so remove this from the manifest".into(),
            (Some(path), Some(_)) => format!(
                "write it to the manifest with `seal5-patch refresh -m {}`",
                shlex::try_quote(&path).unwrap_or_default()
            ),
        };
        let problem = |part| {
            Problem::new(format!(
                "this would undo a change to {part}, which was not made from these files"
            ))
            .hint(format!("{remedy}; or if your files are newer, discard it with --force"))
        };
        Error::check(Kind::Refused, undone.iter().map(problem).collect())
    }

    /// Where the extensions' CoreDSL was read from in this clone; the branch's own and newest first.
    pub fn coredsl_sources(
        &self,
        branch: &Branch,
        series: Option<&Series>,
    ) -> Result<Vec<CoreDslSource>> {
        let mut sources = branch.sources().coredsl.clone();
        if let Some(path) = self.manifest(branch, series)?.filter(|_| sources.is_empty()) {
            sources.extend(
                inputs::manifest(&Disk, &path, &Options::new(self.version()?))
                    .into_iter()
                    .flat_map(|it| it.coredsl),
            );
        }
        for source in self.records()?.iter().flat_map(|it| &it.1.sources.coredsl) {
            if !sources.contains(source) {
                sources.push(source.clone());
            }
        }
        Ok(sources)
    }

    /// Warns of each of `removed` that the next `apply` of the manifest would bring back.
    pub fn warn_if_still_listed(&self, branch: &Branch, series: &Series, removed: &[Name]) {
        // A manifest that cannot be read brings nothing back.
        if let Some(link) = branch.sources().manifest.as_ref().filter(|_| !removed.is_empty())
            && let Ok(input) =
                inputs::manifest(&Disk, &link.path, &Options::new(series.recipe.llvm))
        {
            let notice = |name: &Name| {
                let mut place = input.places.get(name.as_str())?.clone();
                place.file = Path::new(&place.file).canonicalize().ok()?.display().to_string();
                Some(Notice::StillInManifest(name.clone(), place))
            };
            self.warn(removed.iter().filter_map(notice));
        }
    }
}
