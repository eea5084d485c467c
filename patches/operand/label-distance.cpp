
// The distance from a fixup to its label, unless the linker could change it.
static std::optional<uint64_t>
${id}(const MCAssembler &Asm, const MCAsmLayout &Layout, const MCFixup &Fixup, const MCFragment &DF, const MCValue &Target) { //? hasLayout
${id}(const MCAssembler &Asm, const MCFixup &Fixup, const MCFragment &DF, const MCValue &Target) { //? !hasLayout
  if (!Target.getSymA() || Target.getSymB())
    return std::nullopt;
  const MCSymbol &Label = Target.getSymA()->getSymbol();
  if (!Label.isInSection() ||
      !Asm.getWriter().isSymbolRefDifferenceFullyResolvedImpl(Asm, Label, DF,
                                                              false, true))
    return std::nullopt;

  uint64_t From = Layout.getFragmentOffset(&DF) + Fixup.getOffset(); //? hasLayout
  uint64_t To = Layout.getSymbolOffset(Label); //? hasLayout
  uint64_t From = Asm.getFragmentOffset(DF) + Fixup.getOffset(); //? !hasLayout
  uint64_t To = Asm.getSymbolOffset(Label); //? !hasLayout
  auto IsBetween = [&](uint64_t Offset) {
    return std::min(From, To) <= Offset && Offset < std::max(From, To);
  };
  for (const MCFragment &F : *DF.getParent()) {
    uint64_t Start = Layout.getFragmentOffset(&F); //? hasLayout
    uint64_t Start = Asm.getFragmentOffset(F); //? !hasLayout
    if (Start >= std::max(From, To))
      break;
    unsigned NopBytes;
    if (const auto *Align = dyn_cast<MCAlignFragment>(&F))
      if (IsBetween(Start) && Align->hasEmitNops() &&
          Asm.getBackend().shouldInsertExtraNopBytesForCodeAlign(*Align,
                                                                 NopBytes))
        return std::nullopt;
    if (const auto *Data = dyn_cast<MCDataFragment>(&F))
      for (const MCFixup &Other : Data->getFixups())
        if (Other.getTargetKind() == RISCV::fixup_riscv_relax &&
            IsBetween(Start + Other.getOffset()))
          return std::nullopt;
  }
  return To + Target.getConstant() - From;
}
