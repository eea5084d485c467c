//! Patterns and builtins in a built compiler: judged by upstream's own selection, and by QEMU.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Mutex,
};

use serde_json::Value;

use crate::{
    RELEASES, cache, checkout,
    harness::{BACKEND, Ran, Sandbox},
    tag,
    verify::{edit, list, turn, verify_with},
};

#[path = "../harness/behaviors.rs"]
mod random;

const MANIFEST: &str = r#"
[[extension]]
name = "XTwins"
from = "XTwins.core_desc"
prefix = "t."

[[extension]]
name = "XTypical"
from = "XTypical.core_desc"
prefix = "y."
builtins = true

[[extension]]
name = "XNarrow"
from = "XTwins.core_desc"
prefix = "n."
xlen = 32
patterns = ["MIN", "CPOP"]
builtins = { RORI = "turn" }

[[extension]]
name = "XOdd"
from = "XOdd.core_desc"
prefix = "o."
builtins = true
"#;

fn patched(major: u32) -> Sandbox {
    let llvm = checkout(major);
    llvm.write("../XTwins.core_desc", include_str!("../fixtures/XTwins.core_desc"));
    llvm.write("../XTypical.core_desc", include_str!("../fixtures/XTypical.core_desc"));
    llvm.write("../XOdd.core_desc", include_str!("../fixtures/XOdd.core_desc"));
    llvm.write("../twins.c", include_str!("../fixtures/twins.c"));
    llvm.write("../typical.c", include_str!("../fixtures/typical.c"));
    llvm.write("../seal5-patch.toml", MANIFEST);
    llvm.ok("apply -m ../seal5-patch.toml");
    llvm
}

/// A prebuilt LLVM that has Clang too.
fn prefix(major: u32) -> PathBuf {
    let prefix = cache().join(format!("libs/clang-{major}"));
    assert!(prefix.exists(), "no Clang {major}: run scripts/test --all");
    prefix
}

fn verify(llvm: &Sandbox, major: u32) -> Ran {
    verify_with(llvm, &prefix(major), &["--json", "--clang"])
}

/// The tools that `verify` has built.
struct Compiler<'a> {
    llvm: &'a Sandbox,
    tools: PathBuf,
}

impl<'a> Compiler<'a> {
    fn of(llvm: &'a Sandbox, report: &Value) -> Self {
        Self { llvm, tools: report["tools"].as_str().unwrap().into() }
    }

    fn run(&self, program: impl AsRef<Path>, line: &str) -> Ran {
        self.llvm.command(program).args(line.split_whitespace()).output().unwrap().into()
    }

    /// `extensions` follow `rv32i` or `rv64i`.
    fn clang(&self, xlen: u8, extensions: &str, line: &str) -> Ran {
        self.run(
            self.tools.join("clang"),
            &format!("--target=riscv{xlen} -march=rv{xlen}i{extensions} -ffreestanding -O2 {line}"),
        )
    }

    /// The lines of each function.
    fn functions(&self, xlen: u8, extensions: &str, file: &str) -> BTreeMap<String, Vec<String>> {
        let text = self
            .clang(xlen, extensions, &format!("-S -o - -mllvm -riscv-no-aliases {file}"))
            .exits(0)
            .stdout;
        let (mut functions, mut name) = (BTreeMap::<_, Vec<_>>::new(), String::new());
        for line in text.lines().filter_map(|line| line.split('#').next()) {
            match line.trim().strip_suffix(':') {
                Some(label) if !label.starts_with('.') => name = label.to_owned(),
                _ => functions
                    .entry(name.clone())
                    .or_default()
                    .push(Vec::from_iter(line.split_whitespace()).join(" ")),
            }
        }
        functions
    }
}

fn has(lines: &[String], mnemonic: &str) -> bool {
    lines.iter().any(|line| line.starts_with(&format!("{mnemonic} ")))
}

fn mnemonic(function: &str) -> String {
    function.trim_end_matches('_').replace('_', ".")
}

fn twins_are_selected_where_the_standard_instructions_are(compiler: &Compiler, xlen: u8) {
    let [stock, ours, both] = ["m_zba_zbb_zbs", "_xtwins", "m_zba_zbb_zbs_xtwins"]
        .map(|it| compiler.functions(xlen, it, "../twins.c"));
    let selected: Vec<_> =
        stock.keys().filter(|name| has(&stock[*name], &mnemonic(name))).collect();
    let missed: Vec<_> = selected
        .iter()
        .filter(|name| !has(&ours[**name], &format!("t.{}", mnemonic(name))))
        .collect();
    println!(
        "RV{xlen}: {} twins of {}; missed {missed:?}",
        selected.len() - missed.len(),
        selected.len()
    );
    assert!(selected.len() > 35 && missed.len() * 10 <= selected.len(), "{missed:?}");
    assert!(
        missed
            .iter()
            .all(|name| !["clz", "cpop", "rev8", "rol", "ror", "rori", "min"]
                .contains(&name.as_str())),
        "{missed:?}"
    );
    for name in selected {
        assert_eq!(both[name], stock[name], "a standard instruction keeps its work");
    }
}

fn typical_c_selects_typical_instructions(compiler: &Compiler, xlen: u8) {
    let functions = compiler.functions(xlen, "m_xtypical", "../typical.c");
    let (unwanted, wanted): (Vec<_>, Vec<_>) =
        functions.keys().filter(|name| !name.is_empty()).partition(|name| name.starts_with("not_"));
    let is_selected = |name: &str| {
        has(&functions[name], &format!("y.{}", mnemonic(name.trim_start_matches("not_"))))
    };
    let missed: Vec<_> = wanted.iter().filter(|name| !is_selected(name)).collect();
    println!(
        "RV{xlen}: {} typical of {}; missed {missed:?}",
        wanted.len() - missed.len(),
        wanted.len()
    );
    assert!(wanted.len() == 19 && missed.len() <= 2, "{missed:?}");
    // Rows 59, 61 and 62.
    assert!(
        unwanted.len() == 9 && unwanted.iter().all(|name| !is_selected(name)),
        "{functions:#?}"
    );
    // Row 60.
    assert_eq!(
        functions["shadd"].iter().find(|line| line.starts_with("y.")).unwrap(),
        "y.shadd a0, a0, a1, 6"
    );
}

fn row_63_a_feature_of_the_other_xlen_gives_ordinary_code(compiler: &Compiler) {
    assert!(has(&compiler.functions(32, "_xnarrow", "../twins.c")["min"], "n.min"));
    let [with, without] = ["_xnarrow", ""].map(|it| compiler.functions(64, it, "../twins.c"));
    assert_eq!((&with["min"], &with["cpop"]), (&without["min"], &without["cpop"]));
    assert!(
        !compiler
            .functions(32, "_xtwins", "../twins.c")
            .values()
            .flatten()
            .any(|line| line.starts_with("t.rolw"))
    );
}

fn odd_instructions_mislead_no_pass(compiler: &Compiler) {
    let source = "union u { int w[2]; long long d; };
        long long load_after_store(union u *p, int x) { p->w[0] = x + 16; return p->d + 1; }
        __int128 wide_product(long a, long b) { return (__int128)a * b; }";
    compiler.llvm.write("../odd.c", source);
    let lines = &compiler.functions(64, "_xodd", "../odd.c")["load_after_store"];
    let at = |mnemonic| lines.iter().position(|line| line.starts_with(mnemonic)).expect(mnemonic);
    assert!(at("o.store.sum") < at("ld"), "{lines:?}");
}

fn a_product_needs_no_standard_instruction(compiler: &Compiler) {
    // Without `minsize`, LLVM 21 makes shifts of it.
    let source = "__attribute__((minsize)) long f(long a) { return (a & 0xffff) * 0x4321; }";
    compiler.llvm.write("../product.c", source);
    for xlen in [32, 64] {
        let lines = &compiler.functions(xlen, "_xtwins", "../product.c")["f"];
        assert!(has(lines, "t.mul") && !has(lines, "mulhu"), "{lines:?}");
    }
}

fn rows_60_and_64_a_builtin_keeps_its_constants_in_order_and_in_range(compiler: &Compiler) {
    let header = compiler.llvm.ok("header -m ../seal5-patch.toml").stdout;
    let with_body = |body: &str| {
        compiler.llvm.write(
            "../call.c",
            format!("{header}\n#line 1\nunsigned long f(unsigned long a) {{ return {body}; }}"),
        )
    };
    with_body("__riscv_xtypical_extract(a, 3, 9) + __riscv_xnarrow_rori(a, 7)");
    let lines = &compiler.functions(32, "_xnarrow_xtypical", "../call.c")["f"];
    let has_line = |start: &str, end: &str| {
        lines.iter().any(|line| line.starts_with(start) && line.ends_with(end))
    };
    assert!(has_line("y.extract", "a0, 3, 9") && has_line("n.rori", "a0, 7"), "{lines:?}");
    for (body, error) in [
        (
            "__builtin_riscv_xtypical_extract(a, 3, 32)",
            "call.c:1:82: error: argument must be a constant in [0, 31]",
        ),
        ("__builtin_riscv_xtypical_extract(a, a, 1)", "must be a constant integer"),
    ] {
        with_body(body);
        compiler.clang(32, "_xtypical", "-S -o - ../call.c").exits(1).warns(error);
    }
}

#[test]
#[ignore = "needs real LLVM and Clang: run scripts/test --all"]
fn slow_patterns_and_builtins_go_from_17_to_23() {
    let (_turn, llvm) = (turn(), patched(RELEASES[0]));
    for major in RELEASES {
        llvm.ok(&format!("rebase {}", tag(&llvm, major)));
        let report = verify(&llvm, major).exits(0).json();
        println!("LLVM {major}: never fire: {}", report["idle_patterns"]);
        let proved = list(&report, "patterns").filter(|it| it["result"] == "ok").count();
        assert!(proved > 75 && list(&report, "idle_patterns").count() < 5, "{report}");
        assert!(
            list(&report, "builtins").filter(|it| it["result"] == "ok").count() > 20,
            "{report}"
        );
        let compiler = Compiler::of(&llvm, &report);
        for xlen in [32, 64] {
            twins_are_selected_where_the_standard_instructions_are(&compiler, xlen);
            typical_c_selects_typical_instructions(&compiler, xlen);
        }
        odd_instructions_mislead_no_pass(&compiler);
        a_product_needs_no_standard_instruction(&compiler);
        row_63_a_feature_of_the_other_xlen_gives_ordinary_code(&compiler);
        rows_60_and_64_a_builtin_keeps_its_constants_in_order_and_in_range(&compiler);
    }
}

#[test]
#[ignore = "needs real LLVM and Clang: run scripts/test --all"]
fn slow_a_wrong_pattern_fails_whoever_wrote_it() {
    let (_turn, llvm) = (turn(), patched(19));
    let file = "RISCVInstrInfoXTypical.td";
    edit(&llvm, file, "(XTYPICAL_SHADD", "GPR:$rs1, GPR:$rs2", "GPR:$rs2, GPR:$rs1");
    edit(&llvm, file, "(XTYPICAL_SCALE GPR:$rs1, xtypical", "$factor", "$bias_");
    edit(&llvm, file, "$bias_", "$bias)", "$factor)");
    edit(&llvm, file, "$bias_", "$bias_", "$bias");
    let own = "let Predicates = [HasVendorXDemo], AddedComplexity = 20 in {\n\
        def : Pat<(XLenVT (add (shl GPR:$a, uimm4nonzero:$n), GPR:$b)), (XDEMO_SHADD $b, $a, $n)>;\n\
        def : Pat<(XLenVT (sub 0, (sub 0, GPR:$a))), (XDEMO_MADD $a, 1, 0)>;\n}\n";
    llvm.git("commit -qam Wrong");
    llvm.ok("apply --example");
    let path = format!("{BACKEND}/RISCVInstrInfoXDemo.td");
    llvm.write(&format!("{BACKEND}/Own.td"), own);
    llvm.write(&path, llvm.read(&path) + "include \"Own.td\"\n");
    let report = verify(&llvm, 19).exits(1).json();
    let failed =
        BTreeSet::from_iter(list(&report, "failures").map(|it| it["type"].as_str().unwrap()));
    assert_eq!(
        Vec::from_iter(failed),
        ["XDEMO_SHADD", "XTYPICAL_SHADD", "__builtin_riscv_xtypical_scale"]
    );
    assert!(
        list(&report, "idle_patterns")
            .any(|it| it["name"] == "XDEMO_MADD" && it["place"]["line"] == 3),
        "{report}"
    );
}

#[test]
#[ignore = "needs real LLVM: run scripts/test --all"]
fn slow_the_patterns_of_random_behaviours_hold_in_llc() {
    let (_turn, llvm) = (turn(), checkout(21));
    let instructions: String =
        (0..300).map(|seed| random::instruction(seed, &random::behavior(seed))).collect();
    llvm.write(
        "../XRandom.core_desc",
        format!("InstructionSet XRandom {{ instructions {{\n{instructions}}} }}"),
    );
    llvm.ok("apply --extension ../XRandom.core_desc");
    let report = crate::verify::verify(&llvm, 21, &["--json", "--llc"]).exits(0).json();
    let proved = list(&report, "patterns").filter(|it| it["result"] == "ok").count();
    println!(
        "{proved} of {} hold; {} never fire",
        list(&report, "patterns").count(),
        list(&report, "idle_patterns").count()
    );
    assert!(proved > 100, "{report}");
}

/// What the program prints, unless it runs for too long. Also the twins that it has.
fn run_program(
    compiler: &Compiler,
    stem: &str,
    xlen: u8,
    extensions: &str,
) -> Option<(String, BTreeSet<String>)> {
    let flags = "-w -mno-relax -DCSMITH_MINIMAL -DNO_PRINTF -Wno-implicit-function-declaration \
                 -DUNSAFE_FLOAT -I/usr/include/csmith -I..";
    let assembly =
        compiler.clang(xlen, extensions, &format!("{flags} -S -o - {stem}.c")).exits(0).stdout;
    compiler.llvm.write(&format!("{stem}.s"), &assembly);
    compiler.clang(xlen, extensions, &format!("-mno-relax -c -o {stem}.o {stem}.s")).exits(0);
    let abi = if xlen == 32 { "ilp32" } else { "lp64" };
    let link = format!(
        "-march=rv{xlen}i -mabi={abi} -mno-relax -nostdlib -fuse-ld=bfd -o {stem} \
         ../start{xlen}.o {stem}.o -lgcc"
    );
    compiler.run("riscv64-unknown-elf-gcc", &link).exits(0);
    let ran = compiler.run(
        "timeout",
        &format!("{} qemu-riscv{xlen} {stem}", if extensions.is_empty() { 1 } else { 60 }),
    );
    let twins = assembly
        .split_whitespace()
        .filter(|word| word.starts_with("t."))
        .map(str::to_owned)
        .collect();
    ran.stdout.contains("checksum").then_some((ran.stdout, twins))
}

#[test]
#[ignore = "needs real LLVM, Clang, csmith and QEMU: run scripts/test --all"]
fn slow_random_programs_give_the_same_checksum_with_the_twins() {
    let programs = std::env::var("PROGRAMS").map_or(500, |it| it.parse().unwrap());
    let (_turn, llvm) = (turn(), patched(19));
    let compiler = Compiler::of(&llvm, &verify(&llvm, 19).exits(0).json());
    llvm.write("../start.c", include_str!("../fixtures/start.c"));
    // csmith's freestanding header includes these, but its package lacks them.
    llvm.write("../custom_stdint_x86.h", "#include <stdint.h>\n");
    llvm.write("../custom_limits.h", "#include <limits.h>\n");
    // The first run writes `platform.info`, which the threads would race for.
    compiler.run("csmith", "--seed 0").exits(0);
    for xlen in [32, 64] {
        compiler.clang(xlen, "", &format!("-mno-relax -c -o ../start{xlen}.o ../start.c")).exits(0);
        // The next seed, the programs that agree, and in how many of those each twin occurs.
        let tally = Mutex::new((0, 0, BTreeMap::<String, usize>::new()));
        let work = |stem: String| loop {
            let seed = match &mut *tally.lock().unwrap() {
                (_, agreed, _) if *agreed >= programs => break,
                (next, ..) => std::mem::replace(next, *next + 1),
            };
            compiler
                .run("csmith", &format!("--seed {seed} --no-argc --max-funcs 4 -o {stem}.c"))
                .exits(0);
            let Some((expected, _)) = run_program(&compiler, &stem, xlen, "") else { continue };
            let (checksum, twins) =
                run_program(&compiler, &stem, xlen, "_xtwins").unwrap_or_default();
            assert_eq!(checksum, expected, "seed {seed} on RV{xlen}");
            let (_, agreed, counts) = &mut *tally.lock().unwrap();
            *agreed += usize::from(!twins.is_empty());
            twins.into_iter().for_each(|twin| *counts.entry(twin).or_default() += 1);
        };
        std::thread::scope(|scope| {
            for thread in 0..std::thread::available_parallelism().unwrap().get() {
                scope.spawn(move || work(format!("../program{thread}")));
            }
        });
        let (seeds, _, counts) = tally.into_inner().unwrap();
        println!("RV{xlen}: {seeds} seeds; {counts:?}");
        assert!(counts.len() >= 15, "{counts:?}");
    }
}
