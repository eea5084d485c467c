//! What the flags of `fixtures/XKinds.core_desc` make of code that a built `llc` selects with the
//! patterns of `fixtures/XKinds.td`.

use std::path::Path;

use crate::harness::{Ran, Sandbox};

struct Llc<'a> {
    llvm: &'a Sandbox,
    tools: &'a Path,
}

/// The lines of a function, each as its mnemonic and its operands.
#[derive(Debug)]
struct Listing(Vec<Vec<String>>);

impl Llc<'_> {
    fn run(&self, file: &str, flags: &str, source: &str) -> Ran {
        self.llvm.write(file, source);
        let mut command = self.llvm.command(self.tools.join("llc"));
        command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
        command.args(["-mtriple=riscv64", "-mattr=+xkinds", "-o", "-"]);
        command.arg(file).args(flags.split_whitespace()).output().unwrap().into()
    }

    /// The body has the arguments `%a` and `%b`, which arrive in a0 and a1.
    fn function(&self, flags: &str, body: &str) -> Ran {
        let source = format!("define i64 @f(i64 %a, i64 %b) nounwind {{\n{body}\n}}\n");
        self.run("../test.ll", flags, &source)
    }

    fn compile(&self, body: &str) -> Listing {
        Listing::of(self.function("-verify-machineinstrs", body))
    }
}

impl Listing {
    fn of(ran: Ran) -> Self {
        let words = |line: &str| {
            let code = line.split('#').next().unwrap().replace(',', " ");
            Vec::from_iter(code.split_whitespace().map(str::to_owned))
        };
        Self(ran.exits(0).stdout.lines().map(words).filter(|it| !it.is_empty()).collect())
    }

    /// The index of the first line that starts with these words.
    fn find(&self, start: &str) -> Option<usize> {
        let start: Vec<_> = start.split(' ').map(str::to_owned).collect();
        self.0.iter().position(|line| line.starts_with(&start))
    }

    #[track_caller]
    fn index(&self, start: &str) -> usize {
        self.find(start).unwrap_or_else(|| panic!("no `{start}` in {self:?}"))
    }

    #[track_caller]
    fn operands(&self, mnemonic: &str) -> &[String] {
        &self.0[self.index(mnemonic)][1..]
    }
}

pub fn check(llvm: &Sandbox, tools: &Path) {
    let llc = Llc { llvm, tools };
    an_early_result_gets_a_register_of_its_own(&llc);
    a_step_to_the_next_instruction_is_no_call(&llc);
    saved_registers_survive_a_fixed_write(&llc);
    the_value_before_a_conditional_write_is_kept(&llc);
    row_57_a_conditional_branch_keeps_both_ways(&llc);
    a_branch_that_is_too_far_is_an_error(&llc);
    operands_that_trap_are_never_allocated(&llc);
}

const MIX: &str = "%twice = shl i64 %b, 1\n%r = xor i64 %twice, %a\nret i64 %r";

fn an_early_result_gets_a_register_of_its_own(llc: &Llc) {
    let listing = llc.compile(MIX);
    let [rd, _, rs2] = listing.operands("k.mix") else { panic!("{listing:?}") };
    assert_ne!(rd, rs2, "{listing:?}");
}

fn a_step_to_the_next_instruction_is_no_call(llc: &Llc) {
    let mir = llc.function("-stop-after=finalize-isel", MIX).exits(0).says("XKINDS_MIX").stdout;
    let has_calls = mir.lines().find_map(|line| line.trim().strip_prefix("hasCalls:"));
    assert_eq!(has_calls.map_or("false", str::trim), "false", "{mir}");
}

fn saved_registers_survive_a_fixed_write(llc: &Llc) {
    let listing = llc.compile("%r = or i64 %a, %b\nret i64 %r");
    let wipe = listing.index("k.or.wipe");
    for register in ["s2", "s3", "s4", "s5"] {
        let (save, restore) = (format!("sd {register}"), format!("ld {register}"));
        assert!(listing.index(&save) < wipe && wipe < listing.index(&restore), "{listing:?}");
    }
}

/// IR cannot name the register, so its earlier value is put into the selected code.
fn the_value_before_a_conditional_write_is_kept(llc: &Llc) {
    let body = "%r = and i64 %a, %b\nret i64 %r";
    let mir = llc.function("-mattr=+zihintpause -stop-after=finalize-isel", body).exits(0).stdout;
    let note = mir.lines().find(|line| line.contains("XKINDS_AND_NOTE")).expect(&mir);
    let mir = mir.replace(note, &format!("    $x17 = ADDI $x0, 77\n{note}"));
    let flags = "-start-after=finalize-isel -verify-machineinstrs";
    let listing = Listing::of(llc.run("../test.mir", flags, &mir));
    assert!(listing.index("li a7 77") < listing.index("k.and.note"), "{listing:?}");
}

/// Returns 11 after `between` if the arguments differ, and else 22.
fn branch(between: &str) -> String {
    format!(
        "%differ = icmp ne i64 %a, %b
         br i1 %differ, label %different, label %same
         different: call void asm sideeffect \"{between}\", \"\"()
         ret i64 11
         same: ret i64 22"
    )
}

fn row_57_a_conditional_branch_keeps_both_ways(llc: &Llc) {
    let listing = llc.compile(&branch("nop"));
    let [rs1, rs2, label] = listing.operands("k.beq") else { panic!("{listing:?}") };
    assert_eq!([rs1, rs2], ["a0", "a1"]);
    let order = ["k.beq", "li a0 11", "ret", &format!("{label}:"), "li a0 22"];
    assert!(order.map(|line| listing.index(line)).is_sorted(), "{listing:?}");
}

fn a_branch_that_is_too_far_is_an_error(llc: &Llc) {
    llc.function("-filetype=obj", &branch(".space 64")).exits(0);
    llc.function("-filetype=obj", &branch(".space 128")).exits(1).says("in the range [-128, 126]");
}

fn operands_that_trap_are_never_allocated(llc: &Llc) {
    let listing = llc.compile("%r = add i64 %a, %b\nret i64 %r");
    let [rd, rs1, _] = listing.operands("k.apart") else { panic!("{listing:?}") };
    assert_ne!(rd, rs1, "{listing:?}");

    let listing = llc.compile(
        "%high = call i64 asm \"\", \"={x30}\"()\n%other = call i64 asm \"\", \"={x31}\"()\n\
         %r = xor i64 %high, %other\nret i64 %r",
    );
    let [_, rs1, _] = listing.operands("k.low") else { panic!("{listing:?}") };
    assert!(listing.index(&format!("mv {rs1}")) < listing.index("k.low"), "{listing:?}");
    assert!(["a0", "a1", "a2", "a3", "a4", "a5"].contains(&rs1.as_str()), "{listing:?}");
}
