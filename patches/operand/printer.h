template <int64_t Floor>
void ${id}(const MCInst *MI, unsigned OpNo, const MCSubtargetInfo &STI, raw_ostream &O);
