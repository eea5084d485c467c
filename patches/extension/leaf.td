def ${leaf} : ${Leaf}<XLenVT, [{
  if (isInt<12>(Imm)) //? avoidsSimm12
    return false; //? avoidsSimm12
  if (!Subtarget->is64Bit()) //? wraps
    Imm = Lo_32(Imm); //? wraps
  return ${condition};
}]>; //? !transforms
}], SDNodeXForm<imm, [{ //? transforms
  int64_t Imm = N->getSExtValue(); //? transforms
  if (!Subtarget->is64Bit()) //? transforms wraps
    Imm = Lo_32(Imm); //? transforms wraps
  APInt Value(64, ${value}, /*isSigned=*/true); //? transforms
  EVT VT = N->getValueType(0); //? transforms
  return CurDAG->getTargetConstant(Value.trunc(VT.getSizeInBits()), SDLoc(N), VT); //? transforms
}]>>; //? transforms
