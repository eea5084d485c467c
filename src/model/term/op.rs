//! The nodes of a selection pattern, and what each computes.
//!
//! Where LLVM leaves a result undefined, it has one here: a shift by XLEN or more shifts all bits
//! out, and a division does what RISC-V's does. So a term that equals a behaviour for every input
//! also equals it wherever LLVM defines it.

macro_rules! ops {
    ($($arity:literal => [$($op:ident $name:literal),* $(,)?]),* $(,)?) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Op {
            $($($op),*),*
        }

        impl Op {
            pub const ALL: &[Self] = &[$($(Self::$op),*),*];

            /// As TableGen has it.
            pub fn name(self) -> &'static str {
                match self {
                    $($(Self::$op => $name),*),*
                }
            }

            pub fn arity(self) -> usize {
                match self {
                    $($(Self::$op)|* => $arity),*
                }
            }
        }
    };
}

ops! {
    1 => [
        Abs "abs", Ctlz "ctlz", Cttz "cttz", Ctpop "ctpop", Bswap "bswap", BitReverse "bitreverse",
        ClzW "riscv_clzw", CtzW "riscv_ctzw",
        Load "load",
        ZextLoad8 "zextloadi8", ZextLoad16 "zextloadi16", ZextLoad32 "zextloadi32",
        SextLoad8 "sextloadi8", SextLoad16 "sextloadi16", SextLoad32 "sextloadi32",
    ],
    2 => [
        Add "add", Sub "sub", And "and", Or "or", Xor "xor",
        Shl "shl", Srl "srl", Sra "sra", Rotl "rotl", Rotr "rotr", SextInReg "sext_inreg",
        Mul "mul", MulHS "mulhs", MulHU "mulhu", MulHSU "riscv_mulhsu",
        SDiv "sdiv", UDiv "udiv", SRem "srem", URem "urem",
        SetEq "seteq", SetNe "setne", SetLt "setlt", SetGe "setge", SetULt "setult", SetUGe "setuge",
        SMin "smin", SMax "smax", UMin "umin", UMax "umax", AbdS "abds", AbdU "abdu",
        SAddSat "saddsat", UAddSat "uaddsat", SSubSat "ssubsat", USubSat "usubsat",
        AvgFloorS "avgfloors", AvgFloorU "avgflooru", AvgCeilS "avgceils", AvgCeilU "avgceilu",
        SllW "riscv_sllw", SrlW "riscv_srlw", SraW "riscv_sraw", RolW "riscv_rolw", RorW "riscv_rorw",
        DivW "riscv_divw", DivUW "riscv_divuw", RemUW "riscv_remuw",
        Store "store", Store8 "truncstorei8", Store16 "truncstorei16", Store32 "truncstorei32",
    ],
    3 => [Select "select"],
}

use Op::*;

/// The low `width` bits, extended with their sign. Every value in a term is such a number for XLEN.
pub fn signed(value: i64, width: u8) -> i64 {
    value << (64 - width) >> (64 - width)
}

/// The low `width` bits.
pub fn unsigned(value: i64, width: u8) -> u64 {
    value as u64 & u64::MAX >> (64 - width)
}

impl Op {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|op| op.name() == name)
    }

    pub fn is_commutative(self) -> bool {
        matches!(
            self,
            Add | And
                | Or
                | Xor
                | Mul
                | MulHS
                | MulHU
                | SetEq
                | SetNe
                | SMin
                | SMax
                | UMin
                | UMax
                | AbdS
                | AbdU
                | SAddSat
                | UAddSat
                | AvgFloorS
                | AvgFloorU
                | AvgCeilS
                | AvgCeilU
        )
    }

    /// It gives 0 or 1.
    pub fn is_comparison(self) -> bool {
        matches!(self, SetEq | SetNe | SetLt | SetGe | SetULt | SetUGe)
    }

    /// For an operation of RV64 on the low words of its operands, the one that it is at 32 bits.
    pub fn on_words(self) -> Option<Self> {
        Some(match self {
            ClzW => Ctlz,
            CtzW => Cttz,
            SllW => Shl,
            SrlW => Srl,
            SraW => Sra,
            RolW => Rotl,
            RorW => Rotr,
            DivW => SDiv,
            DivUW => UDiv,
            RemUW => URem,
            _ => return None,
        })
    }

    /// How many bits it loads, and whether it extends their sign.
    pub fn loaded(self, xlen: u8) -> Option<(u8, bool)> {
        Some(match self {
            Load => (xlen, false),
            ZextLoad8 => (8, false),
            ZextLoad16 => (16, false),
            ZextLoad32 => (32, false),
            SextLoad8 => (8, true),
            SextLoad16 => (16, true),
            SextLoad32 => (32, true),
            _ => return None,
        })
    }

    /// How many bits of its first operand it stores, at its second.
    pub fn stored(self, xlen: u8) -> Option<u8> {
        Some(match self {
            Store => xlen,
            Store8 => 8,
            Store16 => 16,
            Store32 => 32,
            _ => return None,
        })
    }

    pub fn accesses_memory(self) -> bool {
        self.loaded(64).is_some() || self.stored(64).is_some()
    }

    /// The operands that it lacks are ignored. `None` for a load or a store.
    pub fn apply(self, [a, b, c]: [i64; 3], xlen: u8) -> Option<i64> {
        if let Some(narrow) = self.on_words() {
            let b = if matches!(narrow, Shl | Srl | Sra) { b & 31 } else { signed(b, 32) };
            return narrow.apply([signed(a, 32), b, 0], 32);
        }
        let (ua, ub) = (unsigned(a, xlen), unsigned(b, xlen));
        let [sa, sb, wa, wb] = [a.into(), b.into(), ua.into(), ub.into()] as [i128; 4];
        let (amount, turn) = (ub.min(xlen.into()) as u32, (ub % u64::from(xlen)) as u32);
        let (most, unused) = (i128::from(unsigned(-1, xlen - 1)), u32::from(64 - xlen));
        let wide: i128 = match self {
            Add => sa + sb,
            Sub => sa - sb,
            And => sa & sb,
            Or => sa | sb,
            Xor => sa ^ sb,
            Shl => sa << amount,
            Srl => wa >> amount,
            Sra => sa >> amount,
            Rotl => wa << turn | wa >> (u32::from(xlen) - turn),
            Rotr => wa >> turn | wa << (u32::from(xlen) - turn),
            SextInReg => signed(a, amount.max(1) as u8).into(),
            Mul => sa * sb,
            MulHS => (sa * sb) >> xlen,
            MulHU => wa.wrapping_mul(wb) >> xlen,
            MulHSU => (sa * wb) >> xlen,
            SDiv => sa.checked_div(sb).unwrap_or(-1),
            UDiv => wa.checked_div(wb).unwrap_or(-1),
            SRem => sa.checked_rem(sb).unwrap_or(sa),
            URem => wa.checked_rem(wb).unwrap_or(wa),
            SetEq => (a == b).into(),
            SetNe => (a != b).into(),
            SetLt => (a < b).into(),
            SetGe => (a >= b).into(),
            SetULt => (ua < ub).into(),
            SetUGe => (ua >= ub).into(),
            Select => {
                if a != 0 {
                    sb
                } else {
                    c.into()
                }
            }
            SMin => sa.min(sb),
            SMax => sa.max(sb),
            UMin => wa.min(wb),
            UMax => wa.max(wb),
            Abs => sa.abs(),
            AbdS => (sa - sb).abs(),
            AbdU => (wa - wb).abs(),
            SAddSat => (sa + sb).clamp(-most - 1, most),
            SSubSat => (sa - sb).clamp(-most - 1, most),
            UAddSat => (wa + wb).min(2 * most + 1),
            USubSat => (wa - wb).max(0),
            AvgFloorS => (sa + sb) >> 1,
            AvgFloorU => (wa + wb) >> 1,
            AvgCeilS => (sa + sb + 1) >> 1,
            AvgCeilU => (wa + wb + 1) >> 1,
            Ctlz => (ua.leading_zeros() - unused).into(),
            Cttz => ua.trailing_zeros().min(xlen.into()).into(),
            Ctpop => ua.count_ones().into(),
            Bswap => (ua.swap_bytes() >> unused).into(),
            BitReverse => (ua.reverse_bits() >> unused).into(),
            _ => return None,
        };
        Some(signed(wide as i64, xlen))
    }
}
