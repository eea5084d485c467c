
template <unsigned Shift, int64_t Offset>
uint64_t ${id}(const MCInst &MI, unsigned OpNo, SmallVectorImpl<MCFixup> &Fixups, const MCSubtargetInfo &STI) const {
  return (MI.getOperand(OpNo).getImm() - Offset) >> Shift;
}
