//! Divides the objects of a wide table, so that only some of its partitions are in memory at a time.
//!
//! Every partition has its own list of columns, and those of different ages cannot share one. A thousand
//! partitions of 4,000 columns would take over 500 MB, so they are registered fifty at a time.

use indexmap::IndexSet;

use super::{context::Context, route::Group};

/// About 30 MB.
const MAX_COLUMNS_IN_SLICE: usize = 200_000;
/// So few folders are one slice whatever the table's width, which then need not be known.
const MIN_FOLDERS_IN_SLICE: usize = 20;
/// The catalog reads this many partitions before it knows a table's width, so asking first costs no round trip.
const MAX_FOLDERS_OF_UNKNOWN_WIDTH: usize = 100;

/// Most groups are one slice. The objects of one folder stay together.
pub(super) async fn slices(cx: &Context, group: &Group) -> Vec<Group> {
    let mut folders = IndexSet::new();
    let folder_of: Vec<_> =
        group.objects.iter().map(|object| folders.insert_full(object.path().parent()).0).collect();
    let mut columns = group.likely_table.column_count;
    if columns.is_none() && folders.len() > MAX_FOLDERS_OF_UNKNOWN_WIDTH {
        // A failure shows again when the table is loaded.
        let table = cx.deadline.run(cx.catalog().table(&group.likely_table.id)).await;
        columns = table.and_then(Result::ok).flatten().map(|table| table.descriptor.columns.len());
    }
    let folders_in_slice = (MAX_COLUMNS_IN_SLICE / columns.unwrap_or(0).max(1)).max(MIN_FOLDERS_IN_SLICE);

    let empty = || Group { job: group.job, likely_table: group.likely_table.clone(), objects: Vec::new() };
    let mut slices: Vec<_> = (0..folders.len().div_ceil(folders_in_slice)).map(|_| empty()).collect();
    for (object, folder) in group.objects.iter().zip(folder_of) {
        slices[folder / folders_in_slice].objects.push(object.clone());
    }
    slices
}
