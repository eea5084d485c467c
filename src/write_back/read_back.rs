//! Reads the manifest as it will be written, and checks that it says what was meant and no more.

use std::collections::HashMap;

use super::{ManifestEditor, updates::Update};
use crate::{
    error::{Error, Kind, Place, Problem, Result},
    model::{Patch, Request},
};

impl ManifestEditor<'_> {
    /// The new request, with each patch as it reads from the manifest unless that has other edits.
    pub(super) fn read_back(&mut self, updates: &[Update], after: &Request) -> Result<Request> {
        let read: HashMap<_, _> = after.patches.iter().map(|it| (&it.name, it)).collect();
        let (mut variants, mut problems) = (HashMap::<_, Vec<Patch>>::new(), Vec::new());
        for update @ Update { patch, applied, .. } in updates {
            let read = read.get(&patch.name).and_then(|it| it.variant_like(patch)).unwrap_or(patch);
            if !update.changes(|it| &it.diff) && read.diff != patch.diff
                || !update.changes(|it| &it.placements) && read.placements != patch.placements
            {
                let message = format!(
                    "`{}` uses the same file as a patch that has changed, so updating that file \
                     would change it too",
                    patch.name
                );
                let problem = Problem::new(message).at(Place::file(self.path.display()));
                problems.push(problem.hint("give each of them its own copy of the file"));
            }
            let Some(mut applied) = applied.clone() else { continue };
            let is_rewritten = update.changes(|it| &it.diff);
            if applied.diff == patch.diff && (is_rewritten || applied.header == patch.header) {
                (applied.header, applied.diff) = (read.header.clone(), read.diff.clone());
            }
            if applied.placements == patch.placements {
                applied.placements = read.placements.clone();
            }
            applied.base = read.base.clone();
            variants.entry(&patch.name).or_default().push(applied);
        }
        Error::check(Kind::Refused, problems)?;

        let (old, mut request) = (self.requests.base, self.requests.theirs.clone());
        for patch in &mut request.patches {
            if let Some([first, others @ ..]) = variants.get(&patch.name).map(Vec::as_slice)
                && patch.variants.len() <= others.len()
            {
                *patch = Patch { variants: others.to_vec(), ..first.clone() };
            }
        }
        let still_absent = old.missing_from(after);
        for name in old.missing_from(&request).iter().filter(|it| !still_absent.contains(it)) {
            self.warn(
                format!("a file in `from` still requests `{name}`"),
                "remove it from that file; otherwise the next `apply` will add it again",
            );
        }
        if request.seal5.is_some() && after.seal5.is_none() {
            self.warn(
                "applying this manifest will not create Seal5's stage tags".to_owned(),
                "to keep those tags, list Seal5's settings file in `from` instead of the \
                 individual patches",
            );
        }
        Ok(request.with_variants_for(self.llvm))
    }
}
