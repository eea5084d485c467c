/* riscv_${name}.h: the instructions of ${Name}, for GCC and Clang.
 *
 * seal5-patch generates this file from their CoreDSL. It needs no patched
 * compiler, and uses the builtins of one that has them. */

#ifndef __RISCV_${NAME}_H
#define __RISCV_${NAME}_H

#ifndef __riscv
#error "riscv_${name}.h needs a compiler for RISC-V"
#endif

#ifndef __seal5_asm
/* Defines a symbol with the number of each register, to build encodings from. */
#define __seal5_asm                                                            \
  ".ifndef .Lseal5_zero\n"                                                     \
  ".set .Lseal5_count, 0\n"                                                    \
  ".irp name, zero,ra,sp,gp,tp,t0,t1,t2,s0,s1,a0,a1,a2,a3,a4,a5,a6,a7,s2,s3,"  \
  "s4,s5,s6,s7,s8,s9,s10,s11,t3,t4,t5,t6,ft0,ft1,ft2,ft3,ft4,ft5,ft6,ft7,fs0," \
  "fs1,fa0,fa1,fa2,fa3,fa4,fa5,fa6,fa7,fs2,fs3,fs4,fs5,fs6,fs7,fs8,fs9,fs10,"  \
  "fs11,ft8,ft9,ft10,ft11\n"                                                   \
  ".set .Lseal5_\\name, .Lseal5_count & 31\n"                                  \
  ".set .Lseal5_count, .Lseal5_count + 1\n"                                    \
  ".endr\n"                                                                    \
  ".endif\n"

#define __seal5_bits(value, from, mask, to)                                    \
  (((unsigned long long)(value) >> (from) & (mask)) << (to))

/* It holds whatever the type of the value is. */
#define __seal5_within(value, min, max)                                        \
  ((value) > 0 ? (unsigned long long)(value) <= (max) &&                       \
                     ((min) < 1 || (unsigned long long)(value) >=              \
                                       (unsigned long long)(min))              \
               : (long long)(value) >= (min))

#ifdef __cplusplus
#define __seal5_check static_assert
#else
#define __seal5_check __extension__ _Static_assert
#endif

#ifdef __has_builtin
#define __seal5_has_builtin(name) __has_builtin(name)
#else
#define __seal5_has_builtin(name) 0
#endif

#define __seal5_function static __inline__ __attribute__((__always_inline__))
#endif
