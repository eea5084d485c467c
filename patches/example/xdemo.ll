; RUN: llc < %s -mtriple=riscv32 -mattr=+m,+xdemo -verify-machineinstrs \
; RUN:   | FileCheck %s
; RUN: sed 's/i32/i64/g' %s \
; RUN:   | llc -mtriple=riscv64 -mattr=+m,+xdemo -verify-machineinstrs \
; RUN:   | FileCheck %s
; RUN: llc < %s -mtriple=riscv32 -mattr=+m | FileCheck %s --check-prefix=OFF

; OFF-NOT: demo.

define i32 @xori(i32 %a) {
; CHECK-LABEL: xori:
; CHECK: demo.xori a0, a0, 4095
  %r = xor i32 %a, 4095
  ret i32 %r
}

define i32 @xori_too_wide(i32 %a) {
; CHECK-LABEL: xori_too_wide:
; CHECK-NOT: demo.
; CHECK: ret
  %r = xor i32 %a, 4097
  ret i32 %r
}

define i32 @madd(i32 %a) {
; CHECK-LABEL: madd:
; CHECK: demo.madd a0, a0, 23, -64
  %m = mul i32 %a, 23
  %r = add i32 %m, -64
  ret i32 %r
}

define i32 @madd_too_low(i32 %a) {
; CHECK-LABEL: madd_too_low:
; CHECK-NOT: demo.
; CHECK: ret
  %m = mul i32 %a, 23
  %r = add i32 %m, -65
  ret i32 %r
}

define i32 @lh(ptr %p) {
; CHECK-LABEL: lh:
; CHECK: demo.lh a0, 8190(a0)
  %q = getelementptr i8, ptr %p, i32 8190
  %h = load i16, ptr %q, align 2
  %r = sext i16 %h to i32
  ret i32 %r
}

define i32 @lh_odd(ptr %p) {
; CHECK-LABEL: lh_odd:
; CHECK-NOT: demo.
; CHECK: ret
  %q = getelementptr i8, ptr %p, i32 4097
  %h = load i16, ptr %q, align 2
  %r = sext i16 %h to i32
  ret i32 %r
}

define i32 @shadd(i32 %a, i32 %b) {
; CHECK-LABEL: shadd:
; CHECK: demo.shadd a0, a0, a1, 15
  %s = shl i32 %a, 15
  %r = add i32 %s, %b
  ret i32 %r
}

define i32 @shadd_too_far(i32 %a, i32 %b) {
; CHECK-LABEL: shadd_too_far:
; CHECK-NOT: demo.
; CHECK: ret
  %s = shl i32 %a, 16
  %r = add i32 %s, %b
  ret i32 %r
}
