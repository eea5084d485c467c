; RUN: llc < %s -mtriple=riscv${xlen} -mattr=+${name} -verify-machineinstrs \
; RUN:   | FileCheck %s
