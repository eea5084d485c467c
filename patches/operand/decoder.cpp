[[maybe_unused]] static DecodeStatus
${decoder}(MCInst &Inst, uint32_t Field, int64_t Address, const MCDisassembler *Decoder) {
  int64_t Imm = ${decoded};
  bool Ok = ${rv64};
  if (!Decoder->getSubtargetInfo().hasFeature(RISCV::Feature64Bit)) //? xlen
    Ok = ${rv32}; //? xlen
  if (!Ok)
    return MCDisassembler::Fail;
  Inst.addOperand(MCOperand::createImm(Imm));
  return MCDisassembler::Success;
}

