
// Takes ${range}. //? !label
// Takes a label or a distance in ${range}. //? label !scaled
// Takes a label, or the value of the field in ${range}. //? scaled
// The instruction is handed the ${encoding}.
def ${name} : ${Class}<${bits}>, ${Leaf}<XLenVT, [{ //? !label
def ${name} : ${Class}<"${label}">, ImmLeaf<XLenVT, [{ //? label
  if (!Subtarget->is64Bit() && Imm < ${floor} && isInt<32>(Imm)) //? wraps
    Imm += INT64_C(1) << 32; //? wraps
  if (Subtarget->is64Bit()) //? xlen
    return ${rv64}; //? xlen
  return ${rv32};
}]> {
  let ParserMatchClass = ${AsmClass}<"${Name}">; //? !renderer
  let ParserMatchClass = ${WideAsmClass}<"${Name}">; //? renderer
  let OperandType = "${enumerator}"; //? enumerator
  let EncoderMethod = "${encoder}<${shift}, ${offset}>"; //? encoder
  let EncoderMethod = "${labelEncoder}<${shift}, RISCV::${fixup}>"; //? label
  let OperandType = "OPERAND_UNKNOWN"; //? scaled
  let PrintMethod = "printOperand"; //? scaled
  let DecoderMethod = "${decoder}";
  let PrintMethod = "${printer}<${floor}>"; //? printer
  let MCOperandPredicate = [{
    int64_t Imm;
    if (!MCOp.evaluateAsConstantImm(Imm))
      return false;
    if (!STI.getTargetTriple().isArch64Bit() && Imm < ${floor} && isInt<32>(Imm)) //? wraps
      Imm += INT64_C(1) << 32; //? wraps
    if (STI.getTargetTriple().isArch64Bit()) //? xlen
      return ${rv64}; //? xlen
    return ${rv32};
  }];
}
