//! The example extension, built into the binary.

use super::{Input, Options};
use crate::error::{Problem, Result};

pub fn read(_options: &Options) -> Result<Input> {
    Err(Problem::new("the example is not written yet").refused())
}
