[[maybe_unused]] static DecodeStatus
${id}(MCInst &Inst, uint64_t Field, int64_t Address, const MCDisassembler *Decoder) {
  // A field that is wider than the type holds copies of the sign bit. //? signed
  if (!isUInt<${fieldBits}>(Field) && !isMask_64(Field >> ${signBit})) //? signed
  if (!isUInt<${fieldBits}>(Field)) //? !signed
    return MCDisassembler::Fail;
  int64_t Imm = ${decoded};
  bool Ok = ${rv64};
  if (!Decoder->getSubtargetInfo().hasFeature(RISCV::Feature64Bit)) //? xlen
    Ok = ${rv32}; //? xlen
  if (!Ok)
    return MCDisassembler::Fail;
  Inst.addOperand(MCOperand::createImm(Imm));
  return MCDisassembler::Success;
}

