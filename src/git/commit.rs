//! Commits, annotated tags, and records: JSON documents kept as commits.

use bstr::{BString, ByteSlice};
use gix_object::{CommitRef, Kind, tree::EntryKind};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Entry, Id, Repo};
use crate::error::{Context, Problem, Result};

/// The format of every record that this release writes.
const FORMAT: u32 = 1;
const RECORD_FILE: &[u8] = b"record.json";

/// A name, an address and a time, exactly as a commit spells them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature(BString);

impl Signature {
    const TOOL: (&str, &str) = ("seal5-patch", "seal5-patch@localhost");

    /// `time` is seconds since 1970 and seconds east of UTC.
    pub fn new(name: &str, email: &str, (seconds, offset): (i64, i32)) -> Self {
        let clean = |text: &str| text.replace(|c: char| c.is_control() || c == '<' || c == '>', "");
        let (name, email) = (clean(name), clean(email));
        let name = Some(name.trim()).filter(|name| !name.is_empty()).unwrap_or("unknown");
        let (sign, minutes) = (if offset < 0 { '-' } else { '+' }, offset.unsigned_abs() / 60);
        let zone = format!("{sign}{:02}{:02}", minutes / 60 % 100, minutes % 60);
        Self(format!("{name} <{email}> {} {zone}", seconds.max(0)).into())
    }

    /// The fixed identity that makes our commits the same on every machine.
    pub fn tool(time: (i64, i32)) -> Self {
        Self::new(Self::TOOL.0, Self::TOOL.1, time)
    }

    pub fn is_tool(&self) -> bool {
        let (name, email) = self.identity();
        (name.as_str(), email.as_str()) == Self::TOOL
    }

    /// The name and the address.
    pub fn identity(&self) -> (String, String) {
        let text = self.0.to_str_lossy();
        let (name, rest) = text.split_once('<').unwrap_or_default();
        (name.trim().to_owned(), rest.split('>').next().unwrap_or_default().to_owned())
    }

    pub fn time(&self) -> (i64, i32) {
        let text = self.0.to_str_lossy();
        let mut words = text.rsplit(' ');
        let zone = i32::from(words.next().and_then(|zone| zone.parse::<i16>().ok()).unwrap_or(0));
        let seconds = words.next().and_then(|seconds| seconds.parse().ok()).unwrap_or(0);
        (seconds, zone / 100 * 3600 + zone % 100 * 60)
    }
}

/// A commit without its signatures, which no rewritten commit could keep.
#[derive(Clone, Debug)]
pub struct Commit {
    pub tree: Id,
    pub parents: Vec<Id>,
    pub author: Signature,
    pub committer: Signature,
    pub encoding: Option<BString>,
    pub message: BString,
}

impl Commit {
    /// A commit that we write and commit at `time`.
    pub fn by_tool(tree: Id, parents: Vec<Id>, time: (i64, i32), message: String) -> Self {
        let (author, committer) = (Signature::tool(time), Signature::tool(time));
        Self { tree, parents, author, committer, encoding: None, message: message.into() }
    }

    pub fn subject(&self) -> String {
        self.message.lines().next().unwrap_or_default().to_str_lossy().into_owned()
    }
}

#[derive(Serialize, Deserialize)]
struct Record<T> {
    format: u32,
    #[serde(flatten)]
    content: T,
}

#[derive(Deserialize)]
struct Format {
    format: u32,
}

pub(super) fn encode_record(content: &impl Serialize) -> Result<Vec<u8>> {
    let record = Record { format: FORMAT, content };
    serde_json::to_vec_pretty(&record).context(|| "encode a record".into())
}

pub(super) fn decode_record<T: DeserializeOwned>(data: &[u8], what: &str) -> Result<T> {
    let Format { format } = serde_json::from_slice(data).context(|| format!("read {what}"))?;
    if format > FORMAT {
        let problem =
            Problem::new(format!("{what} has format {format}, and this release reads {FORMAT}"));
        return Err(problem.hint("update seal5-patch").refused());
    }
    serde_json::from_slice(data).context(|| format!("read {what}"))
}

impl Repo {
    /// `None` past the edge of a shallow clone, and for any other kind of object.
    pub fn find_commit(&self, id: Id) -> Result<Option<Commit>> {
        let Some((Kind::Commit, data)) = self.objects.local(id)? else { return Ok(None) };
        let commit = CommitRef::from_bytes(&data, self.objects.hash);
        let commit = commit.context(|| format!("read the commit {id}"))?;
        Ok(Some(Commit {
            tree: Id(commit.tree()),
            parents: commit.parents().map(Id).collect(),
            author: Signature(commit.author.into()),
            committer: Signature(commit.committer.into()),
            encoding: commit.encoding.map(Into::into),
            message: commit.message.into(),
        }))
    }

    pub fn commit(&self, id: Id) -> Result<Commit> {
        self.find_commit(id)?.ok_or_else(|| {
            Problem::new(format!("the commit {} is not in this repository", id.short()))
                .hint("if this is a shallow clone, get more history with `git fetch --deepen=100`")
                .refused()
        })
    }

    pub fn add_commit(&self, commit: &Commit) -> Result<Id> {
        let mut data = Vec::new();
        let mut header =
            |key: &str, value: &[u8]| data.extend([key.as_bytes(), b" ", value, b"\n"].concat());
        header("tree", commit.tree.to_string().as_bytes());
        commit.parents.iter().for_each(|parent| header("parent", parent.to_string().as_bytes()));
        header("author", &commit.author.0);
        header("committer", &commit.committer.0);
        commit.encoding.iter().for_each(|encoding| header("encoding", encoding));
        self.objects.add(Kind::Commit, [&data[..], b"\n", &commit.message].concat().into())
    }

    pub fn add_tag(&self, name: &str, commit: Id, tagger: &Signature, message: &str) -> Result<Id> {
        let tagger = &tagger.0;
        let data =
            format!("object {commit}\ntype commit\ntag {name}\ntagger {tagger}\n\n{message}\n");
        self.objects.add(Kind::Tag, data.into())
    }

    /// A commit that holds `content`, and keeps the objects in `keep` from `git gc`.
    pub fn add_record(
        &self,
        title: &str,
        time: (i64, i32),
        content: &impl Serialize,
        keep: impl IntoIterator<Item = Id>,
    ) -> Result<Id> {
        let (mut parents, mut kept) = (Vec::new(), Vec::new());
        for id in keep {
            match self.objects.local(id)? {
                Some((Kind::Commit, _)) if !parents.contains(&id) => parents.push(id),
                Some((Kind::Tree, _)) => {
                    kept.push((format!("keep/{id}"), Entry::new(EntryKind::Tree, id)))
                }
                Some((Kind::Blob, _)) => {
                    kept.push((format!("keep/{id}"), Entry::new(EntryKind::Blob, id)))
                }
                // No tree can hold a tag object, so its bytes are kept; see `revive_tag`.
                Some((Kind::Tag, data)) => {
                    kept.push((
                        format!("keep/{id}"),
                        Entry::new(EntryKind::Blob, self.add_blob(data)?),
                    ));
                }
                _ => {}
            }
        }
        let blob = Entry::new(EntryKind::Blob, self.add_blob(encode_record(content)?.into())?);
        let files = kept.iter().map(|(path, entry)| (path.as_bytes(), Some(*entry)));
        let tree = self.edited(None, files.chain([(RECORD_FILE, Some(blob))]).collect())?;
        self.add_commit(&Commit::by_tool(tree, parents, time, format!("{title}\n")))
    }

    /// Brings back `tag` if it is a tag object that `record` kept.
    pub(super) fn revive_tag(&self, record: Id, tag: Id) -> Result<()> {
        if let Some(entry) =
            self.entry(self.commit(record)?.tree, format!("keep/{tag}").as_bytes())?
        {
            self.objects.add(Kind::Tag, self.blob(entry.id)?)?;
        }
        Ok(())
    }

    /// `None` if `id` is no record.
    pub fn record<T: DeserializeOwned>(&self, id: Id, what: &str) -> Result<Option<T>> {
        let Some(commit) = self.find_commit(id)? else { return Ok(None) };
        let entry = self.entry(commit.tree, RECORD_FILE)?.filter(|_| commit.committer.is_tool());
        entry.map(|entry| decode_record(&self.blob(entry.id)?, what)).transpose()
    }
}
