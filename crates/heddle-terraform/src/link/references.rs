//! Renames references in place, so that every line keeps its number.

use std::collections::BTreeMap;
use std::ops::Range;

use heddle_hcl::hcl_edit::expr::{Traversal, TraversalOperator};
use heddle_hcl::hcl_edit::structure::{Attribute, Block, Body};
use heddle_hcl::hcl_edit::template::ForDirective;
use heddle_hcl::hcl_edit::visit::{self, Visit};
use heddle_hcl::hcl_edit::{Span, parser};
use heddle_source::Diagnostic;
use serde_json::Value as Json;

type Renames = BTreeMap<String, String>;

struct Finder<'a> {
    text: &'a str,
    renames: &'a Renames,
    edits: Vec<(Range<usize>, String)>,
    /// A reference that is not where the parser says.
    lost: Option<String>,
}

impl<'a> Finder<'a> {
    fn new(text: &'a str, renames: &'a Renames) -> Self {
        Self { text, renames, edits: Vec::new(), lost: None }
    }

    /// Replaces the dotted `name` that starts at `span`, however it is spaced.
    fn replace(&mut self, span: Option<Range<usize>>, name: &str, with: &str) {
        let found = span.and_then(|span| {
            let mut rest = self.text.get(span.start..)?;
            for part in name.split('.') {
                rest = rest
                    .trim_start_matches(|it: char| it == '.' || it.is_whitespace())
                    .strip_prefix(part)?;
            }
            Some(span.start..self.text.len() - rest.len())
        });
        match found {
            Some(range) => self.edits.push((range, with.to_owned())),
            None => self.lost = Some(name.to_owned()),
        }
    }

    fn finish(mut self) -> Result<String, Diagnostic> {
        if let Some(name) = self.lost {
            return Err(Diagnostic::error(format!("heddle cannot link a reference to {name}"))
                .help("Write it without comments between its parts."));
        }
        self.edits.sort_by_key(|(range, _)| range.start);
        let (mut edited, mut end) = (String::new(), 0);
        for (range, with) in self.edits {
            edited += &self.text[end..range.start];
            edited += &with;
            end = range.end;
        }
        Ok(edited + &self.text[end..])
    }
}

impl Visit for Finder<'_> {
    fn visit_block(&mut self, block: &Block) {
        let name = block.labels.first().map(|label| format!("var.{}", label.as_str()));
        if !block.has_ident("variable")
            || !name.is_some_and(|name| self.renames.contains_key(&name))
        {
            return visit::visit_block(self, block);
        }
        // The variable itself is left null, which its conditions are not written for.
        for span in block.body.get_blocks("validation").filter_map(Span::span) {
            let lines = "\n".repeat(self.text[span.clone()].matches('\n').count());
            self.edits.push((span, lines));
        }
    }

    fn visit_attr(&mut self, attribute: &Attribute) {
        if !attribute.has_key("depends_on") {
            visit::visit_attr(self, attribute);
        }
    }

    /// The library's own walk leaves the collection out.
    fn visit_for_directive(&mut self, directive: &ForDirective) {
        self.visit_expr(&directive.for_expr.collection_expr);
        visit::visit_for_directive(self, directive);
    }

    fn visit_traversal(&mut self, traversal: &Traversal) {
        if let Some(root) = traversal.expr.as_variable() {
            let mut name = root.as_str().to_owned();
            for operator in traversal.operators.iter().take(2) {
                let TraversalOperator::GetAttr(part) = operator.value() else { break };
                name = format!("{name}.{}", part.as_str());
                if let Some(with) = self.renames.get(&name) {
                    self.replace(traversal.expr.span().or(traversal.span()), &name, with);
                }
            }
        }
        visit::visit_traversal(self, traversal);
    }
}

pub fn rename(text: &str, renames: &Renames) -> Result<String, Diagnostic> {
    rename_in_body(text, &heddle_hcl::parse("generated code", text)?, renames)
}

pub fn rename_in_body(text: &str, body: &Body, renames: &Renames) -> Result<String, Diagnostic> {
    let mut finder = Finder::new(text, renames);
    if !renames.is_empty() {
        finder.visit_body(body);
    }
    finder.finish()
}

/// In JSON syntax each string is a template. A `depends_on` entry is plain text, and so stays.
pub fn rename_in_json(text: &str, renames: &Renames) -> Result<String, Diagnostic> {
    let mut failure = None;
    let renamed = regex!(r#""(?:[^"\\]|\\.)*""#).replace_all(text, |literal: &regex::Captures| {
        let string: String = serde_json::from_str(&literal[0]).unwrap_or_default();
        let template = string.contains('{').then(|| parser::parse_template(&string).ok()).flatten();
        let mut finder = Finder::new(&string, renames);
        template.iter().for_each(|template| finder.visit_template(template));
        match finder.finish() {
            Ok(renamed) if renamed != string => Json::from(renamed).to_string(),
            unchanged => {
                failure = unchanged.err().or(failure.take());
                literal[0].to_owned()
            }
        }
    });
    failure.map_or(Ok(renamed.into_owned()), Err)
}
