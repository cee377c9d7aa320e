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

/// What a call says about its result.
#[derive(Clone, Copy, Default)]
pub(crate) struct CallFacts {
    pub(crate) access: Access,
    /// It names a file that is source code or prose, and so is no JSON.
    pub(crate) names_source: bool,
    /// It names a file that may be JSON.
    pub(crate) names_data: bool,
    /// Its programs print files as they are, so any line numbers are the file's own.
    pub(crate) is_verbatim: bool,
}

impl CallFacts {
    pub fn is_file_text(self) -> bool {
        self.access == Access::File
    }
}
