case Match_${Diagnostic}:
  if (isRV64()) //? xlen
    return ${error64}; //? xlen
  return ${error32};
