//! Finds the commits of a series and those on top of it. This is a pure function of the history.

use std::collections::{HashMap, HashSet};

use crate::{error::Result, model::Trailers, patching::MarkedCommit, tree::Id};

/// After this many commits, the walk goes on only if the files show that there is a series.
const HORIZON: usize = 1000;

#[derive(Clone)]
pub struct Node {
    pub parents: Vec<Id>,
    pub trailers: Option<Trailers>,
    /// Git has not rewritten it since a build made it.
    pub is_built: bool,
    /// It is a merge whose first parent replaces the others.
    pub supersedes: bool,
}

pub trait History {
    /// `None` past the edge of a shallow clone.
    fn node(&self, id: Id) -> Result<Option<Node>>;
    fn merge_base(&self, a: Id, b: Id) -> Result<Option<Id>>;
    fn only_in(&self, tip: Id, other: Id) -> Result<Vec<Id>>;
    fn shows_series(&self, id: Id) -> bool;
    /// Whether the commit has entries in it, though it is none.
    fn is_squash(&self, id: Id) -> Result<bool>;
}

#[derive(Default)]
pub struct Line {
    /// Oldest first. A merge comes after the commits that it brought in.
    pub commits: Vec<MarkedCommit>,
    /// Below them is this merge, which only a build can tell the series of.
    pub junction: Option<Junction>,
    /// One of the merges is ours.
    pub is_merged: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Junction {
    pub commit: Id,
    pub sides: [Id; 2],
    pub ancestor: Option<Id>,
}

/// Where the series is below a commit.
#[derive(Clone, Copy)]
enum Way {
    Parent(Id),
    Junction(Junction),
    End,
}

struct Finder<'a> {
    history: &'a dyn History,
    /// For each commit, the last entry, squash or junction at or below it.
    tips: HashMap<Id, Option<Id>>,
    merges: HashMap<Id, Way>,
}

impl Finder<'_> {
    fn is_too_deep(&self, id: Id, depth: usize) -> bool {
        depth > 0 && depth.is_multiple_of(HORIZON) && !self.history.shows_series(id)
    }

    fn tip(&mut self, mut id: Id, depth: usize) -> Result<Option<Id>> {
        let mut passed = Vec::new();
        let tip = loop {
            if let Some(known) = self.tips.get(&id) {
                break *known;
            }
            let depth = depth + passed.len();
            let Some(node) = self.history.node(id)?.filter(|_| !self.is_too_deep(id, depth)) else {
                break None;
            };
            passed.push(id);
            match self.way(id, &node, depth)? {
                _ if node.trailers.is_some() || self.history.is_squash(id)? => break Some(id),
                Way::Parent(parent) => id = parent,
                Way::Junction(_) => break Some(id),
                Way::End => break None,
            }
        };
        self.tips.extend(passed.into_iter().map(|id| (id, tip)));
        Ok(tip)
    }

    fn way(&mut self, id: Id, node: &Node, depth: usize) -> Result<Way> {
        match node.parents[..] {
            [] => Ok(Way::End),
            [first, ref others @ ..] if others.is_empty() || node.supersedes => {
                Ok(Way::Parent(first))
            }
            [first, ref others @ ..] => {
                if !self.merges.contains_key(&id) {
                    let way = stacker::maybe_grow(64 << 10, 1 << 20, || {
                        self.choose(id, first, others, depth + 1)
                    })?;
                    self.merges.insert(id, way);
                }
                Ok(self.merges[&id])
            }
        }
    }

    /// The parent whose series the merge has.
    fn choose(&mut self, commit: Id, mut ours: Id, others: &[Id], depth: usize) -> Result<Way> {
        for &theirs in others {
            let (our_tip, their_tip) = (self.tip(ours, depth)?, self.tip(theirs, depth)?);
            if our_tip == their_tip {
                continue;
            }
            let ancestor = self.history.merge_base(ours, theirs)?;
            let old_tip = ancestor.map(|id| self.tip(id, depth)).transpose()?.flatten();
            // A side that never had a series brings a new base, unless it brings nothing.
            let is_unchanged =
                |side, tip: Option<Id>| ancestor == Some(side) || tip == old_tip && tip.is_some();
            if is_unchanged(ours, our_tip) {
                ours = theirs;
            } else if !is_unchanged(theirs, their_tip) {
                return Ok(Way::Junction(Junction { commit, sides: [ours, theirs], ancestor }));
            }
        }
        Ok(Way::Parent(ours))
    }

    /// Newest first, down to the lowest commit of one build, a junction or the horizon.
    fn mainline(&mut self, head: Id, line: &mut Line) -> Result<Vec<(Id, Node)>> {
        let (mut nodes, mut id) = (Vec::new(), head);
        let (mut build, mut names) = (None::<Trailers>, HashSet::new());
        while let Some(node) = self.history.node(id)?.filter(|_| !self.is_too_deep(id, nodes.len()))
        {
            line.is_merged |= node.supersedes;
            let own = node.trailers.as_ref().filter(|_| node.is_built);
            build = build.or(own.cloned());
            if let Some(top) = &build
                && !own
                    .is_some_and(|own| own.is_same_series(top) && names.insert(own.patch.clone()))
            {
                break;
            }
            let way = self.way(id, &node, nodes.len())?;
            if let Way::Junction(junction) = way {
                line.junction = Some(junction);
                break;
            }
            nodes.push((id, node));
            let Way::Parent(parent) = way else { break };
            id = parent;
        }
        Ok(nodes)
    }
}

/// Adds `id` after those of its ancestors that are still `unseen`. It leaves out merges, and what
/// ours have replaced.
fn add_side(
    history: &dyn History,
    id: Id,
    unseen: &mut HashSet<Id>,
    commits: &mut Vec<MarkedCommit>,
) -> Result<()> {
    let Some(node) = history.node(id)?.filter(|_| unseen.remove(&id)) else { return Ok(()) };
    for parent in node.parents.iter().take(if node.supersedes { 1 } else { usize::MAX }) {
        stacker::maybe_grow(64 << 10, 1 << 20, || add_side(history, *parent, unseen, commits))?;
    }
    if node.parents.len() == 1 {
        commits.push((id, None));
    }
    Ok(())
}

/// Those of the ancestors of `tip` that are no merges and have not been replaced, oldest first.
pub fn still_in_use(history: &dyn History, tip: Id, ancestors: Vec<Id>) -> Result<Vec<Id>> {
    let mut commits = Vec::new();
    add_side(history, tip, &mut HashSet::from_iter(ancestors), &mut commits)?;
    Ok(commits.into_iter().map(|(id, _)| id).collect())
}

pub fn trace(history: &dyn History, head: Id) -> Result<Line> {
    let mut finder = Finder { history, tips: HashMap::new(), merges: HashMap::new() };
    let (mut line, mut unseen) = (Line::default(), None);
    for (id, node) in finder.mainline(head, &mut line)?.into_iter().rev() {
        if let Some(&Way::Parent(below)) = finder.merges.get(&id)
            && finder.tip(below, 0)?.is_some()
        {
            let unseen = match &mut unseen {
                Some(unseen) => unseen,
                None => unseen.insert(HashSet::from_iter(history.only_in(head, below)?)),
            };
            for side in &node.parents {
                add_side(history, *side, unseen, &mut line.commits)?;
            }
        }
        if let Some(unseen) = &mut unseen {
            unseen.remove(&id);
        }
        line.commits.push((id, node.trailers));
    }
    Ok(line)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Name;

    /// Each word is a commit and its parents. A capital is an entry, `#` is a squash of some,
    /// and `!` marks a merge of ours.
    struct Graph(&'static str);

    fn id(letter: char) -> Id {
        format!("{:040x}", letter as u8).parse().unwrap()
    }

    fn letter(id: Id) -> char {
        u8::from_str_radix(&id.to_string()[38..], 16).unwrap().into()
    }

    impl Graph {
        fn ancestors(&self, id: Id) -> Vec<Id> {
            let parents = self.node(id).unwrap().unwrap().parents;
            [id].into_iter().chain(parents.into_iter().flat_map(|it| self.ancestors(it))).collect()
        }
    }

    impl History for Graph {
        fn node(&self, commit: Id) -> Result<Option<Node>> {
            let own = letter(commit);
            let word = self.0.split(' ').find(|word| word.starts_with(own)).unwrap_or("o");
            let name = Name::from_words(&own.to_string());
            let trailers = own
                .is_uppercase()
                .then(|| Trailers::new(Name::default(), name, "19.1.7".parse().unwrap()));
            let parents = word[1..].trim_end_matches('!').chars().map(id).collect();
            Ok(Some(Node {
                parents,
                trailers,
                is_built: own != 'E',
                supersedes: word.ends_with('!'),
            }))
        }

        fn merge_base(&self, a: Id, b: Id) -> Result<Option<Id>> {
            let shared = self.ancestors(a).into_iter().filter(|it| self.ancestors(b).contains(it));
            Ok(shared.max_by_key(|it| self.ancestors(*it).len()))
        }

        fn only_in(&self, tip: Id, other: Id) -> Result<Vec<Id>> {
            Ok(self
                .ancestors(tip)
                .into_iter()
                .filter(|it| !self.ancestors(other).contains(it))
                .collect())
        }

        fn shows_series(&self, _: Id) -> bool {
            false
        }

        fn is_squash(&self, id: Id) -> Result<bool> {
            Ok(letter(id) == '#')
        }
    }

    /// The last word is the head. A junction comes first, in brackets.
    fn traced(graph: &'static str) -> String {
        let head = graph.rsplit(' ').next().unwrap().chars().next().unwrap();
        let line = trace(&Graph(graph), id(head)).unwrap();
        let junction = line.junction.map(|it| format!("[{}]", letter(it.commit)));
        junction.unwrap_or_default()
            + &String::from_iter(line.commits.iter().map(|it| letter(it.0)))
    }

    #[test]
    fn a_series_ends_below_the_commits_of_one_build() {
        assert_eq!(traced("ao Aa BA xB"), "ABx");
        assert_eq!(traced("Zo aZ Aa xA Ex"), "AxE");
        assert_eq!(traced("ao Ea"), "oaE");
    }

    #[test]
    fn our_merge_hides_the_version_that_it_replaces() {
        assert_eq!(traced("Ao xA Bo yB myx! zm"), "Bymz");
        assert_eq!(traced("Ao moA!"), "om");
    }

    #[test]
    fn a_merged_pull_request_brings_its_commits() {
        assert_eq!(traced("Ao xA pA qp mxq rm nmr"), "Axpqmrn");
        // It was begun on an older version, which has been replaced since.
        assert_eq!(traced("Ao pA Bo sBA! msp"), "Bspm");
        // It changes the series, and the branch has moved on.
        assert_eq!(traced("Ao xA Bo sBA! mxs"), "Bsxm");
        assert_eq!(traced("Ao BA xA mxB"), "ABxm");
        assert_eq!(traced("Ao moA"), "Am");
    }

    #[test]
    fn two_changed_series_or_a_new_base_make_a_junction() {
        assert_eq!(traced("Ao BA CA mBC xm"), "[m]x");
        assert_eq!(traced("Ao no mAn"), "[m]");
        assert_eq!(traced("Ao BA #A mB#"), "[m]");
    }
}
