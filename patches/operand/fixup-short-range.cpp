// The assembler widens only upstream's instructions to reach a label.
if (Fixup.getKind() == MCFixupKind(RISCV::${fixup})) {
  int64_t Imm = Value;
  if (!${rv64}) {
    Ctx.reportError(Fixup.getLoc(), "${distanceMessage}");
    return 0;
  }
}
