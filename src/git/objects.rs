//! Reads objects, and holds new ones in memory until something needs them on disk.

use std::{
    collections::HashMap,
    fs,
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::SystemTime,
};

use gix_object::{CommitRefIter, Exists, Find, Kind, TagRefIter, TreeRefIter, Write};
use rayon::prelude::*;

use super::{Id, Repo};
use crate::{
    error::{Context, Problem, Result},
    tree::Bytes,
};

/// Past this, read objects are forgotten and new ones go to disk, so memory stays flat.
const BUDGET: usize = 8 << 20;

#[derive(Default)]
struct Cache {
    objects: HashMap<Id, (Kind, Bytes)>,
    bytes: usize,
}

impl Cache {
    fn insert(&mut self, id: Id, kind: Kind, data: Bytes) {
        self.bytes += data.len();
        self.objects.insert(id, (kind, data));
    }
}

pub struct Objects {
    pub hash: gix_hash::Kind,
    store: Mutex<Arc<gix_odb::Store>>,
    loose: gix_odb::loose::Store,
    read: Mutex<Cache>,
    new: Mutex<Cache>,
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

fn open_store(dir: &Path, hash: gix_hash::Kind) -> Result<Arc<gix_odb::Store>> {
    let store = gix_odb::Store::at_opts(dir.into(), hash, &mut [].into_iter(), <_>::default());
    store.map(Arc::new).context(|| format!("open {}", dir.display()))
}

fn write_loose(store: &gix_odb::loose::Store, id: Id, kind: Kind, data: &[u8]) -> Result<()> {
    let written = store.write_buf_with_known_id(kind, data, id.0);
    let written = written.map(drop).map_err(|error| format!("{error:#}"));
    written.context(|| format!("write to {}", store.path().display()))
}

impl Objects {
    pub fn open(dir: &Path, hash: gix_hash::Kind) -> Result<Self> {
        Ok(Self {
            hash,
            store: Mutex::new(open_store(dir, hash)?),
            loose: gix_odb::loose::Store::at(dir, hash),
            read: Mutex::default(),
            new: Mutex::default(),
        })
    }

    /// An object that this repository has, without asking a promisor remote.
    pub fn local(&self, id: Id) -> Result<Option<(Kind, Bytes)>> {
        for held in [&self.new, &self.read] {
            if let Some(object) = locked(held).objects.get(&id) {
                return Ok(Some(object.clone()));
            }
        }
        let mut data = Vec::new();
        let handle = locked(&self.store).to_handle_arc();
        let found = handle.try_find(&id.0, &mut data);
        let Some(found) = found.context(|| format!("read the object {id}"))? else {
            return Ok(None);
        };
        let (kind, data) = (found.kind, Bytes::from(found.data));
        let mut read = locked(&self.read);
        if read.bytes > BUDGET {
            *read = Cache::default();
            // The pages of the packs that have been read go with the old store.
            *locked(&self.store) = open_store(self.loose.path(), self.hash)?;
        }
        read.insert(id, kind, data.clone());
        Ok(Some((kind, data)))
    }

    pub fn id_of(&self, kind: Kind, data: &[u8]) -> Result<Id> {
        gix_object::compute_hash(self.hash, kind, data).map(Id).context(|| "hash an object".into())
    }

    pub fn add(&self, kind: Kind, data: Bytes) -> Result<Id> {
        let id = self.id_of(kind, &data)?;
        let mut new = locked(&self.new);
        let full = (new.bytes > BUDGET).then(|| std::mem::take(&mut *new));
        new.insert(id, kind, data);
        drop(new);
        full.map_or(Ok(()), |full| self.write(full.objects))?;
        Ok(id)
    }

    /// Writes the new objects that `roots` lead to.
    pub fn save(&self, roots: impl IntoIterator<Item = Id>) -> Result<()> {
        self.write(self.take_new(roots))
    }

    /// Writes those objects to another folder, and keeps them in memory.
    pub fn copy_to(&self, dir: &Path, roots: impl IntoIterator<Item = Id>) -> Result<()> {
        let store = gix_odb::loose::Store::at(dir, self.hash);
        for (id, (kind, data)) in self.take_new(roots) {
            write_loose(&store, id, kind, &data)?;
            locked(&self.new).insert(id, kind, data);
        }
        Ok(())
    }

    fn take_new(&self, roots: impl IntoIterator<Item = Id>) -> HashMap<Id, (Kind, Bytes)> {
        let mut todo: Vec<Id> = roots.into_iter().collect();
        let (mut reached, mut new) = (HashMap::new(), locked(&self.new));
        while let Some(id) = todo.pop() {
            let Some((kind, data)) = new.objects.remove(&id) else { continue };
            match kind {
                Kind::Tree => {
                    let entries = TreeRefIter::from_bytes(&data, self.hash).flatten();
                    todo.extend(entries.map(|entry| Id(entry.oid.into())));
                }
                Kind::Commit => {
                    let commit = || CommitRefIter::from_bytes(&data, self.hash);
                    todo.extend(commit().parent_ids().chain(commit().tree_id()).map(Id));
                }
                Kind::Tag => {
                    todo.extend(TagRefIter::from_bytes(&data, self.hash).target_id().map(Id))
                }
                Kind::Blob => {}
            }
            new.bytes -= data.len();
            reached.insert(id, (kind, data));
        }
        reached
    }

    fn write(&self, objects: HashMap<Id, (Kind, Bytes)>) -> Result<()> {
        let handle = || {
            let mut handle = locked(&self.store).to_handle_arc();
            handle.refresh_never();
            handle
        };
        objects.into_par_iter().try_for_each_init(handle, |handle, (id, (kind, data))| {
            // As git does, renew a loose object so that a running `git gc` leaves it alone.
            let present = match fs::File::open(self.loose.object_path(&id.0)) {
                Ok(file) => file.set_modified(SystemTime::now()).is_ok(),
                Err(_) => !id.0.is_empty_tree() && handle.exists(&id.0),
            };
            if present { Ok(()) } else { write_loose(&self.loose, id, kind, &data) }
        })
    }
}

impl Repo {
    /// An object of a known kind. Git fetches it if this is a partial clone.
    pub(super) fn object(&self, id: Id, kind: Kind) -> Result<Bytes> {
        match self.objects.local(id)? {
            Some((found, data)) if found == kind => Ok(data),
            Some((found, _)) => {
                Err(Problem::new(format!("{id} is a {found}, not a {kind}")).refused())
            }
            None => {
                let ask = self.git.call(&["cat-file", &kind.to_string(), &id.to_string()]);
                ask.run().map(Bytes::from)
            }
        }
    }

    pub fn blob(&self, id: Id) -> Result<Bytes> {
        self.object(id, Kind::Blob)
    }

    /// The blob that a diff's `index` line names, perhaps abbreviated.
    pub fn blob_named(&self, hex: &str) -> Option<Id> {
        let mut handle = locked(&self.objects.store).to_handle_arc();
        handle.refresh_never();
        let id =
            Id(handle.lookup_prefix(gix_hash::Prefix::from_hex(hex).ok()?, None).ok()??.ok()?);
        matches!(self.objects.local(id), Ok(Some((Kind::Blob, _)))).then_some(id)
    }

    pub fn empty_tree(&self) -> Result<Id> {
        self.objects.add(Kind::Tree, Bytes::default())
    }

    /// Writes a new commit that no ref will point to.
    pub fn save(&self, commit: Id) -> Result<()> {
        self.objects.save([commit])
    }

    pub fn add_blob(&self, data: Bytes) -> Result<Id> {
        self.objects.add(Kind::Blob, data)
    }
}
