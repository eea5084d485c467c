
template <unsigned Shift, RISCV::Fixups Kind>
uint64_t ${id}(const MCInst &MI, unsigned OpNo, SmallVectorImpl<MCFixup> &Fixups, const MCSubtargetInfo &STI) const {
  const MCOperand &MO = MI.getOperand(OpNo);
  if (MO.isImm())
    return MO.getImm() >> Shift;
  Fixups.push_back( //? kindHasFlags
      MCFixup::create(0, MO.getExpr(), MCFixupKind(Kind), MI.getLoc())); //? kindHasFlags
  Fixups.push_back(MCFixup::create(0, MO.getExpr(), Kind, /*PCRel=*/true)); //? !kindHasFlags
  return 0;
}
