//! Seal5's settings as a request: what its own patch step would do with them.

use std::path::Path;

use super::{Input, Options};
use crate::error::{Problem, Result};

pub fn read(_path: &Path, _options: &Options) -> Result<Input> {
    Err(Problem::new("no reader is built in yet").refused())
}
