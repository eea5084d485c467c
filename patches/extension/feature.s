# RUN: llvm-mc %s -triple=riscv32 | FileCheck %s

# CHECK: .attribute 5, "rv32i{{.*}}_${name}${major}p${minor}"
.attribute arch, "rv32i_${name}"
