//! Growth for the lists that can be as large as a body. Doubling one would take three times its
//! size while it moves.

/// Smaller lists double, since they don't matter and move less often that way.
const SMALL_BYTES: usize = 4 << 10;
const GROWTH_DIVISOR: usize = 4;

/// How many more items to make room for, in a full list of `length` items of `item_bytes`.
pub(crate) fn spare_room(length: usize, item_bytes: usize) -> usize {
    (length / GROWTH_DIVISOR).max(SMALL_BYTES / item_bytes)
}

#[inline]
pub(crate) fn push_bounded<T>(list: &mut Vec<T>, item: T) {
    if list.len() == list.capacity() && size_of_val(&list[..]) >= SMALL_BYTES {
        list.reserve_exact(spare_room(list.len(), size_of::<T>()));
    }
    list.push(item);
}
