// The worktree's disassembler, and a way into the probes' decoder tables.

// A probe's field has up to 64 bits, so it travels as the address.
#define DECODE_WITH(...)                                                       \
  [](MCInst &MI, auto, uint64_t Field, const MCDisassembler *Decoder) {        \
    return __VA_ARGS__(MI, Field, 0, Decoder);                                 \
  }
#define DECODE_PLAIN                                                           \
  [](MCInst &MI, auto, uint64_t Field, const MCDisassembler *) {               \
    MI.addOperand(MCOperand::createImm(Field));                                \
    return MCDisassembler::Success;                                            \
  }

#include "@SOURCE@"

namespace seal5_patch {

static DecodeStatus decodeProbe(unsigned Slot, MCInst &MI, uint64_t Field,
                                const MCDisassembler *Decoder,
                                const MCSubtargetInfo &STI) {
  switch (Slot) {
#define PROBE(N)                                                               \
  case N:                                                                      \
    return decodeInstruction(DecoderTableProbe##N##_32, MI, uint32_t(0),       \
                             Field, Decoder, STI);
    @PROBES@
  }
  return MCDisassembler::Fail;
}

// A probe is 0x707f, which RISC-V reserves for instructions of 192 bits or
// more, then 16 bits of slot and 64 bits of field.
struct Disassembler : MCDisassembler {
  std::unique_ptr<MCDisassembler> Backend;

  Disassembler(const Target &T, const MCSubtargetInfo &STI, MCContext &Ctx)
      : MCDisassembler(STI, Ctx),
        Backend(createRISCVDisassembler(T, STI, Ctx)) {}

  DecodeStatus getInstruction(MCInst &MI, uint64_t &Size,
                              ArrayRef<uint8_t> Bytes, uint64_t Address,
                              raw_ostream &Comments) const override {
    using namespace support::endian;
    if (Bytes.size() < 12 || read16le(Bytes.data()) != 0x707f)
      return Backend->getInstruction(MI, Size, Bytes, Address, Comments);
    Size = 12;
    return decodeProbe(read16le(Bytes.data() + 2), MI,
                       read64le(Bytes.data() + 4), Backend.get(), STI);
  }
};

static MCDisassembler *create(const Target &T, const MCSubtargetInfo &STI,
                              MCContext &Ctx) {
  return new Disassembler(T, STI, Ctx);
}

} // namespace seal5_patch

extern "C" void Seal5PatchInitializeDisassembler() {
  LLVMInitializeRISCVDisassembler();
  for (Target *T : {&getTheRISCV32Target(), &getTheRISCV64Target()})
    TargetRegistry::RegisterMCDisassembler(*T, seal5_patch::create);
}
