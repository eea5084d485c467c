; RUN: llc < %s -mtriple=riscv${xlen} -verify-machineinstrs \
; RUN:   | FileCheck %s
;
; Each inner value is also stored, so that few combines change it. If LLVM still
; rewrites a function, mark its instruction [[skip_pattern_gen]] in the CoreDSL.
