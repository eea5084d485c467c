if (Fixup.getTargetKind() == RISCV::${id}) {
  auto Distance = ${labelDistance}(Asm, Layout, Fixup, *DF, Target); //? hasLayout
  auto Distance = ${labelDistance}(Asm, Fixup, *DF, Target); //? !hasLayout
  Value = Distance.value_or(0);
  ${labelCheck}(Fixup, Value, Distance.has_value(), Asm.getContext());
  return true;
}
