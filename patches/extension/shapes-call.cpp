if (Subtarget->has${Suffix}() && !Node->isMachineOpcode() && Node->getValueType(0) == Subtarget->getXLenVT() && isFor${Name}(Node, *Subtarget)) {
  SelectCode(Node);
  return;
}

