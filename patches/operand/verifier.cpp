case RISCVOp::${id}:
  // RV32 holds the upper half of the range sign-extended. //? wraps
  if (!STI.is64Bit() && Imm < ${floor} && isInt<32>(Imm)) //? wraps
    Imm += INT64_C(1) << 32; //? wraps
  if (STI.is64Bit()) //? xlen
    Ok = ${rv64}; //? xlen
  else //? xlen
    Ok = ${rv32}; //? xlen
  Ok = ${rv64}; //? !xlen
  break;
