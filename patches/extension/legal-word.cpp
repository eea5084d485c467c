if (N->getOpcode() == ISD::${node} && N->getValueType(0) == MVT::i32 && ${condition}) {
  SDLoc DL(N);
  SmallVector<SDValue, 2> Ops;
  for (SDValue Op : N->op_values())
    Ops.push_back(DAG.getAnyExtOrTrunc(Op, DL, MVT::i64));
  SDValue Word = DAG.getNode(RISCVISD::${word}, DL, MVT::i64, Ops);
  Results.push_back(DAG.getNode(ISD::TRUNCATE, DL, MVT::i32, Word));
  return;
}

