// On RV32, addImmOperands would sign-extend a value that fits 32 bits.
void ${id}(MCInst &Inst, unsigned N) const {
  int64_t Imm = cast<MCConstantExpr>(${getExpr}())->getValue();
  Inst.addOperand(MCOperand::createImm(Imm));
}

