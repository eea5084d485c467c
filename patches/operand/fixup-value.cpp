case RISCV::${id}: {
  int64_t Imm = Value;
  bool Ok = ${rv64};
  if (!Ok)
    Ctx.reportError(Fixup.getLoc(), "${distanceMessage}");
  uint64_t Bits = 0;
  ${placeBits}
  return Bits;
}
