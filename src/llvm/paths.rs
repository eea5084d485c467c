//! The paths of the RISC-V backend files that we read and extend.

pub const BACKEND: &str = "llvm/lib/Target/RISCV";
/// The top-level TableGen file.
pub const ROOT: &str = "llvm/lib/Target/RISCV/RISCV.td";
pub const BASE_INFO: &str = "llvm/lib/Target/RISCV/MCTargetDesc/RISCVBaseInfo.h";
pub const ASM_PARSER: &str = "llvm/lib/Target/RISCV/AsmParser/RISCVAsmParser.cpp";
pub const INSTR_INFO: &str = "llvm/lib/Target/RISCV/RISCVInstrInfo.cpp";
pub const DISASSEMBLER: &str = "llvm/lib/Target/RISCV/Disassembler/RISCVDisassembler.cpp";
pub const CODE_EMITTER: &str = "llvm/lib/Target/RISCV/MCTargetDesc/RISCVMCCodeEmitter.cpp";
pub const ASM_BACKEND: &str = "llvm/lib/Target/RISCV/MCTargetDesc/RISCVAsmBackend.cpp";
pub const FIXUP_KINDS: &str = "llvm/lib/Target/RISCV/MCTargetDesc/RISCVFixupKinds.h";
pub const PRINTER_HEADER: &str = "llvm/lib/Target/RISCV/MCTargetDesc/RISCVInstPrinter.h";
pub const PRINTER: &str = "llvm/lib/Target/RISCV/MCTargetDesc/RISCVInstPrinter.cpp";
