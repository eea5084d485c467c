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

/// What follows the options in a command's help: each heading, and the lines below it.
fn closing_sections(command: &clap::Command) -> Vec<(String, Vec<String>)> {
    let text = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let section = |text: &str| {
        let (heading, body) = text.split_once(":\n")?;
        let lines = body.lines().map(|line| line.strip_prefix("  ").unwrap_or(line).to_owned());
        Some((heading.to_owned(), lines.collect()))
    };
    text.split("\n\n").filter_map(section).collect()
}

/// The same in roff. `clap_mangen` would join the lines of the examples into one paragraph.
fn closing_roff(command: &clap::Command) -> String {
    let section = |(heading, lines): (String, Vec<String>)| {
        let body = lines.join("\n").replace('-', r"\-");
        format!(".SH \"{}\"\n.nf\n{body}\n.fi\n", heading.to_uppercase())
    };
    closing_sections(command).into_iter().map(section).collect()
}

/// One page, with each command's options in a section of its own.
pub fn man() -> Result<Output> {
    let render = || {
        let (root, mut page) = (Cli::command(), Vec::new());
        let man = Man::new(root.clone());
        man.render_title(&mut page)?;
        man.render_name_section(&mut page)?;
        man.render_synopsis_section(&mut page)?;
        man.render_description_section(&mut page)?;
        man.render_options_section(&mut page)?;
        for command in root.get_subcommands() {
            let (man, mut part) = (Man::new(command.clone().disable_help_flag(true)), Vec::new());
            man.render_synopsis_section(&mut part)?;
            man.render_description_section(&mut part)?;
            man.render_options_section(&mut part)?;
            part.extend(closing_roff(command).bytes());
            page.extend(format!(".SH {}\n", command.get_name().to_uppercase()).bytes());
            page.extend(String::from_utf8_lossy(&part).replace(".SH ", ".SS ").bytes());
        }
        page.extend(closing_roff(&root).bytes());
        std::io::Result::Ok(page)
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
        let item = |arg: &clap::Arg| {
            let short = arg.get_short().map(|letter| format!("-{letter}, ")).unwrap_or_default();
            format!("- `{short}{arg}`: {}\n", arg.get_help().unwrap())
        };
        let is_own = |arg: &&clap::Arg| !arg.is_global_set() && arg.get_id() != "help";
        let items: String = command.get_arguments().filter(is_own).map(item).collect();
        let (name, about) = (command.get_name(), command.get_about().unwrap());
        format!("\n## {name}\n\n{}\n", format!("{about}.\n\n{items}").trim_end())
    }

    fn examples(command: &clap::Command) -> Vec<String> {
        let sections = closing_sections(command).into_iter();
        sections.filter(|(heading, _)| heading == "Examples").flat_map(|(_, lines)| lines).collect()
    }

    #[test]
    fn every_command_has_examples_that_parse() {
        let root = Cli::command();
        for command in root.get_subcommands().chain([&root]) {
            let (name, mut lines) = (command.get_name(), examples(command));
            lines.retain(|line| !line.starts_with('#'));
            assert!(!lines.is_empty(), "{name} has no example");
            for line in lines {
                let words = shlex::split(&line).unwrap().into_iter().take_while(|word| word != ">");
                let parsed = root.clone().try_get_matches_from(words);
                let parsed = parsed.unwrap_or_else(|error| panic!("{line}\n{error}"));
                assert!(
                    name == root.get_name() || parsed.subcommand_name() == Some(name),
                    "{line}"
                );
            }
        }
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
