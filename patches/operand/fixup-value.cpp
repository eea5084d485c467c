case RISCV::${id}: {
  int64_t Imm = Value;
  bool Ok = ${distance};
  if (!Ok)
    Ctx.reportError(Fixup.getLoc(), "${distanceMessage}");
  uint64_t Bits = 0;
  ${placeBits}
  return Bits;
}
