/// What a call does with files. The later, the more of its result must stay as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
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
