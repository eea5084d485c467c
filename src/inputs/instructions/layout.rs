//! Works out where an encoding has its fixed bits, and each bit of each field.

use std::collections::BTreeMap;

use super::{Unfit, fields::check_pieces, unfit};
use crate::{
    coredsl::{Content, Encoding},
    model::imm::Layout,
};

pub struct EncodedBits {
    pub size: u8,
    pub opcode: u64,
    /// For each field, the place of each of its bits.
    places: Vec<BTreeMap<u32, u8>>,
}

fn size(encoding: &Encoding) -> Result<u8, Unfit> {
    if let Some(part) = encoding.parts.iter().find(|part| part.width.is_none()) {
        let cause = format!("has `{}` in its encoding, whose width is not known", part.text);
        return unfit(cause, "write it with its width, as in `5'b00000`");
    }
    match encoding.length() {
        Some(length @ (16 | 32 | 48)) => Ok(length as u8),
        Some(length) => {
            let cause = format!(
                "has an encoding of {length} bits, but LLVM decodes only 16, 32 or 48 bits"
            );
            unfit(cause, "check the width of each of its parts")
        }
        None => {
            unfit("has `encoding: auto`, which is not supported".into(), "write out its encoding")
        }
    }
}

impl EncodedBits {
    pub fn of(encoding: &Encoding) -> Result<Self, Unfit> {
        let size = size(encoding)?;
        let mut opcode = 0;
        let mut fixed = 0u64;
        let mut at = 0;
        let mut places = vec![BTreeMap::new(); encoding.fields.len()];
        for part in encoding.parts.iter().rev() {
            let width = part.width.unwrap_or(0);
            match part.content {
                Content::Constant(ref value) => {
                    opcode |= value.low_u64() << at;
                    fixed |= ((1 << width) - 1) << at;
                }
                Content::Piece { field, low, is_reversed } => {
                    let place = |bit| at + if is_reversed { width - 1 - bit } else { bit };
                    places[field].extend((0..width).map(|bit| (low + bit, place(bit) as u8)));
                }
            }
            at += width;
        }
        let is_sure_zero = |bits: u64| fixed & !opcode & bits != 0;
        let (fits, rule) = match size {
            16 => (is_sure_zero(0b11), "a 16-bit encoding must not end in 11"),
            32 => (
                opcode & 0b11 == 0b11 && is_sure_zero(0b11100),
                "a 32-bit encoding must end in 11, and not in 11111",
            ),
            _ => (
                opcode & 0b11111 == 0b11111 && is_sure_zero(0b100000),
                "a 48-bit encoding must end in 011111",
            ),
        };
        if !fits {
            let cause =
                format!("has {size} bits, but its lowest bits indicate a different length: {rule}");
            return unfit(cause, "correct its opcode");
        }
        Ok(Self { size, opcode, places })
    }

    pub fn layout(&self, encoding: &Encoding, index: usize) -> Result<Layout, Unfit> {
        let Some(layout) = Layout::new(&Vec::from_iter(self.places[index].values().copied()))
        else {
            return unfit(
                "is declared but missing from the encoding".into(),
                "add it to the encoding",
            );
        };
        check_pieces(&encoding.fields[index])?;
        let is_its =
            |content: &Content| matches!(*content, Content::Piece { field, .. } if field == index);
        let pieces = encoding.parts.iter().filter(|part| is_its(&part.content));
        if pieces.filter_map(|part| part.width).sum::<u32>() != u32::from(layout.width()) {
            return unfit("is encoded twice".into(), "encode each bit once");
        }
        Ok(layout)
    }
}
