//! What a call does with files, which decides how far its result is guarded.

/// The later, the more of its result must stay as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Access {
    #[default]
    None,
    /// It fetches a page, a note or the like. Its result is that text, or a record that holds it.
    Document,
    /// It runs a program that may be the user's own, or names a file and is not known to print it.
    Run,
    /// It searches folders, so each line of its result starts with a path.
    Search,
    /// It reads or edits a file or an editor's text, or asks for raw output.
    File,
}

impl Access {
    /// The highest of some. It stops at the first that can't be topped.
    pub fn most(accesses: impl Iterator<Item = Self>) -> Self {
        let mut most = Self::None;
        for access in accesses {
            most = most.max(access);
            if most == Self::File {
                break;
            }
        }
        most
    }
}

/// The files that a call names. The later, the more their text may look like a client's own additions.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum NamedFiles {
    #[default]
    None,
    /// All are source code or prose.
    Source,
    /// One may have a column of numbers, and none is JSON.
    Table,
    /// One may be JSON.
    Data,
}

/// Whether a call puts numbers before the lines of a file.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Numbering {
    #[default]
    Unknown,
    Added,
    /// It prints some file as it is, so any numbers there are the file's own.
    Absent,
}

/// What a call says about its result. Only the guard looks inside.
#[derive(Clone, Copy, Default)]
pub(crate) struct CallFacts {
    pub(super) access: Access,
    pub(super) named: NamedFiles,
    pub(super) numbering: Numbering,
    /// The result is what programs printed, so JSON in it is theirs unless it is plainly a client's.
    pub(super) is_printed: bool,
    /// It gives a whole file: it says only which file, and nothing that may pick some lines of it.
    pub(super) is_whole_file: bool,
}

impl CallFacts {
    pub fn reads_file(self) -> bool {
        self.access == Access::File
    }

    /// The same call, for a text that must be treated as a file's.
    pub fn as_file_call(self) -> Self {
        Self {
            access: Access::File,
            ..self
        }
    }

    /// Whether an argument may be a handle for text that a file call left out.
    pub fn may_fetch_back(self) -> bool {
        !self.is_printed && self.access <= Access::Run
    }
}
