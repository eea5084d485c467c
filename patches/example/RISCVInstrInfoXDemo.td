//===-- RISCVInstrInfoXDemo.td - XDemo instructions --------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// This file describes XDemo, the example extension of seal5-patch.
//
//===----------------------------------------------------------------------===//

def HasVendorXDemo : Predicate<"Subtarget->hasVendorXDemo()">,
                     AssemblerPredicate<(all_of FeatureVendorXDemo),
                                        "'XDemo' (Example Instructions)">;

//===----------------------------------------------------------------------===//
// Instructions
//===----------------------------------------------------------------------===//

// The instructions stay in the standard decoder table. It is tried last, so
// other vendors' use of custom-3 is not in the way.
class DemoInst<bits<3> funct3, dag ins, string opcodestr, string argstr>
    : RVInst<(outs GPR:$rd), ins, opcodestr, argstr, [], InstFormatOther> {
  bits<5> rs1;
  bits<5> rd;

  let Inst{19-15} = rs1;
  let Inst{14-12} = funct3;
  let Inst{11-7} = rd;
  let Inst{6-0} = OPC_CUSTOM_3.Value;

  let Predicates = [HasVendorXDemo];
  let hasSideEffects = 0;
  let mayLoad = 0;
  let mayStore = 0;
}

// A custom width: rd = rs1 ^ mask, with a mask that is not sign-extended.
def DEMO_XORI : DemoInst<0b000, (ins GPR:$rs1, uimm12:$mask),
                         "demo.xori", "$rd, $rs1, $mask">,
                Sched<[WriteIALU, ReadIALU]> {
  bits<12> mask;

  let Inst{31-20} = mask;
}

// Two immediates of different signs: rd = rs1 * scale + bias.
def DEMO_MADD : DemoInst<0b001, (ins GPR:$rs1, uimm5:$scale, simm7:$bias),
                         "demo.madd", "$rd, $rs1, $scale, $bias">,
                Sched<[WriteIMul, ReadIMul]> {
  bits<5> scale;
  bits<7> bias;

  let Inst{31-25} = bias;
  let Inst{24-20} = scale;
}

// An aligned offset, whose low bit is not encoded: a halfword load.
def DEMO_LH : DemoInst<0b010, (ins GPR:$rs1, uimm13_lsb0:$offset),
                       "demo.lh", "$rd, ${offset}(${rs1})">,
              Sched<[WriteLDH, ReadMemBase]> {
  bits<13> offset;

  let Inst{31-20} = offset{12-1};
  let mayLoad = 1;
}

// A shift amount that is not zero: rd = (rs1 << shamt) + rs2.
def DEMO_SHADD : DemoInst<0b011, (ins GPR:$rs1, GPR:$rs2, uimm4nonzero:$shamt),
                          "demo.shadd", "$rd, $rs1, $rs2, $shamt">,
                 Sched<[WriteIALU, ReadIALU, ReadIALU]> {
  bits<5> rs2;
  bits<4> shamt;

  let Inst{31-29} = 0;
  let Inst{28-25} = shamt;
  let Inst{24-20} = rs2;
}

//===----------------------------------------------------------------------===//
// Patterns
//===----------------------------------------------------------------------===//

let Predicates = [HasVendorXDemo] in {
// The standard xori keeps the masks that it can hold.
let AddedComplexity = -1 in
def : Pat<(XLenVT (xor GPR:$rs1, uimm12:$mask)),
          (DEMO_XORI GPR:$rs1, uimm12:$mask)>;

def : Pat<(XLenVT (add (mul GPR:$rs1, uimm5:$scale), simm7:$bias)),
          (DEMO_MADD GPR:$rs1, uimm5:$scale, simm7:$bias)>;

// Otherwise lh, which takes any address, would win.
let AddedComplexity = 10 in
def : Pat<(XLenVT (sextloadi16 (add GPR:$rs1, uimm13_lsb0:$offset))),
          (DEMO_LH GPR:$rs1, uimm13_lsb0:$offset)>;

def : Pat<(XLenVT (add (shl GPR:$rs1, uimm4nonzero:$shamt), GPR:$rs2)),
          (DEMO_SHADD GPR:$rs1, GPR:$rs2, uimm4nonzero:$shamt)>;
} // Predicates = [HasVendorXDemo]
