// The code below may turn a product into MULHU, which this target lacks.
if (Node->getOpcode() == ISD::MUL && ${condition}) {
  SelectCode(Node);
  return;
}

