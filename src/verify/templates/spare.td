
class Seal5PatchSpare : RVInst<(outs), (ins), "", "", [], InstFormatOther> {
  let isCodeGenOnly = 1;
  let hasNoSchedulingInfo = 1;
  let hasSideEffects = 1;
  let mayLoad = 1;
  let mayStore = 1;
  let Inst = 0;
}
