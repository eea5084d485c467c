if (Fixup.getKind() == RISCV::${id}) {
  bool IsFinal = IsResolved && !Target.getSubSym() &&
                 isPCRelFixupResolved(Target.getAddSym(), F);
  if (!${labelCheck}(Fixup, Value, IsFinal, getContext()))
    return;
}
