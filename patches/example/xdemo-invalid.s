# RUN: not llvm-mc %s -triple=riscv32 2>&1 | FileCheck %s
# RUN: not llvm-mc %s -triple=riscv64 2>&1 | FileCheck %s

# The extension is known by name in architecture strings too.
.option arch, +xdemo

# CHECK: :[[#@LINE+1]]:19: error: {{.*}}[0, 4095]
demo.xori a0, a1, 4096

# CHECK: :[[#@LINE+1]]:19: error: {{.*}}[0, 4095]
demo.xori a0, a1, symbol

# CHECK: :[[#@LINE+1]]:19: error: {{.*}}[0, 31]
demo.madd a0, a1, 32, 0

# CHECK: :[[#@LINE+1]]:22: error: {{.*}}[-64, 63]
demo.madd a0, a1, 0, -65

# CHECK: :[[#@LINE+1]]:13: error: {{.*}}multiple of 2 {{.*}}[0, 8190]
demo.lh a0, 3(a1)

# CHECK: :[[#@LINE+1]]:24: error: {{.*}}[1, 15]
demo.shadd a0, a1, a2, 0
