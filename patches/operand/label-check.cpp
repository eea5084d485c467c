
// No linker knows a relocation for this fixup, so its distance must be final.
static bool ${id}(const MCFixup &Fixup, uint64_t Value, bool IsFinal, MCContext &Ctx) {
  if (!IsFinal)
    Ctx.reportError(Fixup.getLoc(),
                    "the distance to this label is not final: it must be "
                    "local to this section, with no relaxable code in "
                    "between; see '.option norelax'");
  else if (!Value) // applyFixup does not check a distance of zero.
    adjustFixupValue(Fixup, Value, Ctx);
  return IsFinal;
}
