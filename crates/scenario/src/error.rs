//! Errors that point at the line and suggest the fix.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// Bad input. It displays as the cause, the place with its line quoted, and the fix.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Parts>);

#[derive(Clone, Default, PartialEq, Eq)]
struct Parts {
    cause: String,
    place: Option<Place>,
    notes: Vec<String>,
    help: Option<String>,
}

#[derive(Clone, PartialEq, Eq)]
struct Place {
    source: String,
    line_number: usize,
    line: String,
    columns: Range<usize>,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn new(cause: impl Into<String>) -> Self {
        Self(Box::new(Parts { cause: cause.into(), ..Parts::default() }))
    }

    /// Points at the bytes `span` of `text`, which came from `source`.
    pub fn at(mut self, source: &str, text: &str, span: Range<usize>) -> Self {
        let start = text.floor_char_boundary(span.start);
        let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let line_end = text[start..].find('\n').map_or(text.len(), |length| start + length);
        let end = text.floor_char_boundary(span.end.clamp(start, line_end));
        self.0.place = Some(Place {
            source: source.into(),
            line_number: text[..line_start].matches('\n').count() + 1,
            line: text[line_start..line_end].into(),
            columns: start - line_start..end - line_start,
        });
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.0.notes.push(note.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// The cause alone, on one line.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Parts { cause, place, notes, help } = &*self.0;
        let snippet = place.as_ref().map(|place| {
            Snippet::source(&place.line)
                .path(&place.source)
                .line_start(place.line_number)
                .annotation(AnnotationKind::Primary.span(place.columns.clone()))
        });
        let report = Level::ERROR
            .no_name()
            .primary_title(cause)
            .elements(snippet)
            .elements(notes.iter().map(|note| Level::NOTE.message(note)))
            .elements(help.iter().map(|help| Level::HELP.message(help)));
        f.write_str(&Renderer::plain().render(&[report]))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// The candidate that `word` is most likely a misspelling of.
pub(crate) fn closest<S: AsRef<str>>(
    word: &str,
    candidates: impl IntoIterator<Item = S>,
) -> Option<S> {
    let word = word.to_lowercase();
    let likeness = |candidate: &str| {
        let edits = strsim::normalized_damerau_levenshtein(&word, candidate);
        let extends = word.len().min(candidate.len()) > 2
            && (word.starts_with(candidate) || candidate.starts_with(&word));
        if extends { 0.5 + edits / 2.0 } else { edits }
    };
    candidates
        .into_iter()
        .map(|candidate| (likeness(&candidate.as_ref().to_lowercase()), candidate))
        .filter(|(likeness, _)| *likeness >= 0.6)
        .min_by(|a, b| b.0.total_cmp(&a.0))
        .map(|(_, candidate)| candidate)
}

/// Suggests the closest of `choices`, or else lists them.
pub(crate) fn suggest(word: &str, choices: &[impl AsRef<str>]) -> String {
    let choices: Vec<_> = choices.iter().map(AsRef::as_ref).collect();
    match closest(word, &choices) {
        Some(choice) => format!("did you mean `{choice}`?"),
        None => format!("use one of: {}", choices.join(", ")),
    }
}
