if (${condition})
  return true;
