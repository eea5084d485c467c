
// RV32 holds values above INT32_MAX sign-extended, which puts them below Floor.
template <int64_t Floor>
void RISCVInstPrinter::${id}(const MCInst *MI, unsigned OpNo, const MCSubtargetInfo &STI, raw_ostream &O) {
  MCInst Copy = *MI;
  MCOperand &MO = Copy.getOperand(OpNo);
  if (MO.isImm() && MO.getImm() < Floor)
    MO.setImm(MO.getImm() + (INT64_C(1) << 32));
  printOperand(&Copy, OpNo, STI, O);
}
