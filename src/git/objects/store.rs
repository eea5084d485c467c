//! The objects in one object directory.

use std::{
    path::Path,
    sync::{Arc, Mutex},
};

use gix_object::{Find, Kind};

use super::locked;
use crate::{
    error::{Context, Result},
    tree::{Bytes, Id},
};

type Handle = gix_odb::store::Handle<Arc<gix_odb::Store>>;

pub struct Store {
    objects: Arc<gix_odb::Store>,
    /// Each handle has a large, aligned buffer. A new one for each read would fragment the heap.
    idle: Mutex<Vec<Handle>>,
}

impl Store {
    pub fn open(dir: &Path, hash: gix_hash::Kind) -> Result<Arc<Self>> {
        let opened = gix_odb::Store::at_opts(dir.into(), hash, &mut [].into_iter(), <_>::default());
        let objects = Arc::new(opened.context(|| format!("open {}", dir.display()))?);
        Ok(Arc::new(Self { objects, idle: Mutex::default() }))
    }

    pub fn read(&self, id: Id) -> Result<Option<(Kind, Bytes)>> {
        let handle = locked(&self.idle).pop().unwrap_or_else(|| self.objects.to_handle_arc());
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
