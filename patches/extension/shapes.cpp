// Whether a pattern of ${Name} is for this node, which Select would turn into shifts before it tries any pattern.
static bool isFor${Name}(const SDNode *N, const RISCVSubtarget &Subtarget) {
  if (N->getNumOperands() != 2 || N->getOperand(0).getNumOperands() != 2)
    return false;
  SDValue Inner = N->getOperand(0);
  auto *OuterConstant = dyn_cast<ConstantSDNode>(N->getOperand(1));
  auto *InnerConstant = dyn_cast<ConstantSDNode>(Inner.getOperand(1));
  auto *InnerType = dyn_cast<VTSDNode>(Inner.getOperand(1));
  if (!OuterConstant || (!InnerConstant && !InnerType))
    return false;
  int64_t OuterValue = OuterConstant->getSExtValue();
  int64_t InnerValue = InnerConstant ? InnerConstant->getSExtValue()
                                     : InnerType->getVT().getScalarSizeInBits();

  auto Is = [&](unsigned Outer, int64_t OuterMin, int64_t OuterMax,
                unsigned Opcode, int64_t InnerMin, int64_t InnerMax) {
    return N->getOpcode() == Outer && Inner.getOpcode() == Opcode &&
           OuterMin <= OuterValue && OuterValue <= OuterMax &&
           InnerMin <= InnerValue && InnerValue <= InnerMax;
  };
  // These are an srliw.
  const int64_t Word = 0xffffffff;
  if (Is(ISD::AND, 1, Word, ISD::SRL, 1, 31))
    if (OuterValue == Word >> InnerValue)
      return false;
  if (Is(ISD::SRL, 1, 31, ISD::AND, 1, Word))
    if (InnerValue >> OuterValue == Word >> OuterValue)
      return false;

  ${shapes}
  return false;
}

