//! The nodes that the RISC-V backend takes apart unless it has an instruction for them.

use crate::model::term::Op::{self, *};

/// A node that an instruction of the extension can stand for, whatever its operands.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Legal {
    pub op: Op,
    /// Any of these standard extensions has an instruction for it too.
    pub unless: Vec<&'static str>,
}

/// For such a node, the standard extension with which it reaches selection, if there is one.
pub fn provider(op: Op) -> Option<Option<&'static str>> {
    match op {
        Mul | MulHS | MulHU | MulHSU | SDiv | UDiv | SRem | URem | DivW | DivUW | RemUW => {
            Some(Some("m"))
        }
        Ctlz | Cttz | Ctpop | Bswap | Rotl | Rotr | SMin | SMax | UMin | UMax | ClzW | CtzW
        | RolW | RorW => Some(Some("zbb")),
        Abs | AbdS | AbdU | BitReverse | SAddSat | UAddSat | SSubSat | USubSat | AvgFloorS
        | AvgFloorU | AvgCeilS | AvgCeilU => Some(None),
        _ => None,
    }
}
