//! The command line. The help, the man page and `docs/commands.md` are made from these texts.

use std::path::PathBuf;

use clap::{ArgGroup, Args, Parser, Subcommand};

use crate::{diff::Directory, model::Name};

const EXIT_STATUS: &str = "Exit status: 0 done; 1 could not be done on this tree (a conflict, a \
collision, local edits in the way, a failed check); 2 bad usage or bad input.";

/// Add RISC-V immediate operands and your patches to LLVM, and move them to the next release
#[derive(Parser)]
#[command(name = "seal5-patch", version, after_help = EXIT_STATUS)]
pub struct Cli {
    /// Run as if started in DIR; as with git, other paths are then relative to it
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub dir: Option<PathBuf>,
    /// Print the result, the warnings and the errors as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the version, operand types, enumerators and predicates, and what each type lacks
    Scan {
        /// Read this commit instead of the worktree's files
        #[arg(long)]
        rev: Option<String>,
        /// Print only the complete types, as Seal5's `supported_imm_types`
        #[arg(long)]
        supported: bool,
    },
    /// List the types that CoreDSL, TableGen or Seal5 settings files use
    Collect {
        /// `.core_desc`, `.td` or `settings.yml` files
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Take only this instruction set; may be repeated
        #[arg(long = "set", value_name = "SET")]
        sets: Vec<String>,
        /// Fail if the LLVM here lacks any of the types
        #[arg(long)]
        check: bool,
    },
    /// Add extensions, operand types and patches to the series, or make it what a manifest says
    Apply(Apply),
    /// Show the base, the patches, their tags, your own commits and what is in progress
    Status,
    /// Remove a patch or a type from the series
    #[command(group(ArgGroup::new("what").required(true)))]
    Revert {
        /// A tag, its short form (`02-uimm12`), a patch or type name, or `base` for all
        #[arg(group = "what")]
        tag: Option<String>,
        /// Keep up to this tag, and remove all that follows
        #[arg(long, value_name = "TAG", group = "what")]
        to: Option<String>,
    },
    /// Move the series and your own commits to another LLVM, or combine them with a colleague's
    Rebase(Rebase),
    /// Forecast the series on other revisions; changes nothing
    Check {
        /// LLVM commits, tags or branches
        #[arg(required = true, value_name = "REV")]
        revs: Vec<String>,
        /// Forecast this manifest [default: the applied series, or else `seal5-patch.toml`]
        #[arg(short, long)]
        manifest: Option<PathBuf>,
        /// Also run TableGen on each result
        #[arg(long)]
        tablegen: bool,
        /// An LLVM install or build directory whose TableGen to use; repeat it for each major
        /// version [default: `llvm-config`'s]
        #[arg(long = "llvm-prefix", value_name = "DIR", requires = "tablegen")]
        llvm_prefixes: Vec<PathBuf>,
    },
    /// Show what changed in each patch between two versions of the series
    Diff {
        /// A commit, branch or tag with the old version [default: the series before the last command]
        old: Option<String>,
        /// The same for the new version [default: this branch's]
        new: Option<String>,
    },
    /// Take back the last command on this branch, and when run again the one before
    Undo {
        /// Only list the commands that can be taken back
        #[arg(long)]
        list: bool,
    },
    /// Write the series as files that `git am` and quilt accept
    Export {
        /// The folder for the patches and their `series` file
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Keep what you changed with git or resolved in a rebase, and write it to the manifest's files
    Refresh {
        /// Make your own commits patches too, and write a manifest if there is none
        #[arg(long)]
        adopt: bool,
        /// Adopt every commit since this LLVM revision
        #[arg(long, value_name = "REV", requires = "adopt")]
        base: Option<String>,
        /// The manifest [default: the one that this series was applied from]
        #[arg(short, long)]
        manifest: Option<PathBuf>,
        /// Keep the changes in the recipe only, and forget the series' manifest
        #[arg(long, conflicts_with = "manifest")]
        no_manifest: bool,
        /// Name or rename the series
        #[arg(long, value_name = "SERIES")]
        name: Option<Name>,
        /// Write each ported patch as a new variant, and leave its old file for the old LLVM
        #[arg(long, conflicts_with = "no_manifest")]
        keep_old: bool,
    },
    /// Build the RISC-V backend against a prebuilt LLVM, and try the types, instructions and tests that the series adds
    Verify {
        /// Types to try besides those of the series
        #[arg(value_name = "TYPE")]
        types: Vec<String>,
        /// An LLVM install or build directory of the same major version [default: `llvm-config`'s]
        #[arg(long, value_name = "DIR")]
        llvm_prefix: Option<PathBuf>,
        /// Build `llc` too, and try the machine verifier and selection patterns
        #[arg(long)]
        llc: bool,
    },
    /// Print the completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
    /// Print the manifest's JSON Schema
    Schema,
}

#[derive(Args)]
pub struct Apply {
    /// Operand types, such as `uimm12` or `simm7_lsb00nonzero`
    #[arg(value_name = "TYPE")]
    pub types: Vec<String>,
    /// Add what a file asks for: CoreDSL, TableGen, Seal5's settings, a patch, a quilt `series` or
    /// a folder of patches; may be repeated
    #[arg(long, value_name = "FILE")]
    pub from: Vec<PathBuf>,
    /// The folder that the paths in those patches start in, such as `llvm`
    #[arg(long, value_name = "DIR", requires = "from")]
    pub directory: Option<Directory>,
    /// Add an ISA extension with the instructions of this CoreDSL or TableGen file, named after the
    /// file; may be repeated
    #[arg(long = "extension", value_name = "FILE")]
    pub extensions: Vec<PathBuf>,
    /// Put this before every mnemonic of the extension
    #[arg(long, value_name = "TEXT", requires = "extensions")]
    pub prefix: Option<String>,
    /// Make the series what this manifest says [default with no other input: `seal5-patch.toml`]
    #[arg(short, long)]
    pub manifest: Option<PathBuf>,
    /// Add the example vendor extension
    #[arg(long)]
    pub example: bool,
    /// Name or rename the series; the name is part of its tags
    #[arg(long, value_name = "SERIES")]
    pub name: Option<Name>,
    /// Add only these stages of Seal5's settings or of the manifest
    #[arg(long = "stage", value_name = "N", num_args = 1.., value_delimiter = ',')]
    pub stages: Vec<u8>,
    /// Take only this instruction set from CoreDSL; may be repeated
    #[arg(long = "set", value_name = "SET")]
    pub sets: Vec<String>,
    /// Where Seal5's bundled patches are [default: in the installed Seal5]
    #[arg(long, value_name = "DIR")]
    pub seal5_patches: Option<PathBuf>,
    /// Show the diff, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
#[command(group(ArgGroup::new("what").required(true)))]
pub struct Rebase {
    /// The LLVM commit, tag or branch to move to, or this branch's remote branch
    #[arg(group = "what")]
    pub rev: Option<String>,
    /// Go on after you have resolved a conflict and staged the files
    #[arg(long = "continue", group = "what")]
    pub resume: bool,
    /// Drop the patch or commit that conflicts, and go on
    #[arg(long, group = "what")]
    pub skip: bool,
    /// Go back to where the rebase began
    #[arg(long, group = "what")]
    pub abort: bool,
    /// Take the meaning that this type has on the new base, or let this name be defined twice; may be
    /// repeated
    #[arg(long, value_name = "NAME", conflicts_with_all = ["resume", "skip", "abort"])]
    pub accept: Vec<String>,
    /// Rename the series on the new base
    #[arg(long, value_name = "SERIES", conflicts_with_all = ["resume", "skip", "abort"])]
    pub name: Option<Name>,
}
