if (Fixup.getKind() == MCFixupKind(RISCV::${fixup})) { //? kindHasFlags
  MCContext &Ctx = Layout.getAssembler().getContext(); //? kindHasFlags hasLayout
  MCContext &Ctx = Asm.getContext(); //? kindHasFlags !hasLayout
if (Fixup.getKind() == RISCV::${fixup} && Target.getSubSym()) { //? !kindHasFlags
  MCContext &Ctx = getContext(); //? !kindHasFlags
  Ctx.reportError(Fixup.getLoc(), "a difference of symbols is not a label");
  return true; //? kindHasFlags
  return; //? !kindHasFlags
}
