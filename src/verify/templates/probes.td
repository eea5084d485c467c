include "@ROOT@"

// Probes are named to sort last, so that no other opcode moves.
class Seal5PatchProbe<int slot, dag ins, string operands>
    : RVInst<(outs), ins, "probe." # slot, operands, [], InstFormatOther> {
  let hasSideEffects = 1;
  let mayLoad = 1;
  let mayStore = 1;
}

// The instruction word is the field, or 32 bits of it. Each probe has a decoder
// table of its own, and so needs no opcode; disassembler.cpp has the macros.
class Seal5PatchProbeEncoded<int slot, DAGOperand type>
    : Seal5PatchProbe<slot, (ins type:$imm), "$imm"> {
  let DecoderNamespace = "Probe" # slot # "_";
  let DecoderMethod = !if(!empty(type.DecoderMethod), "DECODE_PLAIN",
                          "DECODE_WITH(" # type.DecoderMethod # ")");
  let Inst = 0;
}

class Seal5PatchProbeUndecoded<int slot, DAGOperand type>
    : Seal5PatchProbe<slot, (ins type:$imm), "$imm"> {
  let isAsmParserOnly = 1;
  let Inst = 0;
}

class Seal5PatchProbeSpare<int slot> : Seal5PatchProbe<slot, (ins), ""> {
  let isAsmParserOnly = 1;
  let Inst = 0;
}

// Selected for a call of the intrinsic that no probe's pattern takes.
def zzz_unselected : Seal5PatchProbeSpare<0> { let AsmString = "unselected"; }
