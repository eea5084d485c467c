// Stands in for LLVM's header of this name, so that the tools register the
// worktree's RISC-V backend and no other.
#pragma once

extern "C" {
void LLVMInitializeRISCVAsmParser();
void LLVMInitializeRISCVAsmPrinter();
void LLVMInitializeRISCVTarget();
void LLVMInitializeRISCVTargetInfo();
void LLVMInitializeRISCVTargetMC();
void Seal5PatchInitializeDisassembler();
}

namespace llvm {
inline void InitializeAllTargetInfos() { LLVMInitializeRISCVTargetInfo(); }
inline void InitializeAllTargets() {
  InitializeAllTargetInfos();
  LLVMInitializeRISCVTarget();
}
inline void InitializeAllTargetMCs() { LLVMInitializeRISCVTargetMC(); }
inline void InitializeAllAsmParsers() { LLVMInitializeRISCVAsmParser(); }
inline void InitializeAllAsmPrinters() { LLVMInitializeRISCVAsmPrinter(); }
inline void InitializeAllDisassemblers() { Seal5PatchInitializeDisassembler(); }
} // namespace llvm
