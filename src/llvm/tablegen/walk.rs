//! Visits statements in TableGen's order, recording the names and operands that they define. Loops
//! and multiclasses that define neither an operand nor a type name are skipped, unless they are in
//! focus.

use std::{borrow::Cow, rc::Rc};

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Def, Definition, Definitions, File, InstructionRecord, Role, Use,
    eval::Evaluator,
    outline::{Declaration, Form, MAX_NESTING, Span, Statement, enclosed},
    references,
    value::{Binding, Code, Record, Scope, Template, Value},
};
use crate::{
    error::{Place, Problem},
    llvm::lex::is_word,
};

/// The combined nesting limit for includes, blocks and multiclasses.
const MAX_DEPTH: usize = 128;

/// A listing expands upstream's loops and multiclasses too, which a scan leaves alone.
const LISTING_BUDGETS: usize = 20;

/// The context that applies to the statements of one block.
#[derive(Clone, Default)]
struct Context<'a> {
    file: usize,
    scope: Scope<'a>,
    lets: Rc<[Code<'a>]>,
    mixins: Rc<[(&'a [u8], Code<'a>)]>,
    /// Inside a block, where a `defvar` is local.
    local: bool,
    /// The file and span of the current top-level statement.
    outermost: Option<(usize, Span)>,
    /// The file and offset of the enclosing statement, if it is in focus.
    new: Option<(usize, usize)>,
    depth: usize,
}

#[derive(Default)]
struct Walk<'a> {
    files: &'a [File],
    eval: Evaluator<'a>,
    /// The classes and multiclasses that lead to an operand or an assembler class, or to what
    /// [`derived_from`] seeks. For [`list_defs`], the multiclasses that lead to a def with a name.
    relevant: FxHashSet<&'a [u8]>,
    /// The defs that [`derived_from`] has found. In any other walk, `None`.
    derived: Option<Vec<Cow<'a, str>>>,
    /// Only for [`list_defs`].
    listing: Option<Listing>,
    multiclasses: FxHashMap<&'a [u8], (Template<'a>, usize, &'a [Statement])>,
    macros: FxHashSet<&'a [u8]>,
    open: Vec<usize>,
    /// Each start of each mnemonic in focus, since a multiclass may paste the rest.
    mnemonic_starts: FxHashSet<&'a [u8]>,
    /// The classes and multiclasses that have one of those.
    with_mnemonic: FxHashSet<&'a [u8]>,
    found: Definitions,
}

#[derive(Default)]
struct Listing {
    /// The names that are sought, one on each line.
    sought: String,
    defs: Vec<Def>,
}

/// The defs of the new statements, all that have one of the `sought` names, and some others.
pub fn list_defs(files: &[File], sought: &[&str]) -> Result<Vec<Def>, Problem> {
    let listing = Listing { sought: sought.join("\n"), defs: Vec::new() };
    let mut walk = Walk { files, listing: Some(listing), ..Walk::default() };
    walk.eval.budget *= LISTING_BUDGETS;
    walk.include(1, &Context::default())?;
    Ok(walk.listing.unwrap_or_default().defs)
}

/// Reads `files[0]`, which is the prelude, and then `files[1]` with all that it includes.
pub fn walk<'a>(files: &'a [File], mnemonics: &[&'a str]) -> Result<Definitions, Problem> {
    let relevant = FxHashSet::from_iter([&b"Operand"[..], b"AsmOperandClass", b"TImmLeaf"]);
    let mut walk = Walk { files, relevant, ..Walk::default() };
    walk.include(0, &Context::default())?;
    walk.found = Definitions::default();
    for mnemonic in mnemonics.iter().map(|it| it.as_bytes()) {
        walk.mnemonic_starts
            .extend((mnemonic.len().min(3)..=mnemonic.len()).map(|len| &mnemonic[..len]));
    }
    let statements = files.iter().map(|file| file.statements.len()).sum();
    walk.found.names.reserve(statements);
    walk.eval.defs.reserve(statements);
    walk.include(1, &Context::default())?;
    Ok(walk.found)
}

/// What `read` makes of each def that derives from `class`, but for the pseudo-instructions, of
/// which there are tens of thousands.
pub fn derived_from<'a, T>(
    files: &'a [File],
    class: &'static str,
    read: impl Fn(&Evaluator<'a>, &str, &Definition, &Record<'a>) -> Option<T>,
) -> Result<Vec<T>, Problem> {
    let relevant = FxHashSet::from_iter([class.as_bytes()]);
    let mut walk = Walk { files, relevant, derived: Some(Vec::new()), ..Walk::default() };
    walk.include(0, &Context::default())?;
    walk.include(1, &Context::default())?;
    let Walk { eval, found, derived, .. } = walk;
    let read_def = |name: &Cow<str>| {
        let record = eval.record(&Value::Def(name.as_ref().into()))?;
        read(&eval, name, found.names.get(name.as_ref())?, &record)
    };
    Ok(derived.iter().flatten().filter_map(|name| eval.at_a_discount(|| read_def(name))).collect())
}

impl<'a> Walk<'a> {
    fn code(&self, span: &Span, context: &Context<'a>) -> Code<'a> {
        let text = &self.files[context.file].text;
        Code { text, span: span.clone(), scope: context.scope.clone() }
    }

    fn text(&self, span: &Span, context: &Context) -> &'a [u8] {
        &self.files[context.file].text[span.clone()]
    }

    fn place(&self, statement: &Statement, context: &Context) -> Place {
        self.files[context.file].place(statement.span.start)
    }

    fn template(&self, declaration: &'a Declaration, context: &Context<'a>) -> Template<'a> {
        let Context { lets, mixins, .. } = context.clone();
        Template { code: self.code(&declaration.name, context), declaration, lets, mixins }
    }

    fn derives(&self, declaration: &Declaration, context: &Context) -> bool {
        let parents = declaration.parents.iter().map(|parent| self.text(&parent.name, context));
        let mut classes = parents.chain(context.mixins.iter().map(|mixin| mixin.0));
        classes.any(|class| self.relevant.contains(class))
    }

    /// Whether the statement may define an operand or, if `names` is set, a name like a type's.
    fn may_define(&self, statement: &Statement, context: &Context, names: bool) -> bool {
        self.eval.spend(1);
        match &statement.form {
            _ if names && context.new.is_some() => true,
            Form::Def(def) if self.listing.is_some() => self.seeks_names() && !def.name.is_empty(),
            Form::Defm(defm) if self.listing.is_some() => {
                !defm.name.is_empty() && self.derives(defm, context)
            }
            Form::Def(declaration) | Form::Defm(declaration) => {
                self.derives(declaration, context)
                    || (names && self.text(&declaration.name, context).contains_str("imm"))
            }
            Form::Include(_) | Form::TooDeep => true,
            _ => statement.children().any(|child| self.may_define(child, context, names)),
        }
    }

    fn seeks_names(&self) -> bool {
        self.listing.as_ref().is_some_and(|listing| !listing.sought.is_empty())
    }

    /// Each def that a defm makes has the defm's name in its own.
    fn can_skip_defm(&self, name: &str, context: &Context) -> bool {
        let lacks_it = |listing: &Listing| !listing.sought.contains(name);
        context.new.is_none() && self.listing.as_ref().is_some_and(lacks_it)
    }

    fn unresolved(&mut self, what: &str, statement: &Statement, context: &Context) {
        if self.listing.is_none() && self.may_define(statement, context, false) {
            let message =
                format!("cannot evaluate {what}, so any operands that it defines are not listed");
            self.warn(Problem::new(message).at(self.place(statement, context)));
        }
    }

    fn warn(&mut self, problem: Problem) {
        // Charge the budget, since a loop would repeat the warning on every iteration.
        self.eval.spend(10_000);
        if !self.found.warnings.contains(&problem) {
            self.found.warnings.push(problem);
        }
    }

    fn include(&mut self, file: usize, outer: &Context<'a>) -> Result<(), Problem> {
        self.open.push(file);
        let mut context = Context { file, ..outer.clone() };
        self.block(&self.files[file].statements, &mut context)?;
        self.open.pop();
        Ok(())
    }

    fn inner(&mut self, body: &'a [Statement], context: Context<'a>) -> Result<(), Problem> {
        self.block(body, &mut Context { local: true, ..context })
    }

    fn block(&mut self, body: &'a [Statement], context: &mut Context<'a>) -> Result<(), Problem> {
        context.depth += 1;
        // For each open `#ifdef`, whether its current branch is active.
        let (mut conditions, mut off) = (Vec::new(), 0usize);
        for statement in body {
            if context.depth > MAX_DEPTH || matches!(statement.form, Form::TooDeep) {
                let message = format!(
                    "TableGen nests too deeply: the limits are {MAX_NESTING} blocks in a file, \
                     and {MAX_DEPTH} blocks, includes and multiclasses in all"
                );
                return Err(Problem::new(message).at(self.place(statement, context)));
            }
            if let Form::Directive = statement.form {
                let words = self.text(&statement.span, context).split(|&byte| !is_word(byte));
                let mut words = words.filter(|word| !word.is_empty());
                let (directive, name) = (words.next(), words.next().unwrap_or_default());
                let closed =
                    matches!(directive, Some(b"else" | b"endif")).then(|| conditions.pop());
                off -= usize::from(closed == Some(Some(false)));
                let opened = match directive {
                    Some(b"ifdef") => Some(self.macros.contains(name)),
                    Some(b"ifndef") => Some(!self.macros.contains(name)),
                    Some(b"else") => closed.flatten().map(|was| !was),
                    Some(b"define") if off == 0 => {
                        self.macros.insert(name);
                        None
                    }
                    _ => None,
                };
                off += usize::from(opened == Some(false));
                conditions.extend(opened);
            } else if off == 0 {
                if !context.local {
                    context.outermost = Some((context.file, statement.span.clone()));
                }
                let file = &self.files[context.file];
                let is_in_focus = self.listing.is_some() || !file.is_generated();
                let is_new = context.new.is_none()
                    && (is_in_focus && file.is_new(statement)
                        || self.has_mnemonic(statement, context));
                if is_new {
                    context.new = Some((context.file, statement.span.start));
                }
                self.statement(statement, context)?;
                if is_new {
                    self.note_undefined(statement, context);
                    context.new = None;
                }
            }
            if !self.eval.spend(10) {
                return Err(Problem::new(
                    "this TableGen code expands to more than seal5-patch can evaluate",
                )
                .at(self.place(statement, context))
                .hint("look for a recursive class or include, or a very large loop"));
            }
        }
        Ok(())
    }

    /// Whether the statement spells a mnemonic in focus, or names a class that does.
    fn has_mnemonic(&mut self, statement: &Statement, context: &Context<'a>) -> bool {
        if self.mnemonic_starts.is_empty() || statement.form.only_groups() {
            return false;
        }
        let code = self.code(&statement.span, context);
        let starts_mnemonic = |text: &[u8]| {
            let first_word = text.split(|byte| b"\" \\".contains(byte)).next();
            first_word.is_some_and(|it| self.mnemonic_starts.contains(it))
        };
        // Looking behind each quotation mark is much faster than lexing.
        let text = self.text(&statement.span, context);
        let may_have_it = !self.with_mnemonic.is_empty()
            || memchr::memchr_iter(b'"', text).any(|at| starts_mnemonic(&text[at + 1..]));
        let has_it = may_have_it
            && code.lexer().any(|token| match &code.text[token.span()] {
                [b'"', string @ ..] => starts_mnemonic(string),
                word => self.with_mnemonic.contains(word),
            });
        if let (true, Form::Class(class) | Form::Multiclass(class, _)) = (has_it, &statement.form) {
            self.with_mnemonic.insert(self.text(&class.name, context));
        }
        has_it
    }

    /// Records the names that a new statement uses and that nothing has defined yet.
    fn note_undefined(&mut self, statement: &Statement, context: &Context) {
        for reference in references(self.text(&statement.span, context)) {
            let name = &*reference.name;
            let is_known = self.found.names.contains_key(name)
                || self.found.classes.contains(name)
                || context.scope.get(name.as_bytes()).is_some();
            if !is_known && !reference.is_cast {
                let at = (context.file, statement.span.start + reference.offset);
                self.found.uses.push(Use { name: name.to_owned(), at, role: Role::NotYetDefined });
            }
        }
    }

    fn note_uses(&mut self, name: &str, declaration: &'a Declaration, context: &Context<'a>) {
        let Some(at) = context.new.filter(|_| self.listing.is_none()) else { return };
        let (uses, instruction, alias, pattern) = self.eval.at_a_discount(|| {
            let record = self.eval.instantiate(&self.template(declaration, context), name);
            let read = |record| {
                let instruction = self.eval.instruction(name, at, &record).map(|it| {
                    InstructionRecord { fixed_bits: self.eval.fixed_bits(&record), ..it }
                });
                let mnemonic = |field| self.eval.string(&record, field);
                let alias = mnemonic("FromMnemonic").zip(mnemonic("ToMnemonic"));
                let (mut uses, pattern) =
                    (self.eval.uses(name, &record), self.eval.pattern(at, &record));
                uses.extend(pattern.iter().flat_map(|it| self.eval.handed_on(it)));
                (uses, instruction, alias, pattern)
            };
            record.map(read).unwrap_or_default()
        });
        self.found.instructions.extend(instruction);
        self.found.mnemonic_aliases.extend(alias);
        self.found.patterns.extend(pattern);
        self.found.uses.extend(uses.into_iter().map(|(name, role)| Use { name, at, role }));
    }

    fn statement(
        &mut self,
        statement: &'a Statement,
        context: &mut Context<'a>,
    ) -> Result<(), Problem> {
        match &statement.form {
            Form::Include(path) => {
                let path = self.text(path, context);
                match self.files[context.file].includes.get(path) {
                    // An include guard can make a second nested visit harmless; a third is a cycle.
                    Some(&file) if self.open.iter().filter(|&&open| open == file).count() < 2 => {
                        self.include(file, context)?;
                    }
                    None if path.starts_with(b"llvm/") => {}
                    found => {
                        let cause = if found.is_some() { "includes itself" } else { "is missing" };
                        let message = format!("the included file `{}` {cause}", path.as_bstr());
                        self.warn(Problem::new(message).at(self.place(statement, context)));
                    }
                }
            }
            Form::Class(declaration) => {
                let name = self.text(&declaration.name, context);
                if self.derives(declaration, context) && name != b"Pseudo" {
                    self.relevant.insert(name);
                }
                self.eval.classes.insert(name, self.template(declaration, context));
                self.found.classes.insert(name.to_str_lossy().into_owned());
            }
            Form::Multiclass(declaration, body) => {
                let name = self.text(&declaration.name, context);
                if self.derives(declaration, context) || self.may_define(statement, context, false)
                {
                    self.relevant.insert(name);
                }
                let template = self.template(declaration, context);
                self.multiclasses.insert(name, (template, context.file, body));
            }
            Form::Def(declaration) if declaration.name.is_empty() => {
                self.note_uses("", declaration, context)
            }
            Form::Def(declaration) => match self.name(declaration, context) {
                Some(name) => self.def(name, declaration, statement, context),
                None => self.unresolved("this def's name", statement, context),
            },
            Form::Defm(declaration) if declaration.name.is_empty() && context.new.is_none() => {}
            Form::Defm(declaration) if self.may_define(statement, context, true) => {
                match self.name(declaration, context) {
                    Some(name) if self.can_skip_defm(&name, context) => {}
                    Some(name) => self.expand(declaration, &Value::Text(name.into()), context)?,
                    None => self.unresolved("this defm's name", statement, context),
                }
            }
            Form::Defvar { name, value } => {
                let (name, value) = (self.text(name, context), self.code(value, context));
                if !context.local {
                    self.global(name, value, statement, context);
                } else if let Some(scope) = context.scope.with(name, Binding::Lazy(value)) {
                    context.scope = scope;
                } else {
                    self.eval.spend(usize::MAX);
                }
            }
            Form::Let { bindings, body } => {
                let lets = context.lets.iter().cloned().chain([self.code(bindings, context)]);
                self.inner(body, Context { lets: lets.collect(), ..context.clone() })?;
            }
            Form::Defset(body) => self.block(body, &mut context.clone())?,
            Form::Foreach { name, values, body } if self.may_define(statement, context, true) => {
                let values = self.loop_values(&self.code(values, context));
                if values.is_none() {
                    self.unresolved("this loop's values", statement, context);
                }
                for value in values.unwrap_or_default() {
                    let scope = context.scope.with(self.text(name, context), Binding::Known(value));
                    let scope = scope.unwrap_or_default();
                    self.inner(body, Context { scope, ..context.clone() })?;
                }
            }
            Form::If { condition, then, otherwise }
                if self.may_define(statement, context, true) =>
            {
                match self.eval.value(&self.code(condition, context), None).int() {
                    Some(0) => self.inner(otherwise, context.clone())?,
                    Some(_) => self.inner(then, context.clone())?,
                    None => self.unresolved("this condition", statement, context),
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// A list, or ranges such as `{1-3, 8}` and `0...7`.
    fn loop_values(&self, code: &Code<'a>) -> Option<Vec<Value<'a>>> {
        let mut lexer = code.lexer();
        let first = lexer.next()?;
        let pieces = match self.eval.value(code, None) {
            Value::List(items) => return Some(items.to_vec()),
            _ if first.is(b'{') => code.part(&enclosed(&mut lexer, first)?).split(b','),
            _ => vec![code.clone()],
        };
        self.eval.int_ranges(pieces)
    }

    /// In a multiclass, a name that does not mention `NAME` is appended to it.
    fn name(&self, declaration: &Declaration, context: &Context<'a>) -> Option<Cow<'a, str>> {
        let written = self.text(&declaration.name, context);
        let plain = written.iter().all(|&byte| is_word(byte));
        let name = if plain && context.scope.get(written).is_none() {
            written.to_str_lossy()
        } else {
            self.eval.name(&self.code(&declaration.name, context))?.into()
        };
        match context.scope.get(b"NAME") {
            Some(outer) if !written.split(|&byte| !is_word(byte)).any(|word| word == b"NAME") => {
                Some(format!("{}{name}", self.eval.force(outer, None).text()?).into())
            }
            _ => Some(name),
        }
    }

    /// Walks the multiclasses that a defm or another multiclass names.
    fn expand(
        &mut self,
        declaration: &'a Declaration,
        name: &Value<'a>,
        context: &Context<'a>,
    ) -> Result<(), Problem> {
        let parents = declaration.parents.iter();
        let parents =
            parents.map(|p| (self.text(&p.name, context), self.code(&p.arguments, context)));
        let (multiclasses, mixins): (Vec<_>, Vec<_>) =
            parents.partition(|(name, _)| self.multiclasses.contains_key(name));
        let mixins: Rc<[_]> = mixins.into_iter().chain(context.mixins.iter().cloned()).collect();
        for (multiclass, arguments) in multiclasses {
            let (template, file, body) = self.multiclasses[multiclass].clone();
            let scope = self.eval.bind(&template, &arguments, name, None);
            let Some(scope) = scope.filter(|_| context.depth < MAX_DEPTH) else {
                self.eval.spend(usize::MAX);
                break;
            };
            self.eval.spend(100 * (1 + mixins.len() + context.lets.len()));
            let lets = template.lets.iter().chain(context.lets.iter()).cloned().collect();
            let (mixins, depth) = (mixins.clone(), context.depth + 1);
            let inner = Context { file, scope, lets, mixins, depth, ..context.clone() };
            self.expand(template.declaration, name, &inner)?;
            self.inner(body, inner)?;
        }
        Ok(())
    }

    fn definition(&self, statement: &Statement, context: &Context) -> Definition {
        let (file, outermost) = context.outermost.clone().unwrap_or_default();
        let start = if file == context.file { statement.span.start } else { outermost.start };
        Definition { file, start, end: outermost.end }
    }

    fn define(&mut self, name: String, statement: &Statement, context: &Context) {
        let definition = self.definition(statement, context);
        if let Some(listing) = &mut self.listing {
            let (file, offset) = context.new.unwrap_or((definition.file, definition.start));
            let (path, is_new) = (self.files[file].path.clone(), context.new.is_some());
            listing.defs.push(Def { name: name.clone(), path, offset, is_new });
        }
        self.found.names.insert(name, definition);
    }

    fn global(&mut self, name: &'a [u8], value: Code<'a>, at: &Statement, context: &Context) {
        let text = name.to_str_lossy().into_owned();
        let plain = value.text[value.span.clone()].iter().all(|&byte| is_word(byte));
        if (plain || text.contains("imm"))
            && let Value::Def(target) = self.eval.value(&value, None)
        {
            self.found.aliases.insert(text.clone(), target.to_string());
        }
        self.define(text, at, context);
        self.eval.globals.insert(name, value);
    }

    fn def(
        &mut self,
        name: Cow<'a, str>,
        declaration: &'a Declaration,
        statement: &Statement,
        context: &Context<'a>,
    ) {
        self.eval.spend(20);
        self.define(name.to_string(), statement, context);
        self.eval.defs.insert(name.clone(), self.template(declaration, context));
        if !self.derives(declaration, context) {
            return self.note_uses(&name, declaration, context);
        }
        if let Some(derived) = &mut self.derived {
            return derived.push(name);
        }
        match self.eval.record(&Value::Def(name.as_ref().into())) {
            Some(record) if record.is("Operand") || record.is("TImmLeaf") => {
                let operand = self.eval.operand(name.into_owned(), &record);
                self.found.asm_classes.extend(operand.class.as_ref().map(|c| c.name.clone()));
                self.found.operands.push(operand);
            }
            Some(record) => self.found.asm_classes.extend(self.eval.string(&record, "Name")),
            None => self.unresolved("this def's classes", statement, context),
        }
    }
}
