//! A text as the pieces that no reference may cut in two: a note with the lines that it speaks of,
//! a block of source, or else one line.

use super::guard::LineRuns;
use super::notes;

#[derive(Clone, Copy)]
pub(super) struct TextPieces<'p, 't> {
    pub line_runs: &'p LineRuns<'t>,
}

impl<'t> TextPieces<'_, 't> {
    /// The piece that starts at `start`.
    pub fn at(self, start: usize) -> &'t str {
        let text = self.line_runs.text();
        &text[start
            ..self
                .line_runs
                .block_end(start + notes::group(&text[start..]).len())]
    }

    /// The whole pieces from `start` on that `theirs` starts with too.
    pub fn shared(self, start: usize, theirs: &str) -> &'t str {
        let ours = &self.line_runs.text()[start..];
        let same = ours
            .bytes()
            .zip(theirs.bytes())
            .take_while(|(ours, theirs)| ours == theirs)
            .count();
        let mut next = 0;
        let mut length = 0;
        while next <= same {
            let end = next + self.at(start + next).len();
            if end > same || !matches!(theirs.as_bytes().get(end), None | Some(b'\n')) {
                break;
            }
            length = end;
            next = end + 1;
        }
        &ours[..length]
    }
}
