case RISCVOp::${ENUMERATOR}:
  // RV32 holds the upper half of the range sign-extended. //? wide
  if (!STI.is64Bit() && Imm < ${floor} && isInt<32>(Imm)) //? wide
    Imm += INT64_C(1) << 32; //? wide
  if (STI.is64Bit()) //? xlen
    Ok = ${rv64}; //? xlen
  else //? xlen
    Ok = ${rv32}; //? xlen
  Ok = ${rv64}; //? !xlen
  break;
