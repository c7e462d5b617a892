//! The error for anything a user wrote: what is wrong, where, and how to mend it.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::base::text::{plain, without_long_words};

/// Bad input. Displays as a diagnostic that names the cause, the place and the fix.
#[derive(Clone, Debug)]
pub struct InputError(Box<Details>);

#[derive(Clone, Debug, Default)]
struct Details {
    message: String,
    help: String,
    origin: Option<String>,
    text: Option<String>,
    span: Option<Range<usize>>,
    /// For a file that is too long to keep as `text`.
    #[cfg(feature = "cli")]
    line: Option<usize>,
}

impl InputError {
    /// An error that says what is wrong, and what to do about it.
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self(Box::new(Details {
            message: without_long_words(&message.into()),
            help: without_long_words(&help.into()),
            ..Details::default()
        }))
    }

    /// What is wrong, on its own.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to do about it.
    pub fn help(&self) -> &str {
        &self.0.help
    }

    /// Points at some bytes of the text, unless the error already points somewhere.
    pub(crate) fn at(mut self, span: Range<usize>) -> Self {
        self.0.span.get_or_insert(span);
        self
    }

    /// Points at a whole line, and says so in the message.
    #[cfg(feature = "cli")]
    pub(crate) fn at_line(mut self, line: usize) -> Self {
        self.0.message = self.message_at(line);
        self.0.line = Some(line);
        self
    }

    #[cfg(feature = "cli")]
    fn message_at(&self, line: usize) -> String {
        format!("line {line}: {}", self.0.message)
    }

    #[cfg(any(test, feature = "cli"))]
    pub(crate) fn line_of_span(&self) -> Option<usize> {
        let before = self.0.text.as_ref()?.get(..self.0.span.as_ref()?.start)?;
        Some(before.matches('\n').count() + 1)
    }

    /// The message, after the number of the line that it points at, if it does.
    #[cfg(feature = "cli")]
    pub(crate) fn message_with_line(&self) -> String {
        match self.line_of_span() {
            Some(line) => self.message_at(line),
            None => self.0.message.clone(),
        }
    }

    /// The file and the line that it points at.
    #[cfg(feature = "cli")]
    pub(crate) fn place(&self) -> Option<(&str, usize)> {
        let line = self.0.line.or_else(|| self.line_of_span());
        self.0.origin.as_deref().zip(line)
    }

    /// Supplies the text that [`Self::at`] points into.
    pub(crate) fn in_text(mut self, text: &str) -> Self {
        self.0.text.get_or_insert_with(|| text.to_owned());
        self
    }

    /// Names the file, unless the error already names one.
    pub(crate) fn in_file(mut self, origin: impl fmt::Display) -> Self {
        self.0.origin.get_or_insert_with(|| plain(origin));
        self
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details {
            message,
            help,
            origin,
            text,
            span,
            ..
        } = &*self.0;
        let group = Group::with_title(Level::ERROR.primary_title(message));
        let group = match (text, span, origin) {
            (Some(text), Some(span), _) if text.get(span.clone()).is_some() => group.element(
                Snippet::source(text)
                    .path(origin.as_deref())
                    .annotation(AnnotationKind::Primary.span(span.clone())),
            ),
            (_, _, Some(origin)) => group.element(Origin::path(origin)),
            _ => group,
        };
        let report = [group.element(Level::HELP.message(plain(help)))];
        formatter.write_str(&Renderer::plain().render(&report))
    }
}

impl std::error::Error for InputError {}
