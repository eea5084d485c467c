// Selection patterns for the instructions of XDemo.core_desc.

let Predicates = [HasVendorXDemo] in {
// The standard xori keeps the masks that it can hold.
let AddedComplexity = -1 in
def : Pat<(XLenVT (xor GPR:$rs1, uimm12:$mask)),
          (XDEMO_XORI GPR:$rs1, uimm12:$mask)>;

def : Pat<(XLenVT (add (mul GPR:$rs1, uimm5:$scale), simm7:$bias)),
          (XDEMO_MADD GPR:$rs1, uimm5:$scale, simm7:$bias)>;

// Otherwise lh, which takes any address, would win.
let AddedComplexity = 10 in
def : Pat<(XLenVT (sextloadi16 (add GPR:$rs1, uimm13_lsb0:$offset))),
          (XDEMO_LH GPR:$rs1, uimm13_lsb0:$offset)>;

def : Pat<(XLenVT (add (shl GPR:$rs1, uimm4nonzero:$shamt), GPR:$rs2)),
          (XDEMO_SHADD GPR:$rs1, GPR:$rs2, uimm4nonzero:$shamt)>;
} // Predicates = [HasVendorXDemo]
