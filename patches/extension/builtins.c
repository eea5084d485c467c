// RUN: %clang_cc1 -triple riscv${xlen} -target-feature +${name} -emit-llvm %s -o - \
// RUN:   | FileCheck %s
