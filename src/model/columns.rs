use std::{
    hash::BuildHasher,
    ops::{Deref, DerefMut},
    sync::{Arc, Mutex, PoisonError, Weak},
};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Column;

/// A list of columns that is shared until it is changed. A table's partitions nearly all have the same one,
/// and a copy for each would take more memory than anything else.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Columns(Arc<Vec<Column>>);

impl Columns {
    /// Shares the other's list if it is the same.
    pub fn share_with(&mut self, other: &Self) {
        if self == other {
            self.clone_from(other);
        }
    }
}

impl Deref for Columns {
    type Target = Vec<Column>;

    fn deref(&self) -> &Vec<Column> {
        &self.0
    }
}

impl DerefMut for Columns {
    fn deref_mut(&mut self) -> &mut Vec<Column> {
        Arc::make_mut(&mut self.0)
    }
}

impl From<Vec<Column>> for Columns {
    fn from(columns: Vec<Column>) -> Self {
        Self(Arc::new(columns))
    }
}

impl FromIterator<Column> for Columns {
    fn from_iter<I: IntoIterator<Item = Column>>(columns: I) -> Self {
        Vec::from_iter(columns).into()
    }
}

impl<'a> IntoIterator for &'a Columns {
    type Item = &'a Column;
    type IntoIter = std::slice::Iter<'a, Column>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

/// Makes equal lists share their memory, however many calls apart they were read. It keeps no list alive.
#[derive(Default)]
pub(crate) struct ColumnsInterner(Mutex<HashMap<u64, Weak<Vec<Column>>>>);

impl ColumnsInterner {
    pub fn intern(&self, columns: &mut Columns) {
        let mut lists = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let hash = lists.hasher().hash_one(&columns.0);
        match lists.get(&hash).and_then(Weak::upgrade) {
            Some(known) => columns.share_with(&Columns(known)),
            None => {
                if lists.len() == lists.capacity() {
                    lists.retain(|_, list| list.strong_count() > 0);
                }
                lists.insert(hash, Arc::downgrade(&columns.0));
            }
        }
    }
}
