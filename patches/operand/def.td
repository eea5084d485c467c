
// Takes ${range}.
// The instruction is handed the ${encoding}.
def ${name} : ${Class}<${bits}>, ImmLeaf<XLenVT, [{
  if (!Subtarget->is64Bit() && Imm < ${floor} && isInt<32>(Imm)) //? wide
    Imm += INT64_C(1) << 32; //? wide
  if (Subtarget->is64Bit()) //? xlen
    return ${rv64}; //? xlen
  return ${rv32};
}]> {
  let ParserMatchClass = ${AsmClass}<"${Name}">;
  let OperandType = "${ENUMERATOR}";
  let EncoderMethod = "${encoder}<${shift}, ${offset}>"; //? encoder
  let DecoderMethod = "${decoder}"; //? decoder
  let PrintMethod = "${printer}<${floor}>"; //? wide
  let MCOperandPredicate = [{
    int64_t Imm;
    if (!MCOp.evaluateAsConstantImm(Imm))
      return false;
    if (!STI.getTargetTriple().isArch64Bit() && Imm < ${floor} && isInt<32>(Imm)) //? wide
      Imm += INT64_C(1) << 32; //? wide
    if (STI.getTargetTriple().isArch64Bit()) //? xlen
      return ${rv64}; //? xlen
    return ${rv32};
  }];
}
