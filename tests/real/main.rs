//! The real tier: the binary on real LLVM releases. `scripts/test` gets them and runs these tests.

mod clashes;
mod debian;
mod demo;
mod differential;
mod effects;
mod extensions;
mod fork;
#[path = "../harness/mod.rs"]
mod harness;
mod journey;
mod kinds;
mod manual;
mod misuse;
mod patterns;
mod scan;
mod seal5_peer;
mod verify;

use std::{env, path::PathBuf};

use harness::Sandbox;

const RELEASES: [u32; 6] = [17, 18, 19, 21, 22, 23];

/// Where the scripts keep what they download.
fn cache() -> PathBuf {
    let var = |name| env::var_os(name).map(PathBuf::from);
    var("SEAL5_PATCH_CACHE").unwrap_or_else(|| {
        var("XDG_CACHE_HOME")
            .unwrap_or_else(|| var("HOME").unwrap().join(".cache"))
            .join("seal5-patch")
    })
}

/// A prebuilt LLVM of this major version.
fn prefix(major: u32) -> PathBuf {
    let prefix = cache().join(format!("libs/{major}"));
    assert!(prefix.join("bin/llvm-tblgen").exists(), "no LLVM {major} libraries: run scripts/test");
    prefix
}

/// The tag of a release in a repository from [`checkout`].
fn tag(llvm: &Sandbox, major: u32) -> String {
    llvm.git(&format!("tag --list llvmorg-{major}.*"))
}

/// A new repository with every release as a root commit, and this one checked out.
fn checkout(major: u32) -> Sandbox {
    let source = cache().join("llvm");
    assert!(source.exists(), "no LLVM sources: run scripts/test");
    let llvm = Sandbox::new();
    let source = shlex::try_quote(source.to_str().unwrap()).unwrap();
    llvm.git(&format!("clone -q --shared --no-checkout {source} ."));
    llvm.git(&format!("checkout -q -B work {}", tag(&llvm, major)));
    llvm
}
