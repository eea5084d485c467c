//! What is made from the command line's definition: completions, the man page, the reference.

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;
use serde_json::json;

use super::{args::Cli, output::Output};
use crate::{
    error::{Context, Result},
    inputs,
};

fn verbatim(text: &[u8]) -> Result<Output> {
    let text = String::from_utf8_lossy(text);
    Output::new(text.to_string(), json!({ "text": text }))
}

pub fn completions(shell: Shell) -> Result<Output> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "seal5-patch", &mut script);
    verbatim(&script)
}

/// One page, with each command's options in a section of its own.
pub fn man() -> Result<Output> {
    let render = || {
        let (root, mut page) = (Cli::command(), Vec::new());
        let man = Man::new(root.clone());
        man.render_title(&mut page)?;
        man.render_name_section(&mut page)?;
        man.render_synopsis_section(&mut page)?;
        man.render_options_section(&mut page)?;
        for command in root.get_subcommands() {
            let (man, mut part) = (Man::new(command.clone().disable_help_flag(true)), Vec::new());
            man.render_synopsis_section(&mut part)?;
            man.render_description_section(&mut part)?;
            man.render_options_section(&mut part)?;
            page.extend(format!(".SH {}\n", command.get_name().to_uppercase()).bytes());
            page.extend(String::from_utf8_lossy(&part).replace(".SH ", ".SS ").bytes());
        }
        man.render_extra_section(&mut page).map(|()| page)
    };
    verbatim(&render().context(|| "make the man page".into())?)
}

pub fn schema() -> Result<Output> {
    verbatim(inputs::manifest_schema().as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: &str =
        "<!-- The rest is generated: UPDATE_DOCS=1 cargo test --lib reference -->\n";

    fn section(command: &clap::Command) -> String {
        let about = command.get_about().unwrap();
        let usage = command.clone().render_usage().to_string().replace("Usage: ", "");
        let row = |arg: &clap::Arg| {
            let short = arg.get_short().filter(|_| arg.get_long().is_some());
            let short = short.map(|letter| format!("-{letter}, ")).unwrap_or_default();
            format!("| `{short}{arg}` | {} |\n", arg.get_help().unwrap())
        };
        let own =
            command.get_arguments().filter(|arg| !arg.is_global_set() && arg.get_id() != "help");
        let rows: String = own.map(row).collect();
        let table = if rows.is_empty() {
            rows
        } else {
            format!("\n| Argument | Meaning |\n|---|---|\n{rows}")
        };
        format!("\n## {}\n\n{about}.\n\n    {usage}\n{table}", command.get_name())
    }

    #[test]
    fn the_command_reference_is_current() {
        let mut root = Cli::command().disable_help_subcommand(true);
        root.build();
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md");
        let page = std::fs::read_to_string(path).unwrap();
        let sections: String = root.get_subcommands().map(section).collect();
        let expected = format!("{}{START}{sections}", page.split_once(START).unwrap().0);
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(path, &expected).unwrap();
        } else {
            assert_eq!(page, expected);
        }
    }
}
