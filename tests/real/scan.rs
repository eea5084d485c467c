//! `scan` and generated operands against `llvm-tblgen`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    RELEASES, checkout,
    harness::{BACKEND, Sandbox},
    prefix,
};

const TYPES: &str = "uimm12 uimm13 simm3 simm7 uimm11_lsb00 simm14_lsb0 uimm9nonzero uimm16 uimm20 \
                     simm12 seal5_uimm5 seal5_uimmlog2xlennonzero uimm6gt3 uimm32_plus1 \
                     uimm48 simm64 tuimm12 uimm20_lui";

fn tblgen(llvm: &Sandbox, major: u32, action: &str, root: &str) -> Vec<u8> {
    let prefix = prefix(major);
    let mut command = llvm.command(prefix.join("bin/llvm-tblgen"));
    let output = command.args([action, root, "-I", BACKEND, "-I"]).arg(prefix.join("include"));
    let output = output.output().unwrap();
    assert!(output.status.success(), "{major}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// The name, leaf status and operand type of each named record that derives from `Operand`.
fn dumped(llvm: &Sandbox, major: u32, root: &str) -> BTreeSet<String> {
    // The dump is too large to parse whole. Its keys are sorted, so one pass finds all that matter.
    let dump = tblgen(llvm, major, "--dump-json", root);
    let mut rest = &dump[..];
    let mut value = |key: &str, opening: &str| {
        let key = format!("\"{key}\":");
        rest = &rest
            [memchr::memmem::find(rest, (key.clone() + opening).as_bytes()).unwrap() + key.len()..];
        serde_json::Deserializer::from_slice(rest).into_iter::<Value>().next().unwrap().unwrap()
    };
    let names: BTreeSet<String> = serde_json::from_value(value("Operand", "[")).unwrap();
    let records = names.iter().map(|name| value(name, "{\"!anonymous\""));
    let named = records.filter(|record| record["!anonymous"] == false);
    named
        .map(|record| {
            let is = |class| record["!superclasses"].as_array().unwrap().contains(&json!(class));
            let leaf = is("ImmLeaf") && !is("TImmLeaf");
            format!("{} {leaf} {}", record["!name"], record["OperandType"])
        })
        .collect()
}

fn scanned(llvm: &Sandbox) -> Vec<Value> {
    let scan = llvm.ok("--json scan");
    assert_eq!(scan.stderr, "");
    scan.json()["operands"].as_array().unwrap().clone()
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn scan_agrees_with_tablegen_on_the_oldest_and_the_newest_release() {
    let [oldest, .., newest] = RELEASES;
    compare_every_operand(&[oldest, newest]);
}

#[test]
#[ignore = "needs real LLVM: run scripts/test --all"]
fn slow_scan_agrees_with_tablegen_on_the_releases_between() {
    let [_, between @ .., _] = RELEASES;
    compare_every_operand(&between);
}

fn compare_every_operand(releases: &[u32]) {
    for &major in releases {
        let llvm = checkout(major);
        llvm.write("generic.td", "include \"llvm/Target/Target.td\"\n");
        let all = dumped(&llvm, major, &format!("{BACKEND}/RISCV.td"));
        let expected = &all - &dumped(&llvm, major, "generic.td");
        let operands = scanned(&llvm);
        let found =
            operands.iter().map(|o| format!("{} {} {}", o["name"], o["leaf"], o["operand_type"]));
        assert_eq!(BTreeSet::from_iter(found), expected, "{major}");
        assert!(expected.len() > 50, "{major}");
    }
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn scan_reads_upstreams_meanings_from_its_code() {
    let shifted = json!({ "shifted-right": 1 });
    let cases = [
        (17, "simm13_lsb0", [-4096, 4094, 2], shifted.clone(), true, json!([])),
        (18, "simm5_plus1", [-15, 16, 1], json!("whole"), false, json!([])),
        (19, "simm12", [-2048, 2047, 1], json!("whole"), true, json!([])),
        (19, "uimm16", [0, 65535, 1], json!("whole"), false, json!(["diagnostic", "verifier"])),
        (21, "uimm5_plus1", [1, 32, 1], json!("minus-one"), false, json!([])),
        (22, "uimm7_lsb00", [0, 124, 4], json!("whole"), false, json!([])),
        (23, "uimm7_lsb00", [0, 124, 4], json!("whole"), false, json!([])),
        (22, "simm18_lsb0", [-131072, 131070, 2], shifted, false, json!([])),
    ];
    for major in RELEASES {
        let operands = scanned(&checkout(major));
        for (_, name, values, encoding, symbols, missing) in cases.iter().filter(|c| c.0 == major) {
            let operand = operands.iter().find(|operand| operand["name"] == *name).unwrap();
            let range = ["min", "max", "step"].map(|key| &operand["range"]["rv64"][key]);
            assert_eq!(
                json!([range, operand["encoding"], operand["symbols"], operand["missing"]]),
                json!([values, encoding, symbols, missing]),
                "{major} {name}"
            );
        }
    }
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn scan_knows_every_upstream_operand_whose_name_is_in_the_grammar() {
    for major in RELEASES {
        let llvm = checkout(major);
        let unknown = scanned(&llvm)
            .into_iter()
            .filter(|it| it["range"].is_null() || it["encoding"].is_null());
        let unknown: Vec<_> = unknown.map(|it| it["name"].as_str().unwrap().to_owned()).collect();
        // Only a name in the grammar has a `seal5_` twin.
        let twins: Vec<_> = unknown.iter().map(|name| format!("seal5_{name}")).collect();
        let refused = llvm.run(&format!("apply --dry-run {}", twins.join(" "))).exits(2).stderr;
        for twin in twins {
            assert!(
                refused.contains(&format!("`{twin}` is not an immediate type")),
                "{major} {twin}"
            );
        }
    }
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn tablegen_accepts_applied_types_and_a_second_apply_changes_nothing() {
    for major in RELEASES {
        let llvm = checkout(major);
        llvm.ok(&format!("apply {TYPES}"));
        let head = llvm.git("rev-parse HEAD");
        llvm.ok(&format!("apply {TYPES}"));
        assert_eq!((llvm.git("rev-parse HEAD"), llvm.git("status --short")), (head, String::new()));

        let operands = scanned(&llvm);
        let mut uses = format!("include \"{BACKEND}/RISCV.td\"\n");
        for name in TYPES.split_whitespace() {
            // On 22, `simm12` is an alias and so no record.
            let operand = operands.iter().find(|operand| operand["name"] == name);
            assert!(
                operand.map_or(name == "simm12", |o| o["missing"] == json!([])),
                "{major} {name}"
            );
            uses += &format!(
                "let hasSideEffects = 1, mayLoad = 0, mayStore = 0 in def USE_{name} : \
                 RVInst<(outs), (ins {name}:$imm), \"use.{name}\", \"$imm\", [], InstFormatOther>;\n"
            );
        }
        llvm.write("uses.td", uses);
        let matcher =
            String::from_utf8(tblgen(&llvm, major, "-gen-asm-matcher", "uses.td")).unwrap();
        assert!(
            matcher.contains("isSeal5UImm12()") && matcher.contains("RISCV::USE_simm12,"),
            "{major}"
        );
    }
}
