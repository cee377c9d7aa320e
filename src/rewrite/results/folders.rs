//! Short names, such as `§1/`, for the folders that many of some paths start with.

use super::notes::rough_tokens;
use std::collections::BTreeMap;

const MARK: char = '§';
const MAX_FOLDERS: usize = 4;
const MAX_DEPTH: usize = 16;
/// What a short name costs where it is used, and where it is explained, with a margin.
const NAME_TOKENS: usize = 3;
const LEGEND_TOKENS: usize = 10;

#[derive(Default)]
pub(super) struct ShortFolders<'t> {
    /// Each ends with a slash, which stays in the paths.
    folders: Vec<&'t str>,
    /// In tokens.
    pub saving: usize,
}

impl<'t> ShortFolders<'t> {
    pub fn choose(paths: &[&'t str]) -> Self {
        let mut chosen = Self::default();
        if paths.iter().any(|path| path.contains(MARK)) {
            return chosen;
        }
        while chosen.folders.len() < MAX_FOLDERS {
            let mut counts = BTreeMap::new();
            for path in paths.iter().filter(|path| chosen.find(path).is_none()) {
                for (at, _) in path.match_indices(['/', '\\']).skip(1).take(MAX_DEPTH) {
                    *counts.entry(&path[..=at]).or_insert(0) += 1;
                }
            }
            let savings = counts.into_iter().filter(|&(_, count)| count > 1).map(
                |(folder, count): (&str, usize)| {
                    let tokens = rough_tokens(folder);
                    (
                        (count * tokens)
                            .saturating_sub(count * NAME_TOKENS + tokens + LEGEND_TOKENS),
                        folder,
                    )
                },
            );
            let Some((saving @ 1.., folder)) = savings.max() else {
                break;
            };
            chosen.folders.push(folder);
            chosen.saving += saving;
        }
        chosen
    }

    fn find(&self, path: &str) -> Option<usize> {
        self.folders
            .iter()
            .position(|folder| path.starts_with(folder))
    }

    pub fn legend(&self) -> String {
        let entries = (1..).zip(&self.folders);
        entries
            .map(|(number, folder)| format!("; {MARK}{number} is {}", &folder[..folder.len() - 1]))
            .collect()
    }

    pub fn write(&self, path: &str, out: &mut String) {
        match self.find(path) {
            Some(index) => {
                *out += &format!(
                    "{MARK}{}{}",
                    index + 1,
                    &path[self.folders[index].len() - 1..]
                )
            }
            None => out.push_str(path),
        }
    }
}
