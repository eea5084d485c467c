
class ${Class}<string layout> : Operand<OtherVT> {
  // The bits of the instruction that the fixup writes, from the field's top down.
  string Seal5LabelBits = layout;
  let OperandType = "OPERAND_PCREL";
  let PrintMethod = "printBranchOperand";
}
