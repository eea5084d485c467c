# RUN: llvm-mc %s -triple=riscv${xlen} -mattr=+${name} -M no-aliases -show-encoding \
# RUN:   | FileCheck %s --check-prefixes=CHECK,ENC
# RUN: llvm-mc %s -triple=riscv${xlen} -mattr=+${name} -show-encoding \
# RUN:   | sed -n 's/.*encoding: //p' \
# RUN:   | llvm-mc -triple=riscv${xlen} -mattr=+${name} -M no-aliases -disassemble \
# RUN:   | FileCheck %s
