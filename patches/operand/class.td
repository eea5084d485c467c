
class ${Class}<int width> : Operand<XLenVT> {
  let OperandNamespace = "RISCVOp";
  let DecoderMethod = "decode${Sign}ImmOperand<" # width # ">";
}
