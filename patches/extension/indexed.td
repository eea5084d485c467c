// A standard load or store adds a constant itself.
def ${name}_indexed : PatFrag<(ops node:$a, node:$b), (add node:$a, node:$b), [{
  return !isa<ConstantSDNode>(N->getOperand(1));
}]>;
