use super::*;
use crate::{
    llvm::Part,
    model::{
        TypeState,
        imm::{Encoding, Layout, Values},
    },
};

const DEFS: &str = "llvm/lib/Target/RISCV/seal5/imm_types.td";
const INSTR_INFO: &str = "llvm/lib/Target/RISCV/RISCVInstrInfo.td";

pub fn ty(name: &str) -> ImmType {
    llvm::named_type(name).unwrap()
}

fn custom(name: &str, min: i128, max: i128) -> ImmType {
    ImmType::custom(name, Values::new(min, max, 1, false).unwrap(), Encoding::Whole, None).unwrap()
}

type Answers = Vec<Result<Provision, Collision>>;

fn answers(tree: &Changes, types: &[ImmType], inferred: bool) -> Result<Answers> {
    let wanted = types.iter().map(|ty| Wanted { ty: ty.clone(), inferred });
    crate::generate::operands(tree, &Vec::from_iter(wanted))
}

/// Also checks that each step only inserts lines, and leaves its type complete.
fn apply_types(tree: &Changes, types: &[ImmType]) -> (Changes, Vec<Provision>) {
    let (mut tree, all) = (tree.clone(), answers(tree, types, false).unwrap());
    let provisions: Vec<_> = all.into_iter().map(Result::unwrap).collect();
    for (ty, provision) in types.iter().zip(&provisions) {
        let before = tree.clone();
        tree.extend(provision.changes.clone());
        assert!(only_inserts(&before, &tree), "{ty}");
        let inventory = Inventory::scan(&tree).unwrap();
        let operand = inventory.operand(ty.name()).unwrap();
        assert_eq!(
            (&operand.missing[..], Some(operand.meaning)),
            (&[][..], provision.meaning),
            "{ty}"
        );
    }
    (tree, provisions)
}

fn apply(tree: &Changes, names: &str) -> (Changes, Vec<Provision>) {
    apply_types(tree, &Vec::from_iter(names.split(' ').map(ty)))
}

fn states(provisions: &[Provision]) -> Vec<TypeState> {
    provisions.iter().map(|provision| provision.state.clone()).collect()
}

fn refusal(files: &str, ty: ImmType) -> String {
    answers(&fixture(files), &[ty], false).unwrap().remove(0).unwrap_err().0.to_string()
}

#[test]
fn types_are_reused_or_made_once_in_any_order_and_a_second_run_changes_nothing() {
    let (tree, provisions) = apply(&fixture(OLD), "uimm5 uimm13 uimm13 simm9");
    assert_eq!(
        states(&provisions),
        [TypeState::Reused, TypeState::Generated, TypeState::Reused, TypeState::Generated]
    );
    assert_eq!(tree, apply(&fixture(OLD), "simm9 uimm13 uimm5").0);
    let (again, provisions) = apply(&tree, "uimm5 uimm13 simm9");
    assert_eq!((again, states(&provisions)), (tree, vec![TypeState::Reused; 3]));
    assert!(provisions.iter().all(|provision| provision.warnings.is_empty()));
}

#[test]
fn a_type_that_is_no_leaf_is_reused_with_a_warning() {
    let (_, provisions) = apply(&fixture(OLD), "uimm7");
    let warning = provisions[0].cautions[0].to_string();
    assert!(warning.contains("not an ImmLeaf") && warning.contains("`seal5_uimm7`"), "{warning}");
    assert!(provisions[0].changes.is_empty());
}

#[test]
fn an_inferred_type_leaves_its_warnings_to_its_uses() {
    let types = ["simm12", "uimm7_lsb00", "simm18_lsb0", "simm12_plus1"].map(ty);
    let warnings = |inferred| {
        let all = answers(&fixture(NEW), &types, inferred).unwrap();
        Vec::from_iter(
            all.iter()
                .map(|answer| answer.as_ref().ok().map(|p| p.warnings.len() + p.cautions.len())),
        )
    };
    assert_eq!(warnings(true), [Some(0); 4]);
    // In order: takes symbols, is defined late, is shifted, is not an operand.
    assert_eq!(warnings(false), [Some(1), Some(0), Some(1), None]);
}

#[test]
fn renames_become_aliases_in_both_directions() {
    for (files, name, to) in [(NEW, "simm12", "simm12_lo"), (OLD, "simm12_lo", "simm12")] {
        let (tree, provisions) = apply(&fixture(files), name);
        assert_eq!(provisions[0].state, TypeState::Aliased { to: to.into() });
        assert_eq!(provisions[0].meaning.unwrap().symbols, Some(true));
        assert_eq!(provisions[0].changes.len(), 1);
        assert!(text(&tree, INSTR_INFO).contains(&format!("\ndefvar {name} = {to};\n\ndef ")));
        assert_eq!(states(&apply(&tree, name).1), [TypeState::Reused]);
    }
}

#[test]
fn an_incomplete_type_gets_its_cases_and_nothing_else() {
    let (tree, provisions) = apply(&fixture(OLD), "uimm16");
    assert_eq!(provisions[0].state, TypeState::Completed);
    let paths = Vec::from_iter(provisions[0].changes.keys().map(RepoPath::as_str));
    assert_eq!(paths, [paths::ASM_PARSER, paths::INSTR_INFO]);
    assert!(text(&tree, paths::ASM_PARSER).contains(
        "  case Match_InvalidUImm16:\n    \
         return generateImmOutOfRangeError(Operands, ErrorInfo, 0, 65535);\n  }\n"
    ));
}

#[test]
fn leftover_parts_without_a_def_are_neither_trusted_nor_repeated() {
    // The fixture's `isSImm8` leaves out -128.
    let (tree, provisions) = apply(&fixture(OLD), "simm8");
    assert_eq!(provisions[0].meaning.unwrap().range.unwrap().rv64.min, -128);
    assert_eq!(text(&tree, paths::ASM_PARSER).matches("isSImm8()").count(), 1);
    assert_eq!(text(&tree, paths::BASE_INFO).matches(" OPERAND_SIMM8,").count(), 1);
    assert_eq!(text(&tree, paths::INSTR_INFO).matches("::OPERAND_SIMM8:").count(), 1);
}

#[test]
fn a_diagnostic_states_the_range_and_the_step() {
    let (tree, _) = apply(&fixture(NEW), "simm7_lsb00nonzero");
    let expected = r#"
    return generateImmOutOfRangeError(
        Operands, ErrorInfo, -64, 60,
        "immediate must be a non-zero multiple of 4 in the range");
"#;
    assert!(text(&tree, paths::ASM_PARSER).contains(expected));
}

#[test]
fn types_of_one_meaning_share_their_cpp_also_across_runs() {
    let (both, provisions) = apply(&fixture(OLD), "seal5_uimm9_plus1 uimm9_plus1");
    assert_eq!(Vec::from_iter(provisions[1].changes.keys().map(RepoPath::as_str)), [DEFS]);
    let (first, _) = apply(&fixture(OLD), "seal5_uimm9_plus1");
    assert_eq!(apply(&first, "uimm9_plus1").0, both);
}

#[test]
fn a_taken_name_is_refused_with_its_place_and_a_way_out() {
    let taken = refusal(OLD, ty("uimm6gt32"));
    assert!(taken.starts_with(INSTR_INFO) && taken.contains("`seal5_uimm6gt32`"), "{taken}");
    let generic =
        format!("{OLD}//- llvm/include/llvm/Target/Target.td\ndef i32imm : Operand<i32>;\n");
    let cases = [
        (refusal(OLD, custom("bare_symbol", 0, 9)), "this LLVM defines it as unknown range"),
        (refusal(OLD, custom("ADDI", 0, 9)), "not an operand"),
        (refusal(OLD, custom("field", 0, 9)), "keyword"),
        (refusal(&generic, custom("i32imm", 0, 9)), "Target.td:1"),
        (refusal(&OLD.replace("def uimm5 ", "def seal5_uimm6 "), ty("seal5_uimm6")), "[0, 31]"),
        (refusal(&OLD.replace("isUImm5()", "isOther()"), ty("uimm5")), "no predicate"),
        (
            refusal(&OLD.replace("IsUImm<16>()", "mystery()"), ty("uimm16")),
            "could not determine what to add",
        ),
    ];
    for (refusal, cause) in cases {
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn every_missing_site_is_in_one_report() {
    let files = OLD
        .replace("OPERAND_LAST_RISCV_IMM =", "OPERAND_END =")
        .replace("verifyInstruction", "other")
        .replace("case Match_Invalid", "case Bad")
        .replace("include \"RISCVInstrFormats.td\"", "")
        .replace("RISCVGenDisassemblerTables", "Tables");
    let error = answers(&fixture(&files), &["uimm9gt3", "simm9"].map(ty), false).unwrap_err();
    let files = error.problems.iter().map(|problem| problem.place.as_ref().unwrap().file.as_str());
    let expected =
        [paths::BASE_INFO, paths::ASM_PARSER, paths::INSTR_INFO, paths::DISASSEMBLER, paths::ROOT];
    assert_eq!(Vec::from_iter(files), expected);
}

#[test]
fn the_enum_takes_values_up_to_255() {
    let tree = fixture(&OLD.replace("  OPERAND_AVL,", "  OPERAND_AVL = OPERAND_RVKRNUM + 234,"));
    assert!(answers(&tree, &["uimm12", "seal5_uimm12"].map(ty), false).is_ok());
    let error = answers(&tree, &["uimm12", "uimm13"].map(ty), false).unwrap_err().to_string();
    assert!(error.contains("room for 1 more, but these types need 2"), "{error}");
}

#[test]
fn a_tree_that_seal5_patched_is_completed_and_extended_without_a_clash() {
    let seal5 = "class Seal5RISCVUImmOp<int n> : RISCVUImmLeafOp<n> {\n\
                 let OperandType = \"SEAL5_OPERAND_UIMM\" # n; }\n\
                 def uimm12 : Seal5RISCVUImmOp<12>;\ndef BareSymbol ";
    let files = OLD
        .replace("def BareSymbol ", seal5)
        .replace("  OPERAND_RVKRNUM,", "  SEAL5_OPERAND_UIMM12,\n  OPERAND_RVKRNUM,")
        .replace(
            "  bool isUImm8()",
            "  bool isUImm12() const { return IsUImm<12>(); }\n  bool isUImm8()",
        );
    let tree = fixture(&format!("{files}//- {DEFS}\n// A model of this name.\n"));
    let missing = Inventory::scan(&tree).unwrap().operand("uimm12").unwrap().missing.clone();
    assert_eq!(missing, [Part::DIAGNOSTIC, Part::VERIFIER]);

    let (tree, provisions) = apply(&tree, "seal5_uimm12 uimm12 uimm13");
    assert_eq!(
        states(&provisions),
        [TypeState::Generated, TypeState::Completed, TypeState::Generated]
    );
    let ours = text(&tree, &DEFS.replace(".td", "_2.td"));
    assert!(ours.contains("def seal5_uimm12 : Seal5RISCVUImmOp_2<12>"), "{ours}");
    assert!(
        ours.contains("\"SEAL5_OPERAND_UIMM12_2\"") && ours.contains("\"SEAL5_OPERAND_UIMM13\"")
    );
}

#[test]
fn diagnostics_follow_the_idiom_of_a_parser_that_returns_them() {
    let files = NEW
        .replace("generateImmOutOfRangeError(Operands, ErrorInfo, ", "Range(")
        .replace(
            "bool RISCVAsmParser::matchAndEmitInstruction",
            "std::string RISCVAsmParser::getCustomOperandDiag",
        )
        .replace("def BareSymbol ", "def simm12 : RISCVUImmOp<7>;\ndef BareSymbol ");
    let (tree, provisions) = apply(&fixture(&files), "uimm12 uimm16 simm12");
    assert_eq!(
        states(&provisions),
        [TypeState::Generated, TypeState::Completed, TypeState::Reused]
    );
    let parser = text(&tree, paths::ASM_PARSER);
    assert!(parser.contains("  case Match_InvalidSeal5UImm12:\n    return Range(0, 4095);\n"));
    assert!(parser.contains("  case Match_InvalidUImm16:\n    return Range(0, 65535);\n"));
}

#[test]
fn a_tree_whose_tablegen_names_the_predicate_template_is_read_and_extended() {
    let files = NEW.replace(
        "    : ImmAsmOperand<\"U\", width, tail>;",
        "\
        : ImmAsmOperand<\"U\", width, tail> { let PredicateMethod = \"isUImm<\" # width # \">\"; }",
    );
    let kept = files.lines().filter(|line| !line.contains("const { return isUImm<"));
    let files: String = kept.flat_map(|line| [line, "\n"]).collect();
    let (_, provisions) = apply(&fixture(&files), "uimm5 uimm12 uimm16");
    assert_eq!(
        states(&provisions),
        [TypeState::Reused, TypeState::Generated, TypeState::Completed]
    );
}

#[test]
fn a_new_case_is_never_reached_by_falling_through() {
    let files = OLD.replace("(Imm);\n      break;\n    }\n", "(Imm);\n    }\n");
    let (tree, _) = apply(&fixture(&files), "uimm12");
    let case = "switch (OpType) {\n    case RISCVOp::SEAL5_OPERAND_UIMM12:";
    assert!(text(&tree, paths::INSTR_INFO).contains(case));
}

#[test]
fn generated_lines_take_each_files_line_ends() {
    let files = OLD.split("//- ").skip(1).map(|file| file.split_once('\n').unwrap());
    let files = files.map(|(path, text)| format!("//- {path}\n{}", text.replace('\n', "\r\n")));
    let names = "uimm16 uimm32_plus1 simm12_lo";
    let (crlf, lf) =
        (apply(&fixture(&String::from_iter(files)), names).0, apply(&fixture(OLD), names).0);
    for path in lf.keys().map(RepoPath::as_str).filter(|path| *path != DEFS) {
        assert_eq!(text(&crlf, path), text(&lf, path).replace('\n', "\r\n"), "{path}");
    }
}

fn random_type(rng: &mut fastrand::Rng, number: usize) -> Option<ImmType> {
    if rng.bool() {
        let bits = rng.u8(1..=64).to_string();
        let width = rng.choice([&bits, &bits, "32", "63", "64", "log2xlen", "log2xlenhalf"])?;
        let suffixes =
            ["_lsb00", "nonzero", "gt3", "_plus1"].into_iter().filter(|_| rng.u8(..3) == 0);
        let suffixes = String::from_iter(suffixes);
        return format!("seal5_{}imm{width}{suffixes}", rng.choice(["u", "s", "tu", "ts"])?)
            .parse()
            .ok();
    }
    let (limit, shift) = (1i128 << rng.u8(1..=63), rng.u8(..4));
    let values = Values::new(rng.i128(-limit..limit), rng.i128(0..limit), 1 << shift, rng.bool())?;
    let encoding =
        rng.choice([Encoding::Whole, Encoding::MinusOne, Encoding::ShiftedRight(shift)])?;
    let mut places = Vec::from_iter(0..48);
    rng.shuffle(&mut places);
    let label = Layout::new(&places[..rng.usize(20..32)]).filter(|_| limit < 1 << 20);
    ImmType::custom(&format!("custom{number}"), values, encoding, label).ok()
}

#[test]
fn any_generated_type_scans_back_as_its_shape_whatever_the_order() {
    let mut rng = fastrand::Rng::with_seed(3);
    let fixups = [
        include_str!("../../../tests/fixtures/fixups-old.txt"),
        include_str!("../../../tests/fixtures/fixups-new.txt"),
    ];
    for files in [OLD.to_owned() + fixups[0], NEW.to_owned() + fixups[1]] {
        let mut types = Vec::from_iter((0..150).filter_map(|number| random_type(&mut rng, number)));
        let mut trees = Vec::new();
        for _ in 0..2 {
            rng.shuffle(&mut types);
            let mut tree = fixture(&files);
            tree.extend(
                answers(&tree, &types, false).unwrap().into_iter().flat_map(|p| p.unwrap().changes),
            );
            trees.push(tree);
        }
        assert_eq!(trees[0], trees[1]);
        let inventory = Inventory::scan(&trees[0]).unwrap();
        for ty in &types {
            let operand = inventory.operand(ty.name()).unwrap();
            assert_eq!(
                (operand.meaning, &operand.missing[..]),
                (ty.shape().unwrap().meaning(), &[][..]),
                "{ty}"
            );
            assert!(operand.ours);
        }
    }
}
