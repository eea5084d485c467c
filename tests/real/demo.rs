//! `scripts/demo`, as it runs where there is no Debian mirror.

use std::{env, os::unix::fs::PermissionsExt};

use crate::{checkout, harness::Ran};

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn the_demo_runs_from_a_shallow_sparse_clone_and_needs_no_gnu_tool() {
    let hub = checkout(22);
    hub.git("config uploadpack.allowFilter true");
    let missing = hub.beside("missing");
    for program in ["apt-get", "env", "flock", "realpath"] {
        missing.write(program, "#!/bin/sh\necho \"$0 was used\" >&2; exit 1\n");
        std::fs::set_permissions(missing.dir.join(program), PermissionsExt::from_mode(0o755))
            .unwrap();
    }
    let temporary = hub.beside("temporary");
    let mut demo = hub.command(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/demo"));
    demo.env("LLVM_URL", format!("file://{}", hub.dir.display()))
        .env("SEAL5_PATCH", env!("CARGO_BIN_EXE_seal5-patch"))
        .env("TMPDIR", &temporary.dir)
        .env("PATH", format!("{}:{}", missing.dir.display(), env::var("PATH").unwrap()));
    let ran = Ran::from(demo.output().unwrap()).exits(0).says("+def uimm13 ").says("XDEMO_XORI");
    assert!(!ran.stderr.contains("was used") && !ran.stderr.contains("warning"), "{}", ran.stderr);

    let clone = std::fs::read_dir(&temporary.dir).unwrap().next().unwrap().unwrap().path();
    assert!(clone.join(".git/shallow").exists() && !clone.join("clang").exists());
}
