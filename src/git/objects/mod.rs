//! Reads objects, and holds new ones in memory until something needs them on disk.

mod delta;
mod pack;
mod store;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
};

use bstr::ByteSlice;
use gix_object::{CommitRefIter, Exists, Kind, TagRefIter, TreeRefIter};

use self::{delta::PackDelta, store::Store};
use super::{Id, Repo, process::Git};
use crate::{
    error::{Context, Problem, Result},
    tree::Bytes,
};

/// Past this many bytes the cache is emptied, so that memory stays flat.
const CACHE_BYTES: usize = 16 << 20;

/// The longest chain of deltas, which is git's default too.
const MAX_DEPTH: usize = 50;

#[derive(Default)]
struct Cache {
    objects: HashMap<Id, (Kind, Bytes)>,
    bytes: usize,
}

/// An object that is not on disk yet. Most are deltas, so a long series needs little memory.
struct NewObject {
    id: Id,
    kind: Kind,
    content: Content,
    /// How many deltas it takes to get its data.
    depth: usize,
}

enum Content {
    Whole(Bytes),
    Delta(Base, PackDelta),
}

enum Base {
    New(Arc<NewObject>),
    OnDisk(Id),
}

pub struct Objects {
    pub hash: gix_hash::Kind,
    git: Git,
    dir: PathBuf,
    store: Mutex<Arc<Store>>,
    alternates: OnceLock<Vec<Arc<Store>>>,
    cache: Mutex<Cache>,
    new: Mutex<HashMap<Id, Arc<NewObject>>>,
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Objects {
    pub fn open(git: Git, dir: PathBuf, hash: gix_hash::Kind) -> Result<Self> {
        let store = Mutex::new(Store::open(&dir, hash)?);
        Ok(Self {
            hash,
            git,
            dir,
            store,
            alternates: OnceLock::new(),
            cache: Mutex::default(),
            new: Mutex::default(),
        })
    }

    /// The repository's own store, then each alternate as git finds it. gix follows alternates too,
    /// but resolves a relative path in a nested one against the wrong folder.
    fn stores(&self) -> impl Iterator<Item = Arc<Store>> {
        let ask_git = || {
            let report = self.git.call(&["count-objects", "-v"]).run().unwrap_or_default();
            let open = |line: &[u8]| {
                let quoted = line.strip_prefix(b"alternate: ")?.as_bstr();
                let (dir, _) = gix_quote::ansi_c::undo(quoted).ok()?;
                Store::open(&dir.to_path_lossy(), self.hash).ok()
            };
            report.lines().filter_map(open).collect()
        };
        let own = locked(&self.store).clone();
        let alternates = std::iter::once_with(move || self.alternates.get_or_init(ask_git).clone());
        [own].into_iter().chain(alternates.flatten())
    }

    fn reopen_store(&self) -> Result<()> {
        Store::open(&self.dir, self.hash).map(|store| *locked(&self.store) = store)
    }

    fn cached(&self, id: Id) -> Option<(Kind, Bytes)> {
        locked(&self.cache).objects.get(&id).cloned()
    }

    fn add_to_cache(&self, id: Id, kind: Kind, data: Bytes) -> Result<(Kind, Bytes)> {
        let mut cache = locked(&self.cache);
        if cache.bytes > CACHE_BYTES {
            *cache = Cache::default();
            // The pages of the packs that have been read go with the old store.
            self.reopen_store()?;
        }
        cache.bytes += data.len();
        cache.objects.insert(id, (kind, data.clone()));
        Ok((kind, data))
    }

    fn new_object(&self, id: Id) -> Option<Arc<NewObject>> {
        locked(&self.new).get(&id).cloned()
    }

    /// An object that this repository has, without asking a promisor remote.
    pub fn local(&self, id: Id) -> Result<Option<(Kind, Bytes)>> {
        if let Some(object) = self.cached(id) {
            return Ok(Some(object));
        }
        let Some(new) = self.new_object(id) else { return self.read_from_disk(id) };
        self.add_to_cache(id, new.kind, self.data_of(&new)?).map(Some)
    }

    fn read_from_disk(&self, id: Id) -> Result<Option<(Kind, Bytes)>> {
        for store in self.stores() {
            if let Some((kind, data)) = store.read(id)? {
                return self.add_to_cache(id, kind, data).map(Some);
            }
        }
        Ok(None)
    }

    fn data_of(&self, object: &NewObject) -> Result<Bytes> {
        let (base, delta) = match (&object.content, self.cached(object.id)) {
            (_, Some((_, data))) => return Ok(data),
            (Content::Whole(data), _) => return Ok(data.clone()),
            (Content::Delta(Base::New(base), delta), _) => (self.data_of(base)?, delta),
            (Content::Delta(Base::OnDisk(id), delta), _) => {
                let base =
                    self.cached(*id).map_or_else(|| self.read_from_disk(*id), |it| Ok(Some(it)));
                let gone = || Problem::new(format!("the object {id} is gone")).refused();
                (base?.ok_or_else(gone)?.1, delta)
            }
        };
        Ok(delta.apply(&base).into())
    }

    pub fn id_of(&self, kind: Kind, data: &[u8]) -> Result<Id> {
        gix_object::compute_hash(self.hash, kind, data).map(Id).context(|| "hash an object".into())
    }

    /// Adds an object in memory. `previous` is the one that it replaces, and so probably resembles.
    pub fn add(&self, kind: Kind, data: Bytes, previous: Option<Id>) -> Result<Id> {
        let id = self.id_of(kind, &data)?;
        let mut object = NewObject { id, kind, content: Content::Whole(data.clone()), depth: 0 };
        if let Some(previous) = previous
            && let Some((_, old)) = self.local(previous)?.filter(|(other, _)| *other == kind)
            && let base = self.new_object(previous)
            && let depth @ ..MAX_DEPTH = base.as_ref().map_or(0, |base| base.depth)
            && let Some(delta) = PackDelta::between(&old, &data)
        {
            let base = base.map_or(Base::OnDisk(previous), Base::New);
            (object.content, object.depth) = (Content::Delta(base, delta), depth + 1);
        }
        locked(&self.new).entry(id).or_insert(Arc::new(object));
        self.add_to_cache(id, kind, data).map(|_| id)
    }

    /// Writes the new objects that `roots` lead to.
    pub fn save(&self, roots: impl IntoIterator<Item = Id>) -> Result<()> {
        let reached = self.new_objects_from(roots)?;
        if reached.is_empty() {
            return Ok(());
        }
        let loose = gix_odb::loose::Store::at(&self.dir, self.hash);
        let all = locked(&self.store).snapshot();
        // Git gets a loose object again, and renews it so that a running `git gc` leaves it alone.
        let is_packed = |Id(id): &Id| !id.is_empty_tree() && all.exists(id) && !loose.contains(id);
        let mut unpacked = reached.clone();
        unpacked.retain(|id, _| !is_packed(id));
        self.store(&unpacked, &self.dir)?;
        // A store has room for only so many new packs.
        self.reopen_store()?;
        locked(&self.new).retain(|id, _| !reached.contains_key(id));
        Ok(())
    }

    /// Writes those objects to another folder, and keeps them in memory.
    pub fn copy_to(&self, dir: &Path, roots: impl IntoIterator<Item = Id>) -> Result<()> {
        self.store(&self.new_objects_from(roots)?, dir)
    }

    fn new_objects_from(
        &self,
        roots: impl IntoIterator<Item = Id>,
    ) -> Result<HashMap<Id, Arc<NewObject>>> {
        let (mut todo, mut reached) = (Vec::from_iter(roots), HashMap::new());
        while let Some(id) = todo.pop() {
            let Some(object) = self.new_object(id) else { continue };
            if reached.insert(id, object.clone()).is_some() || object.kind == Kind::Blob {
                continue;
            }
            let data = self.data_of(&object)?;
            let commit = || CommitRefIter::from_bytes(&data, self.hash);
            match object.kind {
                Kind::Tree => {
                    let entries = TreeRefIter::from_bytes(&data, self.hash).flatten();
                    todo.extend(entries.map(|entry| Id(entry.oid.into())));
                }
                Kind::Commit => {
                    todo.extend(commit().parent_ids().chain(commit().tree_id()).map(Id))
                }
                _ => todo.extend(TagRefIter::from_bytes(&data, self.hash).target_id().map(Id)),
            }
        }
        Ok(reached)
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
        let prefix = gix_hash::Prefix::from_hex(hex).ok()?;
        let look_up = |store: Arc<Store>| store.snapshot().lookup_prefix(prefix, None).ok()?;
        let id = Id(self.objects.stores().find_map(look_up)?.ok()?);
        matches!(self.objects.local(id), Ok(Some((Kind::Blob, _)))).then_some(id)
    }

    pub fn empty_tree(&self) -> Result<Id> {
        self.objects.add(Kind::Tree, Bytes::default(), None)
    }

    /// Writes a new commit that no ref will point to.
    pub fn save(&self, commit: Id) -> Result<()> {
        self.objects.save([commit])
    }

    pub fn add_blob(&self, data: Bytes) -> Result<Id> {
        self.objects.add(Kind::Blob, data, None)
    }
}
