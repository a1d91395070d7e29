//! The longest texts that Glue stores, in characters.

/// The name of a database, table, column or parameter, and a column's comment.
pub const MAX_NAME: usize = 255;
/// A column's type, with all of its nested fields.
pub const MAX_TYPE: usize = 131_072;
/// The location of a table or partition.
pub const MAX_LOCATION: usize = 2_056;
/// A parameter's value.
pub const MAX_PARAMETER: usize = 512_000;
/// One value of a partition.
pub const MAX_PARTITION_VALUE: usize = 1_024;
