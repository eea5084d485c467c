use super::{I, assert_has, read_file, read_with};

fn set(head: &str, name: &str, funct: u8) -> String {
    let instruction = format!("{name} {{ encoding: 25'd{funct} :: 7'b0001011; }}");
    format!("InstructionSet {head} {{ instructions {{ {instruction} }} }}\n")
}

#[test]
fn a_combining_set_brings_its_parts_and_no_set_brings_what_it_imports_and_extends() {
    let files = format!(
        "//- base\n{}//- part\nimport \"base\"\n{}{}//- main\nimport \"part\"\nInstructionSet All \
         combines Part;",
        set("Base", "BASE", 0),
        set("Common extends Base", "COMMON", 1),
        set("Part extends Common", "PART", 2),
    );
    let read = |sets: &[&str]| read_with(&files, sets, &[], None);
    assert_eq!(read(&[]).names(), ["COMMON", "PART"]);
    assert_eq!(read(&["Part"]).names(), ["PART"]);
    assert_has(&read(&["Prat"]).errors, "the closest name is `Part`");
    assert_has(&read_file("InstructionSet All combines Gone;").errors, "which no file defines");
}

#[test]
fn a_set_with_no_instructions_stands_for_those_that_it_extends_directly() {
    let files = format!(
        "//- mine\n{}{}//- main\nimport \"mine\"\nInstructionSet XAll extends XMine {{}}",
        set("Base", "BASE", 0),
        set("XMine extends Base", "MINE", 1),
    );
    assert_eq!(read_with(&files, &[], &[], None).names(), ["MINE"]);
}

#[test]
fn a_set_may_redefine_its_parents_instruction() {
    let read = read_file(&(set("A", "FOO", 1) + &set("B extends A", "FOO", 2)));
    assert_eq!(read.names(), ["FOO"]);
    assert_eq!(read.first().opcode >> 7, 2);
}

#[test]
fn namesakes_in_two_sets_are_told_apart_with_sets_and_not_with_skip() {
    let files = format!("//- main\n{}{}", set("A", "FOO", 1), set("B", "FOO", 2));
    assert_has(&read_with(&files, &[], &[], None).errors, "`sets = [\"A\"]`");
    assert_eq!(read_with(&files, &["A"], &[], None).names(), ["FOO"]);
    assert_has(&read_with(&files, &[], &["FOO"], None).errors, "would have no instructions");
}

#[test]
fn every_form_of_enable_is_obeyed() {
    let enabled = |on_block: &str, on_instruction: &str| {
        read_file(&format!(
            "InstructionSet S {{ instructions {{ OTHER {{ encoding: 32'h2b; }} }}
               instructions {on_block} {{ I {on_instruction} {{ encoding: {I}; }} }} }}"
        ))
    };
    assert_eq!(enabled("[[enable=XLEN==64]]", "").names(), ["OTHER", "I on RV64"]);
    assert_eq!(enabled("", "[[enable(XLEN==64)]]").names(), ["OTHER", "I on RV64"]);
    assert_eq!(enabled("[[enable=XLEN==64]]", "[[enable=XLEN==32]]").names(), ["OTHER"]);
    assert_eq!(enabled("", "[[enable=false]]").names(), ["OTHER"]);
    assert_has(&enabled("", "[[enable=XLNE==64]]").warnings, "`XLNE` is not declared");
}

#[test]
fn a_set_a_core_or_the_manifest_may_fix_the_xlen() {
    let plain = set("S", "I", 1);
    let fixing =
        plain.replace("{ instructions", "{ architectural_state { XLEN = 32; } instructions");
    let core = |name: &str, xlen: u8| {
        format!("Core {name} provides S {{ architectural_state {{ XLEN = {xlen}; }} }}")
    };
    assert_eq!(read_file(&fixing).names(), ["I on RV32"]);
    assert_eq!(read_file(&(plain.clone() + &core("A", 64))).names(), ["I on RV64"]);
    assert_eq!(read_file(&(plain.clone() + &core("A", 64) + &core("B", 32))).names(), ["I"]);
    for text in [plain, fixing] {
        assert_eq!(
            read_with(&format!("//- main\n{text}"), &[], &[], Some(64)).names(),
            ["I on RV64"]
        );
    }
}
