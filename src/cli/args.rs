//! The command line. The help, the man page and `docs/commands.md` are made from these texts.

use std::{ffi::OsString, path::PathBuf};

use clap::{ArgGroup, Args, Parser, Subcommand};

use crate::{
    commands::rebase::RebaseOptions,
    diff::Directory,
    model::{Name, extension::ExtensionName},
};

const EXIT_STATUS: &str = "\
Exit status:
  0  Success
  1  The command could not do its job: a conflict, a name collision,
     uncommitted changes in the way, no LLVM checkout, or a failed check
  2  Bad usage or bad input";

/// The end of a command's help. Each example is what it does, and the arguments that do it.
fn examples(list: &[(&str, &str)]) -> String {
    let lines = list.iter().map(|(what, args)| format!("\n  # {what}\n  seal5-patch {args}"));
    format!("Examples:{}", String::from_iter(lines))
}

fn overview() -> String {
    let examples = examples(&[
        ("Add a 12-bit unsigned immediate operand type", "apply uimm12"),
        ("Move your changes to another LLVM release", "rebase llvmorg-21.1.0"),
    ]);
    format!("{examples}\n\n{EXIT_STATUS}")
}

/// Add RISC-V operand types, extensions and patches to LLVM, and move them to new releases
///
/// Run it in a git checkout of llvm-project. What you add becomes a series of commits on top of an
/// LLVM commit, which is called the base. You can list the contents of the series in a manifest, a
/// TOML file that is usually named `seal5-patch.toml`.
#[derive(Parser)]
#[command(name = "seal5-patch", version, after_help = overview())]
pub struct Cli {
    /// Run as if started in DIR, like `git -C`
    #[arg(short = 'C', value_name = "DIR", global = true, display_order = 100)]
    pub dir: Option<PathBuf>,
    /// Print the result, the warnings and the errors as one JSON object
    #[arg(long, global = true, display_order = 101)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the RISC-V operand types that this LLVM defines
    ///
    /// Shows the range and encoding of each immediate type, and any C++ code that it is missing.
    /// Also shows the LLVM version, the `OperandType` enumerators and the assembler's predicates.
    /// Changes nothing.
    #[command(after_help = examples(&[
        ("List the types in the working tree", "scan"),
        ("List those of a release, without checking it out", "scan --rev llvmorg-21.1.0"),
    ]))]
    Scan {
        /// Read this commit, tag or branch instead of the working tree
        #[arg(long)]
        rev: Option<String>,
        /// Print only the types that have nothing missing, as a `supported_imm_types` list for
        /// Seal5
        #[arg(long)]
        supported: bool,
    },
    /// List the operand types that your CoreDSL, TableGen or Seal5 files use
    ///
    /// In an LLVM checkout, it also shows which of them LLVM already has. Changes nothing; to add
    /// the missing types, use `apply --from`.
    #[command(after_help = examples(&[
        ("List the types that an extension needs", "collect XAcme.core_desc"),
        ("Fail if this LLVM is missing any of them", "collect --check XAcme.core_desc"),
    ]))]
    Collect {
        /// CoreDSL files (`.core_desc`), TableGen files (`.td`) or Seal5's `settings.yml`
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Read only this instruction set (can be repeated)
        #[arg(long = "set", value_name = "SET")]
        sets: Vec<String>,
        /// Exit with status 1 if any of the types is missing or incomplete in this LLVM
        #[arg(long)]
        check: bool,
    },
    /// Show what is understood of each instruction
    ///
    /// Shows its syntax, its bits, its operands, its effects, its C function, and its selection
    /// pattern or why it has none. Then it lists overlaps with standard instructions, and the free
    /// space in the custom opcodes. A file needs no LLVM checkout. Changes nothing.
    #[command(after_help = examples(&[
        ("Review a CoreDSL file", "show XAcme.core_desc"),
        ("Write a reference page for the extensions on this branch", "show --markdown > isa.md"),
    ]))]
    Show {
        /// CoreDSL files, or the name of an extension or an instruction [default: all that the
        /// series has]
        #[arg(value_name = "FILE|NAME")]
        subjects: Vec<PathBuf>,
        /// Read only this instruction set from the files (can be repeated)
        #[arg(long = "set", value_name = "SET", requires = "subjects")]
        sets: Vec<String>,
        /// Name the extension of the file NAME, as `apply --as` does
        #[arg(long = "as", value_name = "NAME", requires = "subjects")]
        extension_name: Option<ExtensionName>,
        /// Take the extensions of this manifest instead of the series
        #[arg(short, long)]
        manifest: Option<PathBuf>,
        /// Print a reference page in Markdown
        #[arg(long)]
        markdown: bool,
    },
    /// Print a C header with a function for each instruction
    ///
    /// The functions are inline assembly, and work with any GCC or Clang for RISC-V. It needs no
    /// LLVM checkout, and changes nothing.
    #[command(after_help = examples(&[
        ("Call the instructions of a CoreDSL file from C", "header XAcme.core_desc > riscv_xacme.h"),
        ("The same for the extensions of a manifest", "header -m ../acme/seal5-patch.toml"),
    ]))]
    Header {
        /// CoreDSL files, each an extension that is named as by `apply`
        #[arg(value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Read only this instruction set from the files (can be repeated)
        #[arg(long = "set", value_name = "SET", requires = "files")]
        sets: Vec<String>,
        /// Name the extension of the file NAME, as `apply --as` does
        #[arg(long = "as", value_name = "NAME", requires = "files")]
        extension_name: Option<ExtensionName>,
        /// Take the extensions of this manifest [default, without files: those of the series]
        #[arg(short, long, conflicts_with = "files")]
        manifest: Option<PathBuf>,
    },
    /// Add operand types, extensions or patches to LLVM, as commits
    ///
    /// Each one becomes a commit in this branch's series, unless LLVM needs no change for it. The
    /// first `apply` starts the series at HEAD. With a manifest, the series is made to match it, so
    /// anything that the manifest does not list is removed. With no arguments, the manifest is
    /// `seal5-patch.toml` in the current directory, or else the one that this branch has.
    #[command(after_help = examples(&[
        ("Add two immediate operand types", "apply uimm12 simm7"),
        ("Add an extension and the types that it needs", "apply --extension XAcme.core_desc"),
        ("Add a directory of patches", "apply --from ../patches"),
        ("Preview what a manifest would change", "apply -m ../acme/seal5-patch.toml --dry-run"),
    ]))]
    Apply(Apply),
    /// Show the series on this branch
    ///
    /// Lists its base, its types and patches with their tags, your own commits on top of it, the
    /// source files that have changed since, and any rebase in progress. If the branch has a
    /// remote, it also prints the `git push` command that shares the series.
    #[command(after_help = examples(&[
        ("Show the series of a checkout in another directory", "-C ../llvm-project status"),
    ]))]
    Status,
    /// Remove a patch, an extension or an operand type from the series
    ///
    /// Unlike `git revert`, this drops the commit from the branch and rebases the commits after it.
    /// If one of those depends on it, nothing is changed.
    #[command(after_help = examples(&[
        ("Remove one type", "revert uimm12"),
        ("Remove everything after the second commit", "revert --to 02-uimm12"),
        ("Remove the whole series", "revert base"),
    ]))]
    #[command(group(ArgGroup::new("what").required(true)))]
    Revert {
        /// What to remove: a name or tag that `status` shows, such as `uimm12` or `02-uimm12`, or
        /// `base` for the whole series
        #[arg(group = "what")]
        tag: Option<String>,
        /// Keep the series up to and including this name or tag, and remove the rest
        #[arg(long, value_name = "TAG", group = "what")]
        to: Option<String>,
    },
    /// Move the series and your own commits onto another LLVM revision
    ///
    /// Operand types and extensions are generated again for the new LLVM, and patches are merged.
    /// Like `git rebase`, it stops at a conflict: fix the files, `git add` them, and run `rebase
    /// --continue`. If REV is a colleague's version of the same series, their changes and yours are
    /// combined.
    #[command(after_help = examples(&[
        ("Move to a new release", "rebase llvmorg-21.1.0"),
        ("Bring in a colleague's changes, after `git fetch`", "rebase origin/acme"),
    ]))]
    Rebase(Rebase),
    /// Rebase, and add a merge commit so that a plain `git push` is enough
    ///
    /// Does what `rebase` does. The merge commit then keeps the old version in the history, so you
    /// never have to force a push. From then on, every command on this branch adds such a commit
    /// when it needs one. After a conflict, go on with `rebase --continue`.
    #[command(after_help = examples(&[
        ("Combine with the upstream branch, and get ready to push", "merge"),
        ("Move a protected branch to a new release", "merge llvmorg-21.1.0"),
    ]))]
    Merge {
        /// A colleague's version of the series, or an LLVM commit, tag or branch [default: the
        /// upstream of this branch]
        rev: Option<String>,
        #[command(flatten)]
        moving: Moving,
    },
    /// Test whether the series would rebase onto other LLVM revisions
    ///
    /// Reports what would happen to each type and patch, and exits with status 1 if any would fail.
    /// Does not change your branch or your files.
    #[command(after_help = examples(&[
        ("Try the next release and the latest upstream", "check llvmorg-21.1.0 origin/main"),
        ("Try a manifest without applying it", "check -m ../acme/seal5-patch.toml llvmorg-21.1.0"),
    ]))]
    Check {
        /// The LLVM commits, tags or branches to try
        #[arg(required = true, value_name = "REV")]
        revs: Vec<String>,
        /// Check this manifest [default: the series on this branch, or else `seal5-patch.toml`]
        #[arg(short, long)]
        manifest: Option<PathBuf>,
        /// Also run TableGen on each result
        #[arg(long)]
        tablegen: bool,
        /// Use TableGen from this LLVM install or build directory; repeat it for each major version
        /// [default: found with `llvm-config`]
        #[arg(long = "llvm-prefix", value_name = "DIR", requires = "tablegen")]
        llvm_prefixes: Vec<PathBuf>,
        /// Do not fail for commits below the series that REV lacks
        #[arg(long)]
        leave_behind: bool,
    },
    /// Compare two versions of the series patch by patch, like `git range-diff`
    ///
    /// Generated code and line numbers are ignored, so you see only how the patches themselves
    /// differ.
    #[command(after_help = examples(&[
        ("Show what the last command, such as a rebase, changed", "diff"),
        ("Compare this branch with the version that was pushed", "diff origin/acme"),
    ]))]
    Diff {
        /// The commit, branch or tag with the old version [default: this branch before the last
        /// seal5-patch command]
        old: Option<String>,
        /// The commit, branch or tag with the new version [default: this branch]
        new: Option<String>,
    },
    /// Undo the last seal5-patch command that changed this branch
    ///
    /// Restores the branch, the tags and any files that the command wrote. Run it again to go
    /// further back. It refuses if you have made a commit since that command.
    #[command(after_help = examples(&[
        ("Undo the last command", "undo"),
        ("See what can be undone", "undo --list"),
    ]))]
    Undo {
        /// List the commands that can be undone, and change nothing
        #[arg(long)]
        list: bool,
    },
    /// Write the series as patch files for `git am` or quilt
    ///
    /// Writes one file for each commit of the series, like `git format-patch`, and a quilt `series`
    /// file. Your own commits on top of the series are not included.
    #[command(after_help = examples(&[
        ("Write the patches to a directory beside the checkout", "export ../patches"),
    ]))]
    Export {
        /// The directory to write to; the files of an earlier export there are replaced
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Save changes that you made with git into the series and its manifest
    ///
    /// Run it after you edit the series with `git commit --amend` or `git rebase -i`, or after
    /// `seal5-patch rebase` has merged a patch. If the series has a manifest, the manifest and its
    /// patch files are updated too.
    #[command(after_help = examples(&[
        ("Save a patch that you have amended", "refresh"),
        ("Turn an existing fork's commits into a series", "refresh --adopt --base llvmorg-19.1.7"),
    ]))]
    Refresh {
        /// Also turn your own commits into patches of the series, and write a manifest if there is
        /// none
        #[arg(long)]
        adopt: bool,
        /// With --adopt, turn every commit since this LLVM revision into a patch
        #[arg(long, value_name = "REV", requires = "adopt")]
        base: Option<String>,
        /// The manifest to update [default: the one that the series was applied from]
        #[arg(short, long)]
        manifest: Option<PathBuf>,
        /// Save the changes in git only, and stop updating a manifest for this series
        #[arg(long, conflicts_with = "manifest")]
        no_manifest: bool,
        /// Name or rename the series
        #[arg(long, value_name = "SERIES")]
        name: Option<Name>,
        /// After a rebase, keep the old patch files for the old LLVM version, and write the changed
        /// patches to new files
        #[arg(long, conflicts_with = "no_manifest")]
        keep_old: bool,
    },
    /// Build the RISC-V backend and test what the series adds
    ///
    /// Compiles only the backend, and links it against a prebuilt LLVM of the same major version.
    /// Then it assembles and disassembles the series' operand types and instructions, and runs the
    /// series' lit tests. It needs a C++ compiler, and writes nothing in the working tree.
    #[command(after_help = examples(&[
        ("Test the series, using an installed LLVM such as Debian's llvm-19-dev", "verify"),
        ("Use your own LLVM build, and test llc too", "verify --llvm-prefix build --llc"),
        ("After a rebase, check that the machine code is the same", "verify --against @{1}"),
    ]))]
    Verify {
        /// More operand types to test, in addition to those of the series
        #[arg(value_name = "TYPE")]
        types: Vec<String>,
        /// The prebuilt LLVM: an install or build directory of the same major version; with
        /// --against, give one for each version [default: found with `llvm-config`]
        #[arg(long, value_name = "DIR")]
        llvm_prefix: Vec<PathBuf>,
        /// Also build the series as this commit has it, and fail if a line that assembled there
        /// now gives other bytes
        #[arg(long, value_name = "REV")]
        against: Option<String>,
        /// Also build `llc`, and test the patterns, the intrinsics and the machine verifier
        #[arg(long)]
        llc: bool,
        /// Also build `llc` and `clang`, and test the builtins too
        #[arg(long)]
        clang: bool,
    },
    /// Run `llvm-mc`, `llc` or `clang` with the instructions of this checkout
    ///
    /// Builds the tool first if needed, as `verify` would. The exit status is the tool's.
    #[command(after_help = examples(&[
        ("Assemble a file", "run llvm-mc -triple=riscv32 -mattr=+xacme -show-encoding test.s"),
        ("Compile C", "run clang --target=riscv32 -march=rv32i_xacme -O2 -S test.c"),
    ]))]
    Run {
        /// The prebuilt LLVM, as for `verify` [default: found with `llvm-config`]
        #[arg(long, value_name = "DIR")]
        llvm_prefix: Option<PathBuf>,
        /// `llvm-mc`, `llc` or `clang`, and then its arguments
        #[arg(required = true, trailing_var_arg = true, value_name = "TOOL")]
        command: Vec<OsString>,
    },
    /// Print a tab completion script for your shell
    #[command(after_help = examples(&[
        (
            "Enable completion in bash",
            "completions bash > ~/.local/share/bash-completion/completions/seal5-patch",
        ),
    ]))]
    Completions {
        /// The shell to print the script for
        shell: clap_complete::Shell,
    },
    /// Print the man page
    #[command(after_help = examples(&[
        ("Install it", "man > ~/.local/share/man/man1/seal5-patch.1"),
    ]))]
    Man,
    /// Print the JSON Schema of the manifest
    #[command(after_help = examples(&[
        ("Save it, so that your editor can check manifests", "schema > seal5-patch.schema.json"),
    ]))]
    Schema,
}

#[derive(Args)]
pub struct Apply {
    /// Immediate operand types to add, such as `uimm12` (unsigned, 12 bits) or `simm7_lsb00nonzero`
    /// (signed, 7 bits, a multiple of 4, not zero)
    #[arg(value_name = "TYPE")]
    pub types: Vec<String>,
    /// Add a patch file, a directory of patches or a quilt `series`; the types that a CoreDSL or
    /// TableGen file uses; or the types and patches in Seal5's `settings.yml` (can be repeated)
    #[arg(long, value_name = "FILE")]
    pub from: Vec<PathBuf>,
    /// Prepend DIR, such as `llvm`, to the paths in the --from patches, like `git am --directory`
    #[arg(long, value_name = "DIR", requires = "from")]
    pub directory: Option<Directory>,
    /// Add an ISA extension with the instructions in this CoreDSL or TableGen file; it is named
    /// after the file, or else after its instruction set (can be repeated)
    #[arg(long = "extension", value_name = "FILE")]
    pub extensions: Vec<PathBuf>,
    /// Give the extension this name, such as `XAcme`
    #[arg(
        long = "as",
        value_name = "NAME",
        requires = "extensions",
        overrides_with = "extension_name"
    )]
    pub extension_name: Option<ExtensionName>,
    /// Start every generated mnemonic of the extension with TEXT, such as `ac.`
    #[arg(long, value_name = "TEXT", requires = "extensions", overrides_with = "prefix")]
    pub prefix: Option<String>,
    /// Make the series match this manifest [default, if there is nothing else to add:
    /// `seal5-patch.toml`, or the branch's manifest]
    #[arg(short, long)]
    pub manifest: Option<PathBuf>,
    /// Add XDemo, a small example extension
    #[arg(long)]
    pub example: bool,
    /// Name or rename the series; the name appears in its git tags
    #[arg(long, value_name = "SERIES")]
    pub name: Option<Name>,
    /// Add only the patches in these stages of the manifest or of Seal5's settings
    #[arg(long = "stage", value_name = "N", num_args = 1.., value_delimiter = ',')]
    pub stages: Vec<u8>,
    /// Read only this instruction set from the CoreDSL files (can be repeated)
    #[arg(long = "set", value_name = "SET")]
    pub sets: Vec<String>,
    /// The directory of the patches that come with Seal5 [default: found in the installed Seal5]
    #[arg(long, value_name = "DIR")]
    pub seal5_patches: Option<PathBuf>,
    /// Discard the changes from other clones and branches that your files do not have
    #[arg(long)]
    pub force: bool,
    /// Print the diff that would be applied, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
#[command(group(ArgGroup::new("what").required(true)))]
pub struct Rebase {
    /// The LLVM commit, tag or branch to move onto, or a remote branch with a colleague's version
    /// of the series
    #[arg(group = "what")]
    pub rev: Option<String>,
    /// Continue after you have resolved the conflicts and run `git add`
    #[arg(long = "continue", group = "what", conflicts_with = "Moving")]
    pub resume: bool,
    /// Drop the patch or commit that conflicts, and continue
    #[arg(long, group = "what", conflicts_with = "Moving")]
    pub skip: bool,
    /// Cancel the rebase, and restore the branch to how it was before
    #[arg(long, group = "what", conflicts_with = "Moving")]
    pub abort: bool,
    #[command(flatten)]
    pub moving: Moving,
}

#[derive(Args)]
pub struct Moving {
    /// Go on even though the type NAME has a different meaning in the new LLVM, or both a patch and
    /// the new LLVM define NAME (can be repeated)
    #[arg(long, value_name = "NAME")]
    accept: Vec<String>,
    /// Go on even though commits below the series are not in the new base
    #[arg(long)]
    leave_behind: bool,
    /// Give the series a new name
    #[arg(long, value_name = "SERIES")]
    name: Option<Name>,
}

impl From<Moving> for RebaseOptions {
    fn from(Moving { accept, leave_behind, name }: Moving) -> Self {
        Self { name, accept, leaves_behind: leave_behind }
    }
}
