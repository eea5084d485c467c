//! Finds the lists of a C++ file in which a position can have a meaning: enums and tables.

use std::{collections::HashMap, ops::Range};

use super::{
    lex::is_word,
    lexed_file::LexedFile,
    numbers::{Numbered, in_enums},
};

/// Fewer items than this can stand in the same order by chance.
pub const MIN_ITEMS: usize = 3;

pub struct Item {
    /// An enumerator's name, or a row's code.
    pub text: String,
    /// An enumerator's value, or a row's index.
    pub position: i128,
    pub offset: usize,
}

pub struct OrderedList {
    pub name: String,
    pub is_enum: bool,
    pub items: Vec<Item>,
}

impl OrderedList {
    pub fn item(&self, text: &str) -> Option<&Item> {
        self.items.iter().find(|item| item.text == text)
    }

    /// Counted from the first item.
    pub fn index_of(&self, text: &str) -> Option<i128> {
        Some(self.item(text)?.position - self.items[0].position)
    }

    /// Whether most of the table's rows name an enumerator, each of which could serve as its index.
    pub fn is_indexed_by(&self, enumeration: &Self) -> bool {
        let values: HashMap<_, _> =
            enumeration.items.iter().map(|item| (item.text.as_str(), item.position)).collect();
        let distance = |row: &Item| {
            let mut words = row.text.split(|c: char| !c.is_ascii() || !is_word(c as u8));
            Some(words.find_map(|word| values.get(word))? - row.position)
        };
        let distances: Vec<_> = self.items.iter().filter_map(distance).collect();
        distances.len() >= MIN_ITEMS.max(self.items.len().div_ceil(2))
            && distances.iter().all(|distance| *distance == distances[0])
    }
}

pub fn ordered_lists(file: &LexedFile) -> Vec<OrderedList> {
    let enumerators = in_enums(file).members;
    let enums = enumerators.chunk_by(|a, b| a.list == b.list).map(|members| {
        let item = |it: &Numbered| Item {
            text: it.name.clone(),
            position: *it.numbers.start(),
            offset: it.offset,
        };
        let items = members.iter().map(item).collect();
        OrderedList { name: members[0].list.clone(), is_enum: true, items }
    });
    enums.chain(file.all().filter_map(|i| table(file, i))).collect()
}

/// `Name[] = {…}` or `Name = {…}`, whose name is this token. An array may leave out the `=`.
fn table(file: &LexedFile, name: usize) -> Option<OrderedList> {
    file.is_word(name).then_some(())?;
    let mut open = name + 1;
    while file.is(open, b'[') {
        open = file.skip(open);
    }
    open += usize::from(file.is(open, b'='));
    let mut rows = file.inside(open, b'{').filter(|_| open > name + 1)?;
    // A `std::array` has a second pair of braces.
    if let Some(inner) = file.inside(rows.start, b'{').filter(|it| it.end + 1 == rows.end) {
        rows = inner;
    }
    let item = |(position, row): (i128, Range<usize>)| Item {
        offset: file.tokens[row.start].start,
        text: file.joined(row),
        position,
    };
    let items = (0..).zip(file.items(rows)).map(item).collect();
    Some(OrderedList { name: file.name(name), is_enum: false, items })
}
