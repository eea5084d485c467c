; RUN: llc < %s -mtriple=riscv${xlen} -verify-machineinstrs \
; RUN:   | FileCheck %s
;
; Each inner value is also stored, so that no combine changes it.
