bool ${id}() const {
  if (!isImm() || !isa<MCConstantExpr>(${getExpr}()))
    return false; //? !label
    return isImm() && ${labelTest}(${getExpr}()); //? label
  int64_t Imm = cast<MCConstantExpr>(${getExpr}())->getValue();
  Imm = fixImmediateForRV32(Imm, ${isRV64}()); //? fix
  if (${isRV64}()) //? xlen
    return ${rv64}; //? xlen
  return ${rv32};
}

