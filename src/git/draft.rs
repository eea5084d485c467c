//! Has git update the draft index.

use std::{
    fs::{self, File},
    io::{self, BufReader, Read, Seek, SeekFrom, Write},
    path::Path,
};

use bstr::ByteSlice;

use super::{
    Delta, Id, Staged, TreeEntry,
    lock::Lock,
    process::{Call, Waiting},
};
use crate::error::{Context, Result};

/// Git spends most of the time that it takes to write an index on the checksum at its end, and we
/// can compute that several times faster. A split index is named by its checksum, so git must.
const WITHOUT_CHECKSUM: [&str; 2] = ["index.skipHash=true", "core.splitIndex=false"];

/// A path outside the worktree makes git exit without writing. A signal might reach only a wrapper
/// around git.
const PATH_THAT_CANCELS: &[u8] = b"..\0";

/// A `git update-index` that has the new entries, and waits for their files to be written.
/// Dropping it leaves the draft as it was.
pub struct IndexUpdate<'a> {
    lock: &'a Lock<'a>,
    git: Option<Waiting<'a>>,
    written: Vec<&'a Delta>,
    needs_checksum: bool,
}

impl IndexUpdate<'_> {
    /// Has git record the files' times, and write the draft.
    pub fn finish(mut self) -> Result<()> {
        let paths = nul_ended(self.written.iter().map(|delta| delta.path.as_bytes()));
        self.git.take().map_or(Ok(()), |git| git.finish(&paths))?;
        let (draft, hash) = (self.lock.draft_index(), self.lock.repo.objects.hash);
        let added = if self.needs_checksum { add_checksum(&draft, hash) } else { Ok(()) };
        added.context(|| format!("write {}", draft.display()))
    }
}

impl Drop for IndexUpdate<'_> {
    fn drop(&mut self) {
        if let Some(git) = self.git.take() {
            _ = git.finish(PATH_THAT_CANCELS);
        }
    }
}

impl Lock<'_> {
    pub fn on_draft<'a>(&'a self, settings: &[&str], args: &[&str]) -> Call<'a> {
        self.repo.git.configured(settings, args).index(&self.draft_index()).holding(&self.file)
    }

    /// Each entry goes in before its file is read, so that git keeps its mode and line ends.
    pub fn start_index_update<'a>(&'a self, deltas: &'a [Delta]) -> Result<IndexUpdate<'a>> {
        let needs_checksum = self.can_add_checksum().context(|| "read the index".into())?;
        let settings: &[_] = if needs_checksum { &WITHOUT_CHECKSUM } else { &[] };
        let (written, removed): (Vec<_>, Vec<_>) = deltas.iter().partition(|d| d.new.is_some());
        // By force, since the files are still there.
        let removed = removed.iter().map(|delta| Path::new(".").join(delta.path.to_path_lossy()));
        let mut call = self.on_draft(settings, &["update-index", "--force-remove"]).args(removed);
        call = call.args(["--no-force-remove", "--add", "--replace"]);
        for delta in &written {
            if let Some(TreeEntry { mode, id }) = delta.new {
                call = call.args(["--cacheinfo".into(), format!("{mode:o}"), id.to_string()]);
                call = call.args([delta.path.to_os_str_lossy()]);
            }
        }
        let git = Some(call.args(["-z", "--stdin"]).start()?);
        Ok(IndexUpdate { lock: self, git, written, needs_checksum })
    }

    /// Whether the user's index has a checksum, and is not split.
    fn can_add_checksum(&self) -> io::Result<bool> {
        let mut files = fs::read_dir(&self.repo.git.dir)?.flatten();
        let is_split =
            files.any(|file| file.file_name().as_encoded_bytes().starts_with(b"sharedindex."));
        Ok(!is_split && has_checksum(&File::open(self.draft_index())?, self.repo.objects.hash)?)
    }

    /// Replaces the draft's entries at these paths.
    pub fn stage(&self, staged: &Staged) -> Result<()> {
        self.set_entries(
            staged.iter().map(|(path, stages)| (path.as_str().as_bytes(), stages.clone())),
        )
    }

    pub fn set_entries<'p>(
        &self,
        entries: impl Iterator<Item = (&'p [u8], Vec<(u8, TreeEntry)>)>,
    ) -> Result<()> {
        let input = self.index_info(entries);
        if !input.is_empty() {
            self.on_draft(&[], &["update-index", "-z", "--index-info"]).input(&input).run()?;
        }
        Ok(())
    }

    pub fn index_info<'p>(
        &self,
        entries: impl Iterator<Item = (&'p [u8], Vec<(u8, TreeEntry)>)>,
    ) -> Vec<u8> {
        let gone = (0, TreeEntry { mode: 0, id: Id(self.repo.objects.hash.null()) });
        let lines = entries.flat_map(|(path, stages)| {
            [gone].into_iter().chain(stages).map(move |(stage, TreeEntry { mode, id })| {
                [format!("{mode:o} {id} {stage}\t").as_bytes(), path, b"\0"].concat()
            })
        });
        lines.flatten().collect()
    }
}

fn has_checksum(mut index: &File, hash: gix_hash::Kind) -> io::Result<bool> {
    let mut checksum = hash.null();
    index.seek(SeekFrom::End(-(hash.len_in_bytes() as i64)))?;
    index.read_exact(checksum.as_mut_slice())?;
    Ok(!checksum.is_null())
}

/// Makes the file what git would have written without `index.skipHash`, which 2.39 ignores.
fn add_checksum(path: &Path, hash: gix_hash::Kind) -> io::Result<()> {
    let mut index = File::options().read(true).write(true).open(path)?;
    if has_checksum(&index, hash)? {
        return Ok(());
    }
    let before = index.metadata()?;
    index.rewind()?;
    let content = (&index).take(before.len() - hash.len_in_bytes() as u64);
    let mut hashed = gix_hash::io::Write::new(io::sink(), hash);
    io::copy(&mut BufReader::with_capacity(1 << 17, content), &mut hashed)?;
    index.write_all(hashed.hash.try_finalize().map_err(io::Error::other)?.as_bytes())?;
    // Git judges same-second edits by the index's own time.
    index.set_modified(before.modified()?)
}

pub fn nul_ended<'a>(paths: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    paths.flat_map(|path| path.iter().chain(b"\0")).copied().collect()
}
