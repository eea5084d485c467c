//! Prints TableGen in upstream's style. Lines break only between the items of a list, so one with a
//! long string or name may be longer than 80 columns.

use std::fmt::{self, Display};

use super::{Binding, Member, Parent, Record, Statement, Type, Value, Variable};
use crate::generate::template::COLUMNS;

const RULE: &str =
    "//===----------------------------------------------------------------------===//";

pub fn print(statements: &[Statement]) -> String {
    let mut printer = Printer::default();
    printer.statements(statements);
    printer.text
}

/// Text that is laid out as one piece.
enum Item {
    Word(String),
    /// Items with commas between them.
    List {
        open: String,
        items: Vec<Item>,
        close: &'static str,
    },
}

impl Item {
    fn list(open: String, items: impl IntoIterator<Item = Self>, close: &'static str) -> Self {
        Self::List { open, items: items.into_iter().collect(), close }
    }

    fn after(self, prefix: &str) -> Self {
        match self {
            Self::Word(word) => Self::Word(format!("{prefix}{word}")),
            Self::List { open, items, close } => {
                Self::list(format!("{prefix}{open}"), items, close)
            }
        }
    }

    /// On one line.
    fn width(&self) -> usize {
        match self {
            Self::Word(word) => word.len(),
            Self::List { open, items, close } => {
                let commas = ", ".len() * items.len().saturating_sub(1);
                open.len() + items.iter().map(Self::width).sum::<usize>() + commas + close.len()
            }
        }
    }
}

impl Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Word(word) => f.write_str(word),
            Self::List { open, items, close } => {
                f.write_str(open)?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", if index == 0 { "" } else { ", " })?;
                }
                f.write_str(close)
            }
        }
    }
}

impl From<&Value> for Item {
    fn from(value: &Value) -> Self {
        Self::Word(match value {
            Value::List(items) => return Self::list("[".into(), items.iter().map(Self::from), "]"),
            Value::Dag(operator, items) if items.is_empty() => format!("({operator})"),
            Value::Dag(operator, items) => {
                return Self::list(format!("({operator} "), items.iter().map(Self::from), ")");
            }
            Value::Name(name) => name.clone(),
            Value::Int(value) => value.to_string(),
            Value::Bits { value, width } => format!("0b{value:00$b}", usize::from(*width)),
            Value::String(text) => format!("\"{text}\""),
            Value::Operand { ty, name } => format!("{ty}:${name}"),
            Value::Slice { name, low, width: 1 } => format!("{name}{{{low}}}"),
            Value::Slice { name, low, width } => format!("{name}{{{}-{low}}}", low + width - 1),
        })
    }
}

impl From<&Binding> for Item {
    fn from(Binding { field, value }: &Binding) -> Self {
        Self::from(value).after(&format!("{} = ", Self::from(field)))
    }
}

impl From<&Variable> for Item {
    fn from(Variable { ty, name }: &Variable) -> Self {
        Self::Word(match ty {
            Type::Bits(width) => format!("bits<{width}> {name}"),
            Type::String => format!("string {name}"),
        })
    }
}

impl From<&Parent> for Item {
    fn from(Parent { class, arguments }: &Parent) -> Self {
        if arguments.is_empty() {
            return Self::Word(class.clone());
        }
        Self::list(format!("{class}<"), arguments.iter().map(Self::from), ">")
    }
}

#[derive(Default)]
struct Printer {
    text: String,
}

impl Printer {
    fn line(&self) -> &str {
        self.text.rsplit('\n').next().unwrap_or_default()
    }

    fn fits(&self, width: usize) -> bool {
        self.line().len() + width <= COLUMNS
    }

    fn new_line(&mut self, indent: usize) {
        self.text.truncate(self.text.trim_end_matches(' ').len());
        self.text.push('\n');
        self.text.extend(std::iter::repeat_n(' ', indent));
    }

    /// Writes the item and `tail`. A list that is too long continues below its first item, or starts
    /// on a new line if its items need the room.
    fn item(&mut self, item: &Item, tail: &str) {
        let (open, items, close) = match item {
            Item::List { open, items, close } if !items.is_empty() => (open, items, close),
            _ => return self.text += &format!("{item}{tail}"),
        };
        let last_tail = format!("{close}{tail}");
        let tail_of = |index: usize| if index + 1 == items.len() { &last_tail } else { "," };
        let width_of = |index: usize| items[index].width() + tail_of(index).len();
        let start = self.line().len();
        self.text += open;
        let mut column = self.line().len();
        let is_cramped = |index: usize| match items[index] {
            Item::List { .. } if column <= COLUMNS / 2 => false,
            _ => column + width_of(index) > COLUMNS,
        };
        if column > start + 4 && (0..items.len()).any(is_cramped) {
            column = start + 4;
            self.new_line(column);
        }
        let mut is_broken = false;
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.text.push(' ');
                if is_broken || !self.fits(width_of(index)) {
                    self.new_line(column);
                }
            }
            is_broken = !self.fits(width_of(index));
            self.item(item, tail_of(index));
        }
    }

    fn statements(&mut self, statements: &[Statement]) {
        let mut previous = None;
        for statement in statements {
            if matches!(statement, Statement::Section(_, body) if body.is_empty()) {
                continue;
            }
            if previous.is_some_and(|previous| !stand_together(previous, statement)) {
                self.text.push('\n');
            }
            self.statement(statement);
            previous = Some(statement);
        }
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Class(parameters, record) => {
                let open = format!("class {}<", record.name);
                self.item(&Item::list(open, parameters.iter().map(Item::from), ">"), "");
                self.record(record);
            }
            Statement::Def(record) => {
                self.text += format!("def {}", record.name).trim_end();
                self.record(record);
            }
            Statement::Let(bindings, body) => self.let_block(bindings, body),
            Statement::Include(path) => self.text += &format!("include \"{path}\"\n"),
            Statement::Text(lines) => self.text += lines,
            Statement::Section(title, body) => {
                self.text += &format!("{RULE}\n// {title}\n{RULE}\n\n");
                self.statements(body);
            }
        }
    }

    fn let_block(&mut self, bindings: &[Binding], body: &[Statement]) {
        let head = Item::list("let ".into(), bindings.iter().map(Item::from), "");
        if let [only @ Statement::Def(_)] = body {
            self.item(&head, " in");
            self.text.push('\n');
            return self.statement(only);
        }
        self.item(&head, " in {");
        self.text.push('\n');
        self.statements(body);
        self.text.push('}');
        // The end of a block of blocks says which one it is.
        if let (Some(first), Some(Statement::Let(..))) = (bindings.first(), body.last()) {
            let comment = format!(" // {}", Item::from(first));
            if self.fits(comment.len()) {
                self.text += &comment;
            }
        }
        self.text.push('\n');
    }

    /// What follows the name.
    fn record(&mut self, record: &Record) {
        let end = if has_body(record) { " {" } else { ";" };
        let parents: Vec<_> = record.parents.iter().map(Item::from).collect();
        let width: usize = parents.iter().map(|parent| parent.width() + ", ".len()).sum();
        let is_one_line = self.fits(" ".len() + width + end.len());
        if is_one_line || record.name.is_empty() {
            self.text.push(' ');
        } else {
            self.new_line(4);
        }
        self.text += ": ";
        for (index, parent) in parents.iter().enumerate() {
            match index {
                0 => {}
                _ if is_one_line => self.text.push(' '),
                _ => self.new_line(6),
            }
            self.item(parent, if index + 1 == parents.len() { end } else { "," });
        }
        for paragraph in record.body.iter().filter(|paragraph| !paragraph.is_empty()) {
            paragraph.iter().for_each(|member| self.member(member));
            self.text.push('\n');
        }
        if has_body(record) {
            self.text.push('}');
        }
        self.text.push('\n');
    }

    fn member(&mut self, member: &Member) {
        let item = match member {
            Member::Field(field, None) => field.into(),
            Member::Field(field, Some(value)) => {
                Item::from(value).after(&format!("{} = ", Item::from(field)))
            }
            Member::Let(binding) => Item::from(binding).after("let "),
        };
        self.new_line(2);
        self.item(&item, ";");
    }
}

fn has_body(record: &Record) -> bool {
    record.body.iter().any(|paragraph| !paragraph.is_empty())
}

/// Whether no blank line goes between the two.
fn stand_together(first: &Statement, second: &Statement) -> bool {
    match (first, second) {
        (Statement::Def(first), Statement::Def(second)) => !has_body(first) && !has_body(second),
        (Statement::Include(_), Statement::Include(_)) => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn def(name: &str, arguments: Vec<Value>) -> String {
        print(&[Statement::Def(Record::new(name, Parent::new("Class", arguments)))])
    }

    #[test]
    fn a_list_continues_below_its_first_item() {
        let operand = |n| Value::Operand { ty: "GPRNoX0".into(), name: format!("rs{n}") };
        let inputs = Value::Dag("ins".into(), (1..=6).map(operand).collect());
        assert_eq!(def("A", vec![Value::Bits { value: 2, width: 3 }]), "def A : Class<0b010>;\n");
        let expected = "\
def A
    : Class<-1,
            (ins GPRNoX0:$rs1, GPRNoX0:$rs2, GPRNoX0:$rs3, GPRNoX0:$rs4,
                 GPRNoX0:$rs5, GPRNoX0:$rs6),
            []>;
";
        assert_eq!(def("A", vec![Value::Int(-1), inputs, Value::List(Vec::new())]), expected);
    }

    #[test]
    fn a_string_of_any_length_stays_whole_and_only_its_own_line_is_too_long() {
        for length in 0..40 {
            let text = "a>, : (".repeat(length);
            let printed = def(&"N".repeat(length), vec![Value::Int(1), Value::string(&text)]);
            assert!(printed.contains(&format!("\"{text}\"")), "{printed}");
            let mut long_lines = printed.lines().filter(|line| line.len() > COLUMNS);
            assert!(long_lines.all(|line| line.trim() == format!("\"{text}\">;")), "{printed}");
        }
    }
}
