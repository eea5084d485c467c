case Match_${id}:
  if (isRV64()) //? xlen
    return ${call}${bounds64}${message64}); //? xlen takesMessage
    return ${call}${bounds64}); //? xlen !takesMessage
  return ${call}${bounds32}${message32}); //? takesMessage
  return ${call}${bounds32}); //? !takesMessage
