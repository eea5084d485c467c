//! Stores new objects by handing git one pack. Git then applies its own settings, such as
//! `core.sharedRepository` and `core.fsync`, and checks every object.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, BufWriter, Seek, Write},
    path::Path,
    sync::Arc,
};

use flate2::{Compression, write::ZlibEncoder};
use gix_object::Kind;
use gix_pack::data::{Version, entry::Header, header};
use rayon::prelude::*;

use super::{Base, Content, NewObject, Objects};
use crate::{
    error::{Context, Result},
    tree::Id,
};

/// Fewer objects than this are stored loose, as git does after a fetch.
const UNPACK_LIMIT: usize = 100;

/// Objects are compressed in parallel, this many at a time.
const BATCH: usize = 64;

impl Objects {
    /// Has git store `objects` in the object directory `dir`.
    pub(super) fn store(&self, objects: &HashMap<Id, Arc<NewObject>>, dir: &Path) -> Result<()> {
        if objects.is_empty() {
            return Ok(());
        }
        let command: &[_] = match objects.len() {
            ..UNPACK_LIMIT => &["unpack-objects", "-q"],
            _ => &["index-pack", "--stdin"],
        };
        let pack = self.write_pack(objects, dir)?;
        self.git.call(command).env("GIT_OBJECT_DIRECTORY", dir).input_file(pack).run().map(drop)
    }

    fn write_pack(&self, objects: &HashMap<Id, Arc<NewObject>>, dir: &Path) -> Result<File> {
        let step = || format!("write to {}", dir.display());
        let file = tempfile::tempfile_in(dir).context(step)?;
        let mut pack = gix_hash::io::Write::new(BufWriter::new(file), self.hash);
        pack.write_all(&header::encode(Version::V2, objects.len() as u32)).context(step)?;
        // In a partial clone, git would try to fetch a base that comes after its delta.
        let mut sorted = Vec::from_iter(objects.values());
        sorted.sort_by_key(|object| (object.depth, object.id));
        for batch in sorted.chunks(BATCH) {
            let entries = batch.par_iter().map(|object| self.pack_entry(object, objects));
            for entry in entries.collect::<Result<Vec<_>>>()? {
                pack.write_all(&entry).context(step)?;
            }
        }
        let (checksum, mut out) = (pack.hash.try_finalize().context(step)?, pack.inner);
        out.write_all(checksum.as_bytes()).and_then(|()| out.rewind()).context(step)?;
        out.into_inner().context(step)
    }

    /// A delta if its base is in the pack too, and else the whole object.
    fn pack_entry(
        &self,
        object: &NewObject,
        pack: &HashMap<Id, Arc<NewObject>>,
    ) -> Result<Vec<u8>> {
        let entry = match (&object.content, object.kind) {
            (Content::Delta(Base::New(base), delta), _)
                if pack.get(&base.id).is_some_and(|packed| Arc::ptr_eq(packed, base)) =>
            {
                compressed(Header::RefDelta { base_id: base.id.0 }, &delta.encode())
            }
            (_, Kind::Blob) => compressed(Header::Blob, &self.data_of(object)?),
            (_, Kind::Tree) => compressed(Header::Tree, &self.data_of(object)?),
            (_, Kind::Commit) => compressed(Header::Commit, &self.data_of(object)?),
            (_, Kind::Tag) => compressed(Header::Tag, &self.data_of(object)?),
        };
        entry.context(|| format!("compress the object {}", object.id))
    }
}

fn compressed(header: Header, data: &[u8]) -> io::Result<Vec<u8>> {
    let mut entry = Vec::new();
    header.write_to(data.len() as u64, &mut entry)?;
    let mut encoder = ZlibEncoder::new(entry, Compression::fast());
    encoder.write_all(data)?;
    encoder.finish()
}
