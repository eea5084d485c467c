//! The `seal5-patch` command.

fn main() -> std::process::ExitCode {
    seal5_patch::main()
}
