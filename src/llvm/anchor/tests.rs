use super::*;

/// Each `@ANCHOR` line marks where that anchor should be found among the other lines.
#[track_caller]
fn check(path: &str, marked: &str) {
    for end in ["\n", "\r\n"] {
        let (mut text, mut expected) = (String::new(), Vec::new());
        for line in marked.lines() {
            match line.strip_prefix('@') {
                Some(anchor) => expected.push((anchor, text.len())),
                None => text.extend([line, end]),
            }
        }
        for (anchor, offset) in expected {
            assert_eq!(find(anchor, path, &text), Ok(offset), "{anchor}");
        }
    }
}

fn find(anchor: &str, path: &str, text: &str) -> Result<usize, Miss> {
    anchor.parse::<Anchor>().unwrap().find(&path.parse().unwrap(), &text.into())
}

#[test]
fn tablegen_constructs_are_found() {
    check(
        "a.td",
        r#"@start
// def A : B;

@before first include
include "x.td"
@after include "x.td"

@before def A
//===--------------------------------------------===//
// Section
//===--------------------------------------------===//

// About A.
def A : B<"def A", [{ } }]> {
@start of def A
  let X = 1;
@end of def A

} // A
@after def A
let Y = 2 in {
  /* About

     C. */
@before defm C
  defm C : D;
@after def C
}
multiclass D {
  def _e;
@end of multiclass D
}
// a.td - key - INSERTION_START
@marker key
// a.td - key - INSERTION_END
@before include y.td
include "y.td"
@after last include
@marker other
  // a.td - INSERTION_END
@end"#,
    );
}

#[test]
fn cpp_constructs_are_found() {
    check(
        "a.cpp",
        r#"#include "a.h"
@after include a.h
#include <vector>
@after include <vector>
namespace n {
struct S;
@before enum E
enum class E : unsigned {
@start of enum E
  A = 1, // a
@after enumerator A
@before enumerator B
  // About B.
  B,
@end of enum E
};
@after enum E
struct S final : public T<U> {
  enum { C };
  S() : A{1}, B(2) {
@start of function S::S
  }
  bool operator==(const S &) const { return true; }
@before function S::f
  /// About f.
  template <class P> bool f(P p) const { return "}"; } /* runs
  on */
@after function S::f
@end of struct S
};
@end of namespace n

} // namespace n
static constexpr Entry List[]{
@start of array List
    {1, {}},
@end of array List
};
void R::f(int K) {
  setUp(List);
@after call setUp in R::f
  if (K)
    setUp(K);
  switch (K) {
@start of switch with One
@before case Two
  case N::One:
  case N::Two: {
    switch (L) {
    case Three:
      break;
@end of switch L
    }
    break;
  }
@after case N::One
@end of switch K in f

  default:
    break;
  }
@before call TRY with Table
  TRY(true,
      Table);
@after line Table);
@end of function R::f
}"#,
    );
}

#[test]
fn a_cmake_calls_body_is_its_list_of_sources() {
    check(
        "x/CMakeLists.txt",
        "tablegen(LLVM A.inc -gen-a)
@after call tablegen with A.inc
tablegen(LLVM B.inc -gen-b) # x/*.td
@after last call tablegen
# add_llvm_target(No)
ADD_LLVM_TARGET(Target
@start of call add_llvm_target
  A.cpp
@end of call add_llvm_target

  LINK_COMPONENTS
@start of section LINK_COMPONENTS
  MC
  Core
@end of section LINK_COMPONENTS

  ADD_TO_COMPONENT
  RISCV
@end of section ADD_TO_COMPONENT
  )
@after call add_llvm_target",
    );
}

#[test]
fn an_anchor_matches_exactly_once() {
    let text = "void f() {}\nvoid f(int) {}\nenum E { A };\n// void g() {}\n";
    assert_eq!(find("after function f", "a.h", text), Err(Miss::Ambiguous(vec![1, 2])));
    assert_eq!(find("after function g", "a.h", text), Err(Miss::Absent));
    assert_eq!(find("end of enum E", "a.h", text), Err(Miss::NoLineBoundary(3)));
    assert_eq!(find("marker key", "a.h", text), Err(Miss::Absent));
}

#[test]
fn the_lone_statement_of_a_let_or_a_loop_keeps_its_head() {
    check("a.td", "@before def A\nlet X = 1 in\nforeach i = [1] in\ndef A;\n@after def A\n");
}

#[test]
fn a_bad_anchor_says_what_to_write() {
    let cases = [
        ("def A", "start with `before`"),
        ("after thing A", "def, defm, include"),
        ("end of include a.h", "has no body"),
        ("after def", "give the construct's name"),
        ("after def A B", "unexpected word `B`"),
        ("after def A in", "needs a function"),
        ("marker", "key"),
    ];
    for (text, cause) in cases {
        let error = text.parse::<Anchor>().unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_function_narrows_every_kind_of_construct() {
    check(
        "a.cpp",
        "#include \"a.h\"
void f() {
@before first include in f
#include \"b.inc\"
@after last include in f
}
#include \"c.inc\"",
    );
    assert_eq!(find("after function g in f", "a.cpp", "void g() {}\n"), Err(Miss::Absent));
    assert_eq!(find("after first def in M", "a.td", "def A;\n"), Err(Miss::Absent));
}
