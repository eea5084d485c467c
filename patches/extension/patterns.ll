; RUN: llc < %s -mtriple=riscv${xlen} -verify-machineinstrs \
; RUN:   | FileCheck %s
;
; Each inner value is also stored, so that few combines change it.
; `seal5-patch verify --llc` also runs the selected code, and says which patterns
; never fire.
