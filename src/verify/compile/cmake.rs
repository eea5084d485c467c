//! Reads the TableGen runs, sources, subfolders and link components from a `CMakeLists.txt`.

/// One run of TableGen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    pub root: String,
    pub output: String,
    pub flags: Vec<String>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Folder {
    pub tables: Vec<Table>,
    pub sources: Vec<String>,
    pub subfolders: Vec<String>,
    /// Lowercased, as `llvm-config` names them. May include words that are not components.
    pub components: Vec<String>,
}

impl Table {
    /// Whether its generator turns selection patterns into code.
    pub fn selects(&self) -> bool {
        self.flags.iter().any(|flag| flag == "-gen-dag-isel" || flag == "-gen-global-isel")
    }
}

impl Folder {
    /// Conditions and variables are not evaluated; the backend's files have none.
    pub fn parse(text: &str) -> Self {
        let code: Vec<_> = text.lines().filter_map(|line| line.split('#').next()).collect();
        let code = code.join("\n").replace(['"', '\u{feff}'], "");
        let (mut folder, mut root) = (Self::default(), "");
        for (name, arguments) in code.split(')').filter_map(|call| call.split_once('(')) {
            let arguments: Vec<_> = arguments.split_whitespace().collect();
            match (name.trim().to_ascii_lowercase().as_str(), arguments.as_slice()) {
                ("set", ["LLVM_TARGET_DEFINITIONS", file]) => root = file,
                ("tablegen", [_, output, flags @ ..]) => folder.tables.push(Table {
                    root: root.to_owned(),
                    output: (*output).to_owned(),
                    flags: flags.iter().map(|&flag| flag.to_owned()).collect(),
                }),
                ("add_subdirectory", [name, ..]) => folder.subfolders.push((*name).to_owned()),
                (_, words) => {
                    let sources = words.iter().filter(|word| word.ends_with(".cpp"));
                    folder.sources.extend(sources.map(|&source| source.to_owned()));
                    let linked = words.iter().skip_while(|w| !w.ends_with("LINK_COMPONENTS"));
                    folder.components.extend(linked.skip(1).map(|w| w.to_ascii_lowercase()));
                }
            }
        }
        folder
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_names_its_tables_sources_and_components() {
        let text = "set(LLVM_TARGET_DEFINITIONS A.td)\n\
                    tablegen(LLVM One.inc -gen-one) # tablegen(LLVM No.inc -gen-no)\n\
                    SET (LLVM_TARGET_DEFINITIONS B.td)\n\
                    tablegen(LLVM Two.inc -gen-two\n  -names=\"X\")\n\
                    add_llvm_target(T a.cpp\n  # old.cpp\n  sub/b.cpp LINK_COMPONENTS MC)\n\
                    add_subdirectory(Parser)\n";
        let folder = Folder::parse(text);
        let tables: Vec<_> = folder
            .tables
            .iter()
            .map(|table| format!("{} {} {}", table.root, table.output, table.flags.join(" ")))
            .collect();
        assert_eq!(tables, ["A.td One.inc -gen-one", "B.td Two.inc -gen-two -names=X"]);
        assert_eq!(folder.sources, ["a.cpp", "sub/b.cpp"]);
        assert_eq!(folder.subfolders, ["Parser"]);
        assert_eq!(folder.components, ["mc"]);
        assert_eq!(Folder::parse(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), folder);
    }
}
