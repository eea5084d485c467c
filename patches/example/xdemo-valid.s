# RUN: llvm-mc %s -triple=riscv32 -mattr=+xdemo -show-encoding \
# RUN:   | FileCheck %s --check-prefixes=CHECK,ENC
# RUN: llvm-mc %s -triple=riscv64 -mattr=+xdemo -show-encoding \
# RUN:   | FileCheck %s --check-prefixes=CHECK,ENC
# RUN: llvm-mc %s -triple=riscv32 -mattr=+xdemo -show-encoding \
# RUN:   | sed -n 's/.*encoding: //p' \
# RUN:   | llvm-mc -triple=riscv32 -mattr=+xdemo -disassemble | FileCheck %s
# RUN: not llvm-mc %s -triple=riscv32 2>&1 | FileCheck %s --check-prefix=OFF

# OFF-COUNT-8: error: instruction requires the following: 'XDemo'

# CHECK: demo.xori a0, a1, 0
# ENC-SAME: encoding: [0x7b,0x85,0x05,0x00]
demo.xori a0, a1, 0

# CHECK: demo.xori a0, a1, 4095
# ENC-SAME: encoding: [0x7b,0x85,0xf5,0xff]
demo.xori a0, a1, 4095

# CHECK: demo.madd a0, a1, 0, -64
# ENC-SAME: encoding: [0x7b,0x95,0x05,0x80]
demo.madd a0, a1, 0, -64

# CHECK: demo.madd a0, a1, 31, 63
# ENC-SAME: encoding: [0x7b,0x95,0xf5,0x7f]
demo.madd a0, a1, 31, 63

# CHECK: demo.lh a0, 2(a1)
# ENC-SAME: encoding: [0x7b,0xa5,0x15,0x00]
demo.lh a0, 2(a1)

# CHECK: demo.lh a0, 8190(a1)
# ENC-SAME: encoding: [0x7b,0xa5,0xf5,0xff]
demo.lh a0, 8190(a1)

# CHECK: demo.shadd a0, a1, a2, 1
# ENC-SAME: encoding: [0x7b,0xb5,0xc5,0x02]
demo.shadd a0, a1, a2, 1

# CHECK: demo.shadd a0, a1, a2, 15
# ENC-SAME: encoding: [0x7b,0xb5,0xc5,0x1e]
demo.shadd a0, a1, a2, 15
