template <int64_t Floor>
void ${printer}(const MCInst *MI, unsigned OpNo, const MCSubtargetInfo &STI, raw_ostream &O);
