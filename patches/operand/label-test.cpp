// Whether this is a symbol with no modifier, plus or minus a constant.
static bool ${id}(const MCExpr *E) {
  const auto *Sum = dyn_cast<MCBinaryExpr>(E);
  if (!Sum)
    return MCOperand::createExpr(E).isBareSymbolRef();
  int64_t Addend;
  bool Adds = Sum->getOpcode() == MCBinaryExpr::Add;
  if (Adds && Sum->getLHS()->evaluateAsAbsolute(Addend))
    return ${id}(Sum->getRHS());
  return (Adds || Sum->getOpcode() == MCBinaryExpr::Sub) &&
         Sum->getRHS()->evaluateAsAbsolute(Addend) &&
         ${id}(Sum->getLHS());
}

