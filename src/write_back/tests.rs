use std::fs;

use tempfile::TempDir;

use super::*;
use crate::{
    generate,
    inputs::{
        Disk,
        tests::{causes, diff, folder, mail, names, options},
    },
    model::{
        Header, Patch, Placement, Revision,
        imm::{Encoding, ImmType, Values},
    },
    tree::Mode,
};

struct Project {
    dir: TempDir,
    old: Request,
    new: Request,
}

impl Project {
    fn new(files: &str) -> Self {
        let mut project =
            Self { dir: folder(files), old: Request::default(), new: Request::default() };
        if project.path("m.toml").exists() {
            (project.old, project.new) = (project.request(), project.request());
        }
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn request(&self) -> Request {
        manifest::read(&Disk, &self.path("m.toml"), &options()).unwrap().request
    }

    fn patch(&mut self, name: &str) -> &mut Patch {
        self.new.patches.iter_mut().find(|patch| patch.name.as_str() == name).unwrap()
    }

    fn revise(&mut self, name: &str, diff: String) {
        let patch = self.patch(name);
        patch.revision = Some(Revision { header: patch.header.clone(), diff: diff.into() });
    }

    fn add(&mut self, name: &str) {
        let patch = Patch { diff: diff(name).into(), ..Patch::new(name.parse().unwrap()) };
        self.new.patches.push(patch);
    }

    fn drop(&mut self, name: &str) {
        self.new.patches.retain(|patch| patch.name.as_str() != name);
    }

    fn plan(&self) -> Result<WriteBack> {
        write_back(
            &self.path("m.toml"),
            &"acme".parse().unwrap(),
            &self.old,
            &self.new,
            &Porting::default(),
            &options(),
        )
    }

    fn write(&self) -> WriteBack {
        let plan = self.plan().unwrap();
        for (path, data) in &plan.files {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, &**data).unwrap();
        }
        plan
    }

    /// Writes, then checks that the manifest reads back as the new request and needs no more
    /// changes.
    #[track_caller]
    fn check(&mut self) {
        let (returned, read) = (self.write().request, self.request());
        for patch in &mut self.new.patches {
            if let Some(revision) = patch.revision.take() {
                (patch.header, patch.diff) = (revision.header, revision.diff);
            }
        }
        assert_eq!(returned, self.new);
        assert_eq!(read.ordered(), returned.ordered(), "{}", self.text("m.toml"));
        assert_eq!(read.operands, returned.operands);
        self.old = returned;
        assert_eq!(self.plan().unwrap().files, []);
    }
}

const MANIFEST: &str = r#"# Ours.
operands = [
  "uimm12", # for loads
  "simm7", # for stores
]

# The patches.

# About one.
[[patch]]
name = "one"
file = "one.patch"  # plain
stage = 0 # early

# About ext.
[[patch]]
name = "ext"
add = [{ path = "X.td", from = "X.td" }]

[[patch.insert]]
path = "A.td"
at = "end"
text = "x"

[[patch]]
file = "two.mbox"
# The end.
"#;

fn project() -> Project {
    let (one, two) = (diff("b"), mail("m") + &mail("n"));
    Project::new(&format!(
        "//- m.toml\n{MANIFEST}//- one.patch\nWhy\n\nIndex: f\n{one}//- two.mbox\n{two}//- \
         X.td\nX\n"
    ))
}

fn quilt() -> Project {
    let (b, two) = (diff("b"), mail("m") + &mail("n"));
    Project::new(&format!(
        "//- m.toml\nfrom = ['q', 'patches']\n[[patch]]\nfile = 'q/p.patch0'\nname = 'last'\n\
         //- q/series\np.patch\nr.patch -R # why\ntwo.mbox -R\np-2.patch\n//- q/p.patch0\n{b}\
         //- q/p.patch\n{b}//- q/p-2.patch\n{b}//- q/r.patch\n{b}//- q/two.mbox\n{two}\
         //- patches/1-s.patch\n{b}//- patches/2-s.patch\n{b}"
    ))
}

fn added(patch: &mut Patch) -> &mut crate::tree::File {
    let Placement::Add(addition) = &mut patch.placements[0] else { panic!() };
    &mut addition.file
}

#[test]
fn revisions_go_to_their_files_and_leave_the_rest_as_it_is() {
    let mut project = project();
    project.revise("one", diff("c"));
    project.revise("n", diff("d"));
    project.patch("n").revision.as_mut().unwrap().header.message = Some("Reworded".into());
    added(project.patch("ext")).data = "Y\n".into();
    project.check();
    assert_eq!(project.text("m.toml"), MANIFEST);
    assert_eq!(project.text("one.patch"), format!("Why\n\nIndex: f\n{}", diff("c")));
    assert!(project.text("two.mbox").starts_with(&mail("m")));
    assert_eq!(project.text("X.td"), "Y\n");
}

#[test]
fn comments_stay_with_their_entries() {
    let mut project = project();
    project.new.patches.swap(0, 1);
    project.new.operands = ["uimm12", "simm9"].map(|name| name.parse().unwrap()).into();
    project.revise("ext", diff("e"));
    project.add("more");
    project.check();
    let expected = r#"# Ours.
operands = [
  "uimm12", # for loads
  "simm9",
]

# The patches.

# About ext.
[[patch]]
name = "ext"
add = [{ path = "X.td", from = "X.td" }]
file = "patches/ext.patch"

[[patch.insert]]
path = "A.td"
at = "end"
text = "x"

# About one.
[[patch]]
name = "one"
file = "one.patch"  # plain
stage = 0 # early

[[patch]]
file = "two.mbox"

[[patch]]
name = "more"
file = "patches/more.patch"
# The end.
"#;
    assert_eq!(project.text("m.toml"), expected);
    project.drop("ext");
    project.patch("one").stage = 2;
    project.check();
    let text = project.text("m.toml");
    assert!(
        text.contains("]\n\n# The patches.\n\n# About one.") && text.contains("2 # early"),
        "{text}"
    );
    assert!(project.path("X.td").exists());
}

#[test]
fn a_patch_that_upstream_has_keeps_its_file_and_its_revision() {
    let mut project = project();
    project.revise("one", String::new());
    let plan = project.plan().unwrap();
    assert_eq!((plan.files, plan.request), (Vec::new(), project.new));
}

#[test]
fn an_edit_of_the_users_is_kept_or_named() {
    let mut project = project();
    let edited = format!("{MANIFEST}[[patch]]\nname = 'mine'\nfile = 'patches/more.patch'\n");
    fs::create_dir(project.path("patches")).unwrap();
    for (name, text) in
        [("one.patch", diff("z")), ("X.td", "Z\n".into()), ("patches/more.patch", diff("y"))]
    {
        fs::write(project.path(name), text).unwrap();
    }
    fs::write(project.path("m.toml"), edited.replace('\n', "\r\n")).unwrap();
    project.add("more");
    assert_eq!(project.write().request, project.new);
    assert_eq!(names(&project.request()), ["one", "ext", "m", "n", "mine", "more"]);
    assert_eq!(project.text("patches/more.patch"), diff("y"));
    assert!(project.text("m.toml").ends_with("file = \"patches/more-2.patch\"\r\n"));

    project.revise("one", diff("c"));
    added(project.patch("ext")).data = "Y\n".into();
    let causes = causes(&project.dir, project.plan().unwrap_err());
    assert!(causes[0].starts_with("one.patch: cannot update this file: both"), "{causes:?}");
    assert!(causes[1].starts_with("X.td: cannot update this file: both"), "{causes:?}");
}

#[test]
fn a_file_that_two_patches_share_is_not_changed_for_one() {
    let entry = |name| format!("[[patch]]\nname = '{name}'\nfile = 'x'\n");
    let mut project =
        Project::new(&format!("//- m.toml\n{}{}//- x\n{}", entry("a"), entry("b"), diff("b")));
    project.revise("a", diff("c"));
    assert!(project.plan().unwrap_err().to_string().contains("`b` uses the same file"));
}

#[test]
fn a_quilt_series_stays_in_charge_while_it_can() {
    let mut project = quilt();
    project.revise("r", diff("c"));
    project.add("more");
    project.check();
    assert_eq!(project.text("q/series"), "p.patch\nr.patch # why\ntwo.mbox -R\np-2.patch\n");
    project.drop("r");
    project.check();
    assert_eq!(project.text("q/series"), "p.patch\n# r.patch # why\ntwo.mbox -R\np-2.patch\n");
    assert!(project.text("m.toml").starts_with("from = ['q', 'patches']"));
}

#[test]
fn a_new_manifest_lists_everything() {
    let mut project = Project { new: project().new, ..Project::new("") };
    added(project.patch("ext")).mode = Mode::Executable;
    project.patch("ext").header.message = Some("Add X\n\nWhy.".into());
    project.patch("m").llvm = Some(">=19".parse().unwrap());
    project.patch("n").priority = -3;
    let values = Values::new(-40, 100, 4, true).unwrap();
    project.new.operands.insert(
        ImmType::custom("x", values, Encoding::ShiftedRight(2), "31:20".parse().ok()).unwrap(),
    );
    let markers = Patch::new("markers".parse().unwrap());
    project.new.patches.push(Patch { placements: generate::seal5_markers(), ..markers });
    project.old = project.new.clone();
    project.check();
    let text = project.text("m.toml");
    assert!(text.starts_with("name = \"acme\"\noperands = [\"uimm12\", \"simm7\"]\n\n"), "{text}");
    assert!(text.contains("builtin = \"seal5-markers\""), "{text}");
}

#[test]
fn after_any_changes_the_manifest_gives_the_new_request() {
    for seed in 0..60 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut project = if seed % 2 == 0 { project() } else { quilt() };
        for round in 0..2 {
            for step in 0..rng.usize(1..4) {
                let count = project.new.patches.len().max(1);
                let (index, other) = (rng.usize(..count), rng.usize(..count));
                let Some(patch) = project.new.patches.get_mut(index) else { break };
                match rng.u8(..6) {
                    0 => patch.stage = rng.u8(..2),
                    1 => patch.priority = rng.i32(9..12),
                    2 => {
                        let header = Header { message: Some("New".into()), ..patch.header.clone() };
                        patch.revision = Some(Revision { header, diff: diff("new").into() });
                    }
                    3 => drop(project.new.patches.remove(index)),
                    4 => project.new.patches.swap(index, other),
                    _ => project.add(&format!("new{round}{step}")),
                }
            }
            project.check();
        }
    }
}
