//! The objects in one object directory.

use std::{
    path::Path,
    sync::{Arc, Mutex},
};

use gix_object::{Find, Kind};
use gix_odb::Cache;
use gix_pack::cache::lru::MemoryCappedHashmap;

use super::locked;
use crate::{
    error::{Context, Result},
    tree::{Bytes, Id},
};

type Handle = gix_odb::store::Handle<Arc<gix_odb::Store>>;

/// Keeps the bases of recent deltas, since a series is read one version of a file after the other.
const DELTA_CACHE_BYTES: usize = 4 << 20;

pub struct Store {
    objects: Arc<gix_odb::Store>,
    /// Each handle has a large, aligned buffer. A new one for each read would fragment the heap.
    idle: Mutex<Vec<Cache<Handle>>>,
}

impl Store {
    pub fn open(dir: &Path, hash: gix_hash::Kind) -> Result<Arc<Self>> {
        let opened =
            gix_odb::Store::at_opts(dir.into(), hash, &mut [].into_iter(), Default::default());
        let objects = Arc::new(opened.context(|| format!("open {}", dir.display()))?);
        Ok(Arc::new(Self { objects, idle: Mutex::default() }))
    }

    pub fn read(&self, id: Id) -> Result<Option<(Kind, Bytes)>> {
        let handle = locked(&self.idle).pop().unwrap_or_else(|| {
            Cache::from(self.objects.to_handle_arc())
                .with_pack_cache(|| Box::new(MemoryCappedHashmap::new(DELTA_CACHE_BYTES)))
        });
        let mut buffer = Vec::new();
        let found = handle.try_find(&id.0, &mut buffer);
        locked(&self.idle).push(handle);
        let found = found.context(|| format!("read the object {id}"))?;
        Ok(found.map(|found| (found.kind, found.data.into())))
    }

    /// A handle that does not look for new packs when it misses an object.
    pub fn snapshot(&self) -> Handle {
        let mut handle = self.objects.to_handle_arc();
        handle.refresh_never();
        handle
    }
}
