//! The standard instruction formats into which upstream's fixups write, as the ISA defines them.

use crate::model::imm::{Encoding, Kind, Layout, Range, Shape, Values};

pub struct Format {
    /// Its `InstFormat` def.
    pub name: &'static str,
    layout: &'static str,
    /// The fixup for a label, if this is the format of a branch or a jump.
    pub label_fixup: Option<&'static str>,
}

const fn format(name: &'static str, layout: &'static str, fixup: Option<&'static str>) -> Format {
    Format { name, layout, label_fixup: fixup }
}

const FORMATS: [Format; 7] = [
    format("InstFormatI", "31:20", None),
    format("InstFormatS", "31:25,11:7", None),
    format("InstFormatU", "31:12", None),
    format("InstFormatB", "31,7,30:25,11:8", Some("fixup_riscv_branch")),
    format("InstFormatJ", "31,19:12,20,30:21", Some("fixup_riscv_jal")),
    format("InstFormatCB", "12,6:5,2,11:10,4:3", Some("fixup_riscv_rvc_branch")),
    format("InstFormatCJ", "12,8,10:9,6,7,2,11,5:3", Some("fixup_riscv_rvc_jump")),
];

impl Format {
    pub fn named(name: &str) -> Option<&'static Self> {
        FORMATS.iter().find(|format| format.name == name)
    }

    pub fn layout(&self) -> Layout {
        self.layout.parse().expect("a built-in layout")
    }
}

/// Upstream's fixup for a label of this shape. The range must be the standard one too, since a
/// linker fills in any distance that the field can hold.
pub fn standard_fixup(shape: Shape) -> Option<&'static str> {
    let Kind::Label(layout) = shape.kind else { return None };
    let reach = 1 << layout.width();
    let is_standard = shape.encoding == Encoding::ShiftedRight(1)
        && Values::new(-reach, reach - 1, 2, false).map(Range::both) == Some(shape.range);
    FORMATS.iter().find(|format| is_standard && format.layout() == layout)?.label_fixup
}
