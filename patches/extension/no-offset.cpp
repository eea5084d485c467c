// The last two operands of these are not a base and an offset in bytes.
switch (LdSt.getOpcode()) {
${opcodes}
  return false;
}

