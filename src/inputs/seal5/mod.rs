//! Converts Seal5's settings into a request. It mirrors Seal5's own patch step, but uses our
//! markers and operands instead of Seal5's.

mod index;
mod intrinsics;
mod lookup;
mod onlyif;
mod settings;
#[cfg(test)]
mod tests;
mod yaml;

use std::{
    collections::{BTreeSet, HashSet},
    path::Path,
};

use bstr::ByteSlice;

pub use self::intrinsics::{Intrinsic, intrinsics};
pub use self::settings::Settings;
use self::{lookup::Lookup, onlyif::When, settings::PatchEntry};
use super::{
    Files, Input, Options,
    collect::{Needs, check_sets},
    patch_file,
};
use crate::{
    diff::Diff,
    error::{Error, Place, Problem, Result},
    generate,
    model::{Author, Insertion, Name, OperandPosition, Patch, Placement, Seal5Flow},
    tree::RepoPath,
};

const LAST_STAGE: u8 = 5;
/// The name and stage of Seal5's patch entry for the operands.
const OPERANDS: (&str, u8) = ("riscv_field_types", 2);
/// The single patch that replaces all of Seal5's `insert_markers_llvmN`.
const MARKERS: &str = "insert_markers";

pub fn read_from(files: &dyn Files, path: &Path, options: &Options) -> Result<Input> {
    if let Some(stage) = options.stages.iter().find(|&&stage| stage > LAST_STAGE) {
        let problem = Problem::new(format!("Seal5 has no stage {stage}"));
        return Err(problem.hint(format!("its stages run from 0 to {LAST_STAGE}")).bad_input());
    }
    let mut settings = Settings::read(files, path)?;
    settings.entries.sort_by(|a, b| b.priority().total_cmp(&a.priority()));
    let lookup = Lookup::new(files, path, options.seal5_patches.as_deref());
    let mut step = PatchStep {
        path,
        options,
        settings: &settings,
        lookup,
        flow: flow(&settings)?,
        input: Input::default(),
    };
    step.patches()?;
    step.operands()?;
    step.choose_tagged_stages();
    let PatchStep { mut input, flow, .. } = step;
    if let Some(major) = settings.major.filter(|&major| major != u64::from(options.version.major)) {
        let message = format!(
            "Seal5's settings are for LLVM {major}, but this checkout is LLVM {}",
            options.version
        );
        let problem = Problem::new(message).at(settings.lines.find(1, &["state:", "major:"]));
        input
            .warnings
            .push(problem.hint("correct `llvm.state.version`, and let Seal5 generate again"));
    }
    let is_empty = options.stages.is_empty()
        && settings.entries.is_empty()
        && input.request.operands.is_empty();
    if is_empty {
        let problem = Problem::new("found no types and no patches to apply in these settings")
            .at(Place::file(path.display()));
        input.warnings.push(problem.hint(
            "Seal5 lists them when it runs `transform` and `generate`; pass the \
             `.seal5/settings.yml` that it writes",
        ));
    }
    input.request.seal5 = Some(flow).filter(|_| !is_empty || options.applied.seal5.is_some());
    input.supported = settings.supported;
    Ok(input)
}

fn flow(settings: &Settings) -> Result<Seal5Flow> {
    let refuse = |keys: &[&str], message| Problem::new(message).at(settings.lines.find(1, keys));
    let line = |key: &str, value: &Option<String>, default: &str| {
        let value = value.as_deref().unwrap_or(default).trim();
        let in_name = |c| key != "prefix" && (c == '<' || c == '>');
        if value.contains(|c: char| c.is_control() || in_name(c))
            || (key == "author" && value.is_empty())
        {
            let problem = refuse(
                &["git:", &format!("{key}:")],
                format!("git does not accept {value:?} as `{key}`"),
            );
            return Err(problem.hint("write one line, and no `<` or `>` in a name").bad_input());
        }
        Ok(value.to_owned())
    };
    let name = settings.name.as_deref().unwrap_or("default").parse::<Name>();
    let git = &settings.git;
    Ok(Seal5Flow {
        name: name.map_err(|cause| refuse(&[], format!("`name`: {cause}")).bad_input())?,
        author: Author {
            name: line("author", &git.author, "Seal5")?,
            email: line("mail", &git.mail, "example@example.com")?,
        },
        prefix: line("prefix", &git.prefix, "")?,
        stages: BTreeSet::new(),
        tags_base: !settings.entries.iter().any(PatchEntry::is_applied),
        operands: None,
    })
}

/// The text after `insert_markers_llvm`: a major version, plus a suffix for a variant patch.
fn marker_suffix(entry: &PatchEntry) -> Option<&str> {
    entry.name.strip_prefix(MARKERS)?.strip_prefix("_llvm").filter(|_| entry.target() == "llvm")
}

fn marker_major(entry: &PatchEntry) -> Option<u32> {
    marker_suffix(entry)?.parse().ok()
}

/// Seal5's `gitignore` patch is one hunk without context, which `git apply` appends to a file of
/// any length. As an insertion at the end it does the same, on every LLVM.
fn ignore_rules(diff: &[u8]) -> Option<Insertion> {
    let mut hunk = diff.lines().skip_while(|line| !line.starts_with(b"@@ "));
    if hunk.next()?.starts_with(b"@@ -0,0") || !hunk.all(|line| line.starts_with(b"+")) {
        return None;
    }
    let diff = Diff::parse(diff).ok()?;
    let path = RepoPath::known(".gitignore");
    let text = diff.added_lines().remove(&path).filter(|_| diff.paths().len() == 1)?.into();
    Some(Insertion { paths: vec![path], at: vec!["end".parse().ok()?], text, llvm: None })
}

struct PatchStep<'a> {
    path: &'a Path,
    options: &'a Options,
    settings: &'a Settings,
    lookup: Lookup<'a>,
    flow: Seal5Flow,
    input: Input,
}

impl<'a> PatchStep<'a> {
    fn place(&self, entry: &PatchEntry) -> Place {
        Place { line: entry.line, ..Place::file(self.path.display()) }
    }

    fn takes(&self, stage: u8) -> bool {
        self.options.stages.is_empty() || self.options.stages.contains(&stage)
    }

    fn when(&self, entry: &PatchEntry) -> Result<When> {
        let Some(text) = &entry.onlyif else { return Ok(When::Always) };
        onlyif::when(text, self.options.version, self.settings.base_commit.as_deref()).map_err(
            |cause| {
                let hint = "seal5-patch does not run Python; compare \
                            `settings.llvm.state.version.major` or `….triple` with numbers, or \
                            use `enable` instead";
                let message =
                    format!("cannot evaluate `onlyif: {text}` of `{}`: {cause}", entry.name);
                Problem::new(message).at(self.place(entry)).hint(hint).bad_input()
            },
        )
    }

    /// The entry that our markers replace: preferably the one for this LLVM, but any will do, since
    /// ours fit every version. Returns `None` if the tree gets its markers some other way.
    fn marker_entry(&self) -> Option<&'a PatchEntry> {
        let version = self.options.version;
        let holds = |entry| self.when(entry).is_ok_and(|when| when.holds(version));
        let enabled = |entry: &PatchEntry| entry.enable != Some(false);
        let all = self.settings.entries.iter().filter(|entry| marker_suffix(entry).is_some());
        let is_variant = |entry| marker_major(entry).is_none();
        if all.clone().any(|e| e.is_applied() || (is_variant(e) && enabled(e) && holds(e))) {
            return None;
        }
        let possible =
            all.filter(|entry| !is_variant(entry) && self.when(entry) != Ok(When::Never));
        possible.min_by_key(|e| (marker_major(e) != Some(version.major), !holds(e), !enabled(e)))
    }

    fn patches(&mut self) -> Result<()> {
        let markers = self.marker_entry();
        let settings = self.settings;
        let mut names: HashSet<Name> = HashSet::new();
        let entries = settings.entries.iter().filter(|&entry| {
            marker_major(entry).is_none()
                || markers.is_some_and(|chosen| std::ptr::eq(chosen, entry))
        });
        Error::gather(entries.map(|entry| {
            let own = if marker_major(entry).is_some() { MARKERS } else { &entry.name };
            // Assign names before filtering, so that an entry gets the same name in every run.
            let name = own.parse().unwrap_or_else(|_| Name::from_words(own));
            let name = name.unless_taken(|name| names.contains(name) || name.is_reserved());
            names.insert(name.clone());
            if let Some(patch) = self.patch(entry, own, name)? {
                self.input.places.insert(patch.name.to_string(), self.place(entry));
                self.input.request.patches.push(patch);
            }
            Ok(())
        }))?;
        Ok(())
    }

    fn patch(&mut self, entry: &PatchEntry, title: &str, name: Name) -> Result<Option<Patch>> {
        let place = self.place(entry);
        let refuse = |cause: String, hint: &str| {
            Err(Problem::new(format!("`{}` {cause}", entry.name))
                .at(place.clone())
                .hint(hint)
                .bad_input())
        };
        if entry.stage() > LAST_STAGE {
            return refuse(
                format!("has stage {}", entry.stage()),
                "Seal5's stages run from 0 to 5",
            );
        }
        // The operands that Seal5 generates are incomplete, so use that entry even if applied.
        let is_operands = entry.name == OPERANDS.0;
        if !self.takes(entry.stage())
            || entry.enable == Some(false)
            || (entry.is_applied() && !is_operands)
        {
            return Ok(None);
        }
        let when = self.when(entry)?;
        let holds = when.holds(self.options.version);
        if when == When::Never || (!holds && (is_operands || entry.target() != "llvm")) {
            return Ok(None);
        }
        if entry.target() != "llvm" {
            let hint = "Seal5 patches only `llvm`; correct the target, or set `enable: false`";
            return refuse(format!("has the target `{}`", entry.target()), hint);
        }
        // The entries are sorted, so priorities that round to the same value keep their order.
        let priority = entry.priority().floor() as i32;
        if is_operands {
            let earlier = &self.input.request.patches;
            self.flow.operands.get_or_insert(OperandPosition::new(
                entry.stage(),
                priority,
                earlier,
            ));
            return Ok(None);
        }
        let mut patch = Patch { stage: entry.stage(), priority, ..Patch::new(name) };
        let comment = entry.comment.as_deref().map(str::trim).filter(|comment| !comment.is_empty());
        let comment = comment.map_or_else(|| format!("Apply patch: {title}"), str::to_owned);
        patch.header.message =
            Some(format!("{} {comment}", self.flow.prefix).trim_start().to_owned());
        patch.header.author = Some(self.flow.author.clone());
        if marker_major(entry).is_some() {
            patch.placements = generate::seal5_markers();
            return Ok(Some(patch));
        }
        if let When::Within(range) = when {
            patch.llvm = Some(range);
        }
        match self.fill(&mut patch, entry, &place) {
            Err(error) if !holds => {
                let cause = error.problems.first().map_or("", |problem| &problem.message);
                let message = format!(
                    "`{title}` is for another LLVM version and could not be read, so it will be \
                     missing if you rebase onto that version: {cause}"
                );
                self.input
                    .warnings
                    .push(Problem::new(message).at(place).hint("fix it, or set `enable: false`"));
                Ok(None)
            }
            filled => filled.map(|()| Some(patch)),
        }
    }

    fn fill(&self, patch: &mut Patch, entry: &PatchEntry, place: &Place) -> Result<()> {
        if let Some(index) = entry.index.as_ref().filter(|path| !path.as_os_str().is_empty()) {
            patch.placements = index::read(&self.lookup, &self.lookup.find(index, None, place)?)?;
        } else {
            // Seal5 makes one commit of a file, however many messages it contains.
            let parts = patch_file(self.lookup.files, &self.lookup.patch_file(entry, place)?)?;
            let diff = parts.iter().map(|part| &*part.diff).collect::<Vec<_>>().concat();
            match ignore_rules(&diff) {
                Some(insertion) => patch.placements.push(Placement::Insert(insertion)),
                None => patch.diff = diff.into(),
            }
        }
        Ok(())
    }

    /// Requests the operand types, if their stage is selected.
    fn operands(&mut self) -> Result<()> {
        let supported =
            |name| self.settings.supported.as_ref().is_some_and(|s| s.names.contains(name));
        let sets = self.settings.models.iter().flat_map(|model| &model.sets);
        // The settings list no set before Seal5's `transform`.
        if !self.settings.models.is_empty() {
            check_sets(&self.options.sets, &sets.clone().map(|set| set.name.clone()).collect())?;
        }
        let sets = sets
            .filter(|set| self.options.sets.is_empty() || self.options.sets.contains(&set.name));
        let mut needs = Needs::new();
        for need in sets.flat_map(|set| &set.needs).filter(|need| !supported(need.ty.name())) {
            needs.entry(need.ty.clone()).or_default().push(need.place.clone());
        }
        // Seal5 lists the entry only after `generate`, and a flow may skip that pass.
        let listed = self.settings.entries.iter().any(|entry| entry.name == OPERANDS.0);
        if !listed && !needs.is_empty() && self.takes(OPERANDS.1) {
            self.flow.operands =
                Some(OperandPosition::new(OPERANDS.1, Patch::DEFAULT_PRIORITY, &[]));
        }
        if self.flow.operands.is_some() {
            for (ty, mut places) in needs {
                self.input.places.insert(ty.to_string(), places.swap_remove(0));
                self.input.request.operands.insert(ty);
            }
        }
        Ok(())
    }

    /// Chooses the stages to tag: all selected ones, except those that Seal5 has finished and
    /// tagged. Warns about entries that are skipped because Seal5 applied them.
    fn choose_tagged_stages(&mut self) {
        let applied: Vec<_> =
            self.settings.entries.iter().filter(|entry| entry.is_applied()).collect();
        let reached = applied.iter().map(|entry| entry.stage()).max();
        // Only Seal5's metrics record the empty stages that it has tagged.
        let reached = reached.and(reached.max(self.settings.patched));
        let patches = &self.input.request.patches;
        let pending = |stage| {
            patches.iter().any(|it| it.stage == stage && it.applies_to(self.options.version))
        };
        let ours = |&stage: &u8| self.takes(stage) && (Some(stage) > reached || pending(stage));
        self.flow.stages = (0..=LAST_STAGE).filter(ours).collect();

        let mut skipped = applied.iter().filter(|e| self.takes(e.stage()) && e.name != OPERANDS.0);
        if let Some(first) = skipped.next() {
            let message = match skipped.count() {
                0 => format!("`{}` is marked `applied`, and is skipped", first.name),
                more => format!(
                    "`{}` and {more} more are marked `applied`, and are skipped",
                    first.name
                ),
            };
            let hint = "if this tree does not contain them, set `applied: false`";
            self.input.warnings.push(Problem::new(message).at(self.place(first)).hint(hint));
        }
    }
}
