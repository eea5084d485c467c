//! The paths of the RISC-V backend files that we read and extend.

pub const BACKEND: &str = "llvm/lib/Target/RISCV";
/// The top-level TableGen file.
pub const ROOT: &str = "llvm/lib/Target/RISCV/RISCV.td";
pub const FEATURES: &str = "llvm/lib/Target/RISCV/RISCVFeatures.td";
pub const FORMATS: &str = "llvm/lib/Target/RISCV/RISCVInstrFormats.td";
pub const INSTRUCTIONS: &str = "llvm/lib/Target/RISCV/RISCVInstrInfo.td";
/// The source file that parses `-march` and `.option arch`. It moved in LLVM 19.
pub const ISA_INFO: [&str; 2] =
    ["llvm/lib/TargetParser/RISCVISAInfo.cpp", "llvm/lib/Support/RISCVISAInfo.cpp"];
/// The tests that list every extension. The unit test moved in LLVM 19.
pub const EXTENSION_LISTS: [&str; 4] = [
    "llvm/test/CodeGen/RISCV/features-info.ll",
    "clang/test/Driver/print-supported-extensions-riscv.c",
    "llvm/unittests/TargetParser/RISCVISAInfoTest.cpp",
    "llvm/unittests/Support/RISCVISAInfoTest.cpp",
];
pub const BASE_INFO: &str = "llvm/lib/Target/RISCV/MCTargetDesc/RISCVBaseInfo.h";
pub const ASM_PARSER: &str = "llvm/lib/Target/RISCV/AsmParser/RISCVAsmParser.cpp";
pub const INSTR_INFO: &str = "llvm/lib/Target/RISCV/RISCVInstrInfo.cpp";
pub const DISASSEMBLER: &str = "llvm/lib/Target/RISCV/Disassembler/RISCVDisassembler.cpp";
pub const CODE_EMITTER: &str = "llvm/lib/Target/RISCV/MCTargetDesc/RISCVMCCodeEmitter.cpp";
pub const ASM_BACKEND: &str = "llvm/lib/Target/RISCV/MCTargetDesc/RISCVAsmBackend.cpp";
pub const FIXUP_KINDS: &str = "llvm/lib/Target/RISCV/MCTargetDesc/RISCVFixupKinds.h";
pub const REGISTER_BANKS: &str = "llvm/lib/Target/RISCV/GISel/RISCVRegisterBankInfo.cpp";
pub const PRINTER_HEADER: &str = "llvm/lib/Target/RISCV/MCTargetDesc/RISCVInstPrinter.h";
pub const PRINTER: &str = "llvm/lib/Target/RISCV/MCTargetDesc/RISCVInstPrinter.cpp";
pub const LOWERING: &str = "llvm/lib/Target/RISCV/RISCVISelLowering.cpp";
pub const SELECTION: &str = "llvm/lib/Target/RISCV/RISCVISelDAGToDAG.cpp";
pub const INTRINSICS: &str = "llvm/include/llvm/IR/IntrinsicsRISCV.td";
/// Where Clang declares RISC-V's builtins, checks their calls and emits them. The newer file is first.
pub const CLANG_BUILTINS: [&str; 2] =
    ["clang/include/clang/Basic/BuiltinsRISCV.td", "clang/include/clang/Basic/BuiltinsRISCV.def"];
pub const CLANG_CHECKS: [&str; 2] =
    ["clang/lib/Sema/SemaRISCV.cpp", "clang/lib/Sema/SemaChecking.cpp"];
pub const CLANG_CALLS: [&str; 2] =
    ["clang/lib/CodeGen/TargetBuiltins/RISCV.cpp", "clang/lib/CodeGen/CGBuiltin.cpp"];
