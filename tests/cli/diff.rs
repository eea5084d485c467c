//! `diff`: what changed in each patch between two versions of the series.

use crate::fixture::{APPLY, MANIFEST, NOTES, Sandbox, llvm};

fn changes(llvm: &Sandbox, arguments: &str) -> String {
    let report = llvm.ok(&format!("--json diff {arguments}")).json();
    let text =
        |value: &serde_json::Value| value.as_str().unwrap().rsplit(' ').next().unwrap().to_owned();
    let rows = report["patches"].as_array().unwrap().iter();
    Vec::from_iter(rows.map(|row| text(&row["name"]) + "=" + &text(&row["change"]))).join(" ")
}

#[test]
fn after_a_rebase_only_what_was_resolved_has_changed() {
    let llvm = llvm();
    let patches = [("a", 10), ("b", 20), ("c", 30), ("d", 40)]
        .map(|(name, line)| llvm.note_patch(name, &[line]));
    llvm.manifest(&["operands = ['uimm13']\n", &patches.concat(), llvm.xacme(&["uimm10"])]);
    llvm.release("new", "later", || {
        for (line, word) in [(22, "upstream"), (30, "upstream"), (40, "d")] {
            llvm.note(line, word);
        }
    });
    llvm.ok(APPLY);
    assert_eq!(changes(&llvm, ""), "uimm13=added a=added b=added c=added d=added xacme=added");
    llvm.note(50, "mine");
    llvm.commit("Mine");
    llvm.git("tag before");
    llvm.run("rebase later").exits(1);
    llvm.git(&format!("checkout --ours {NOTES}"));
    llvm.note(30, "resolved");
    llvm.git("add -u");
    llvm.ok("rebase --continue");

    let expected =
        "uimm13=unchanged a=unchanged b=same-lines c=changed d=no-longer-applied xacme=unchanged";
    for arguments in ["", "before", "before work"] {
        assert_eq!(changes(&llvm, arguments), format!("{expected} Mine=unchanged"));
    }
    assert_eq!(changes(&llvm, "seal5/default/19.1.7/recipe"), format!("{expected} Mine=added"));
    let clone = llvm.clone_to("clone", "");
    clone.refuses("diff", 1).warns("name the version");
    assert_eq!(changes(&clone, "before"), changes(&llvm, ""));
    let before = llvm.snapshot();
    insta::assert_snapshot!(llvm.ok("diff").stdout);
    assert_eq!(llvm.snapshot(), before);
}

#[test]
fn amendments_new_orders_and_removals_show() {
    let llvm = llvm();
    let [a, b, c] =
        [("a", 10), ("b", 20), ("c", 30)].map(|(name, line)| llvm.note_patch(name, &[line]));
    llvm.manifest(&[llvm.xacme(&["uimm5"]), &a, &b, &c]);
    llvm.ok(APPLY);
    llvm.git("tag first");
    llvm.git("commit -q --amend -m 'Another subject'");
    let reworded = "xacme=unchanged a=unchanged b=unchanged c=changed";
    assert_eq!(changes(&llvm, "first"), reworded);
    llvm.ok("refresh");
    assert_eq!(changes(&llvm, ""), reworded);
    llvm.ok("diff").says("by `refresh`").says("-[RISCV] Do c\n").says("+Another subject\n");

    llvm.manifest(&[&c, llvm.xacme(&["uimm7"]), &a]);
    llvm.ok(APPLY);
    assert_eq!(changes(&llvm, ""), "c=reordered xacme=changed a=unchanged b=removed");
    llvm.ok("diff").says("++def ACME0 : RVInst<(outs), (ins uimm7:$imm)");
    llvm.ok("undo");
    assert_eq!(changes(&llvm, ""), reworded);
    llvm.ok("revert base");
    llvm.ok("diff").says("to no series");
    llvm.refuses("diff old new", 1).warns("no series is applied at either");
    llvm.refuses("diff nothing", 2);
}

#[test]
fn an_extension_changes_with_its_instructions_and_not_with_their_lines() {
    let llvm = llvm();
    let text = "InstructionSet XA { instructions { ONE {
        encoding: 12'd1 :: rs1[4:0] :: 3'b000 :: rd[4:0] :: 7'b0001011;
        assembly: \"{name(rd)}, {name(rs1)}\"; behavior: X[rd] = X[rs1]; } } }";
    llvm.write(MANIFEST, "[[extension]]\nname = 'XA'\nfrom = 'a.core_desc'\n");
    llvm.write("../series/a.core_desc", text);
    llvm.ok(APPLY);
    llvm.write("../series/a.core_desc", format!("\n\n{text}"));
    llvm.ok(APPLY).says("Nothing to do");
    llvm.edit("../series/a.core_desc", "12'd1", "12'd2");
    llvm.ok(APPLY);
    llvm.ok("diff")
        .says("-ONE encoding: 0000000 00001 rs1 000 rd 0001011\n+ONE encoding: 0000000 00010 ");
}

#[test]
fn any_byte_of_an_added_file_counts() {
    let llvm = llvm();
    llvm.manifest(&["[[patch]]\nname = 'a'\nadd = [{ path = 'a.bin', from = 'a.bin' }]\n"]);
    let versions: [&[u8]; 6] = [b"\xff\0", b"\xfe\0", b"\xe9\n", b"\xe8\n", b"\xe8\r\n", b"\xe8"];
    for (number, data) in versions.into_iter().enumerate() {
        llvm.write("../series/a.bin", data);
        llvm.ok(APPLY);
        assert_eq!(changes(&llvm, ""), if number == 0 { "a=added" } else { "a=changed" });
    }
}
