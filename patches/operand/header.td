//===-- Immediate operands added by seal5-patch ------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// This file is written afresh for each LLVM, so change the series rather than
// the file.
//
//===----------------------------------------------------------------------===//
