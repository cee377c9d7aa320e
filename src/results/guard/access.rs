/// What a call does with files. The later, the more of its result must stay as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    #[default]
    None,
    /// It fetches a page, a note or the like. Its result is that text, or a record that holds it.
    Document,
    /// It searches folders, so each line of its result starts with a path.
    Search,
    /// It runs, builds or tests a file, and so hardly prints it.
    Run,
    /// It reads or edits a file.
    File,
}

impl Access {
    /// The highest of some. It stops at the first that can't be topped.
    pub(super) fn most(accesses: impl Iterator<Item = Self>) -> Self {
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

/// The files that a call names, as far as the narrow guard asks.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum NamedFiles {
    #[default]
    None,
    /// All are source code or prose, and so no JSON.
    Source,
    /// One may be JSON.
    Data,
}

/// What a call says about its result.
#[derive(Clone, Copy, Default)]
pub(crate) struct CallFacts {
    pub(crate) access: Access,
    pub(crate) named: NamedFiles,
    /// Its programs print files as they are, so any line numbers are the file's own.
    pub(crate) is_verbatim: bool,
}

impl CallFacts {
    pub fn is_file_text(self) -> bool {
        self.access == Access::File
    }
}
