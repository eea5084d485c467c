//! Random CoreDSL behaviours that compute one value, most of them small enough for a pattern.

use fastrand::Rng;

/// It has 48 bits, and only the fields that the behaviour names.
pub fn instruction(number: u64, behavior: &str) -> String {
    let field = |name| if behavior.contains(name) { format!("{name}[4:0]") } else { "5'd0".into() };
    let fields = ["imm", "wide", "rs2", "rs1", "rd"].map(field).join(" :: ");
    format!(
        "I{number} {{ encoding: 16'd{number} :: {fields} :: 7'b0011111; behavior: {{ {behavior} \
         }} }}\n"
    )
}

fn value(random: &mut Rng, depth: u8) -> String {
    let pick = |random: &mut Rng, all: &[&str]| random.choice(all).unwrap().to_string();
    if depth == 0 || random.u8(..7) == 0 {
        let leaves = [
            "X[rs1]",
            "X[rs1]",
            "X[rs2]",
            "X[rs2]",
            "(signed)X[rs1]",
            "(signed)X[rs2]",
            "X[rd]",
            "imm",
            "(signed)wide",
            "1",
            "8",
            "255",
            "-1",
            "XLEN",
        ];
        return pick(random, &leaves);
    }
    let [a, b, c] = [(); 3].map(|()| value(random, depth - 1));
    let width = pick(random, &["5", "8", "16", "32", "XLEN", "XLEN + 1"]);
    match random.u8(..20) {
        0..=7 => {
            format!("({a} {} {b})", pick(random, &["+", "+", "-", "*", "&", "|", "^", "/", "%"]))
        }
        8..=10 => format!(
            "({a} {} {})",
            pick(random, &["<<", ">>"]),
            pick(random, &["1", "3", "16", "31", "32", "imm", "X[rs2][4:0]", "X[rs2]"])
        ),
        11 | 12 => format!("({}<{width}>){a}", pick(random, &["signed", "unsigned"])),
        13 => format!("({}{a})", pick(random, &["~", "- ", "!"])),
        14 => format!("((unsigned<16>){a} :: (unsigned<{}>){b})", pick(random, &["1", "8", "16"])),
        15 => format!("({a} {} {b} ? {a} : {b})", pick(random, &["<", ">", "<="])),
        16 => format!("({a} {} {b} ? {c} : X[rs1])", pick(random, &["<", "==", "!=", ">="])),
        17 => format!("({a} {} {b})", pick(random, &["<", "==", ">="])),
        18 => format!("X[rs1][{}]", pick(random, &["15:8", "31:16", "7:0", "30:3", "imm"])),
        _ => format!("(signed<8>)MEM[{a}]"),
    }
}

pub fn behavior(seed: u64) -> String {
    let random = &mut Rng::with_seed(seed);
    let [a, b, c] = [2, 1, 1].map(|depth| value(random, depth + u8::from(seed.is_multiple_of(3))));
    match random.u8(..12) {
        0 => format!("if ({b}) X[rd] = {a};"),
        1 => format!("if ({b}) X[rd] = {a}; else X[rd] = {c};"),
        2 => format!("X[rd] = {b}; X[rd] += {c};"),
        3 => format!("X[rd][15:8] = {a};"),
        4 => format!("MEM[{b}] = {c};"),
        5 => format!("if (imm == 3 || imm + wide > 40) raise(0, 2); else X[rd] = {a};"),
        _ => format!("if (rd != 0) X[rd] = {a};"),
    }
}
