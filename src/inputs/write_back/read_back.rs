//! Reads the manifest as it will be written, and checks that it says what was meant and no more.

use std::path::Path;

use super::{
    ManifestEditor,
    entry::{is_upstream, new_content},
    updates::by_name,
};
use crate::{
    error::{Error, Kind, Place, Problem, Result},
    model::{Name, Patch, Request},
};

impl ManifestEditor<'_> {
    /// Updates the new request with what was written, and checks that nothing else changed.
    pub(super) fn read_back(&mut self, after: &Request) -> Result<Request> {
        let [old, now, read] = [self.old, self.now, after].map(by_name);
        let (mut request, mut problems) = (self.new.clone(), Vec::new());
        for patch in request.patches.iter_mut().filter(|patch| patch.extension().is_none()) {
            let Some(&read) = read.get(&patch.name) else { continue };
            let (old, now) = (old.get(&patch.name).copied(), now.get(&patch.name).copied());
            if self.foreign.contains(&patch.name) {
                if new_content(old, patch).is_some() || old.is_some_and(|old| old != patch) {
                    let message =
                        format!("`{}` comes from Seal5, so its files are not updated", patch.name);
                    self.warn(
                        message,
                        "use `export` to write the current version of the patch to a file",
                    );
                }
                continue;
            }
            patch.base = read.base.clone();
            patch.variants = read.variants.clone();
            if now.is_some_and(|now| self.changes_another_variant(now, read)) {
                problems.push(shared_file_problem(self.path, &patch.name));
            }
            let is_revised = now.is_none() || new_content(old, patch).is_some();
            patch.revision = patch.revision.clone().filter(|_| is_upstream(patch));
            if is_revised {
                (patch.header, patch.diff) = (read.header.clone(), read.diff.clone());
            } else if now.is_some_and(|now| now.header != read.header || now.diff != read.diff) {
                problems.push(shared_file_problem(self.path, &patch.name));
            }
            let [old, now] = [old, now].map(|patch| patch.map(|patch| &patch.placements));
            if now.is_some() && old == Some(&patch.placements) && now != Some(&read.placements) {
                problems.push(shared_file_problem(self.path, &patch.name));
            } else if now.is_none() || now == old {
                patch.placements = read.placements.clone();
            }
        }
        let new = by_name(self.new);
        for (name, patch) in now.iter().filter(|(name, _)| !new.contains_key(*name)) {
            match (old.contains_key(name), read.get(name)) {
                (true, Some(_)) => self.warn_still_requested(name.as_str()),
                (false, read) if read != Some(patch) => {
                    problems.push(shared_file_problem(self.path, name))
                }
                _ => {}
            }
        }
        let (old, new) = (self.old, self.new);
        for ty in old.operands.difference(&new.operands).filter(|ty| after.operands.contains(ty)) {
            self.warn_still_requested(ty.name());
        }
        Error::check(Kind::Refused, problems).map(|()| request)
    }

    /// Whether a variant that was not meant to change reads differently now.
    fn changes_another_variant(&self, before: &Patch, after: &Patch) -> bool {
        before.variants.iter().any(|variant| {
            let [old, new] =
                [self.old, self.new].map(|it| it.patch(&variant.name)?.variant_like(variant));
            let is_same =
                |it: &Patch| it.diff == variant.diff && it.placements == variant.placements;
            old == new && !after.variant_like(variant).is_some_and(is_same)
        })
    }

    /// Puts back the revisions that `revised` has for other LLVM versions, which were not written.
    pub(super) fn keep_other_revisions(&mut self, request: &mut Request, revised: &Request) {
        for (patch, revised) in request.patches.iter_mut().zip(&revised.patches) {
            for variant in revised.variants.iter().filter(|it| it.revision.is_some()) {
                if patch.keep_revision(variant) && !is_upstream(variant) {
                    let range = variant.llvm.as_ref().map(ToString::to_string).unwrap_or_default();
                    let name = &patch.name;
                    self.warn(
                        format!(
                            "the changes to the variant of `{name}` for LLVM `{range}` were not \
                             written to its files"
                        ),
                        "they are still saved in git; to write them, rebase onto an LLVM in that \
                         range and refresh there",
                    );
                }
            }
        }
    }

    fn warn_still_requested(&mut self, name: &str) {
        let message = format!("a file in `from` still requests `{name}`");
        self.warn(
            message,
            "remove it from that file; otherwise the next `apply` will add it again",
        );
    }
}

fn shared_file_problem(manifest: &Path, name: &Name) -> Problem {
    Problem::new(format!(
        "`{name}` uses the same file as a patch that has changed, so updating that file would \
         change it too"
    ))
    .at(Place::file(manifest.display()))
    .hint("give each of them its own copy of the file")
}
