//! Asking for memory before it is needed. That changes nothing but the speed, and does nothing except on x86.

/// The bytes in a line of the cache.
const LINE: usize = 64;

/// Starts to bring some values into the cache, without waiting for them.
#[inline]
pub fn prefetch<T>(values: &[T]) {
    let (mut at, stride) = (0, (LINE / size_of::<T>().max(1)).max(1));
    while let Some(value) = values.get(at) {
        prefetch_one(value);
        at += stride;
    }
    values.last().into_iter().for_each(prefetch_one);
}

/// The same for the start of one value.
#[inline]
pub fn prefetch_one<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    safe_arch::prefetch_t0(value);
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}
