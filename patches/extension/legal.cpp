if (${condition})
  setOperationAction(ISD::${node}, ${type}, ${action});
