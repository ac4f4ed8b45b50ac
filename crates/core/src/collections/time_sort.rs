//! Sorting things that are spread over time, with hardly a comparison.

use crate::Time;

/// A slice of time with more than this many is not left to insertion.
const CROWDED: u32 = 24;

/// Deals things into slices of time so short that few share one, and then puts those in order. It keeps its memory
/// from one sort to the next.
#[derive(Debug)]
pub struct TimeSort<T> {
    /// For each slice, where its next item goes.
    places: Vec<u32>,
    dealt: Vec<T>,
}

impl<T> Default for TimeSort<T> {
    fn default() -> Self {
        Self { places: Vec::new(), dealt: Vec::new() }
    }
}

impl<T: Copy> TimeSort<T> {
    /// Sorts by `time`, and within an instant by `rank`. Equals keep their order.
    #[inline]
    pub fn sort<R: Ord>(&mut self, items: &mut Vec<T>, time: impl Fn(&T) -> Time, rank: impl Fn(&T) -> R) {
        let key = |item: &T| (time(item), rank(item));
        if items.len() <= CROWDED as usize || u32::try_from(items.len()).is_err() {
            return items.sort_by_key(key);
        } else if items.is_sorted_by_key(&time) {
            return items.chunk_by_mut(|x, y| time(x) == time(y)).for_each(|instant| instant.sort_by_key(&rank));
        }
        let (earliest, latest) =
            items.iter().map(&time).fold((Time::NEVER, Time(i64::MIN)), |(min, max), at| (min.min(at), max.max(at)));
        let since = |at: Time| at.0.wrapping_sub(earliest.0) as u64;
        let shift = (since(latest) / items.len() as u64).max(1).ilog2();
        let slice_of = |item: &T| (since(time(item)) >> shift) as usize;

        self.places.clear();
        self.places.resize((since(latest) >> shift) as usize + 1, 0);
        let (places, mut crowded, mut before) = (&mut self.places[..], Vec::new(), 0);
        items.iter().for_each(|item| places[slice_of(item)] += 1);
        for place in places.iter_mut() {
            let count = std::mem::replace(place, before);
            if count > CROWDED {
                crowded.push(before as usize..(before + count) as usize);
            }
            before += count;
        }
        self.dealt.resize(items.len(), items[0]);
        let dealt = &mut self.dealt[..];
        for item in items.iter() {
            let place = &mut places[slice_of(item)];
            dealt[*place as usize] = *item;
            *place += 1;
        }

        crowded.into_iter().for_each(|slice| dealt[slice].sort_by_key(key));
        let follows = |x: &T, y: &T| time(x) >= time(y) && key(x) > key(y);
        for next in 1..dealt.len() {
            if follows(&dealt[next - 1], &dealt[next]) {
                let (item, mut at) = (dealt[next], next);
                while at > 0 && follows(&dealt[at - 1], &item) {
                    dealt[at] = dealt[at - 1];
                    at -= 1;
                }
                dealt[at] = item;
            }
        }
        std::mem::swap(items, &mut self.dealt);
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    #[test]
    fn it_sorts_as_a_stable_sort_does() {
        let (random, mut sorter) = (&mut crate::random::stream(1, "sort", 0), TimeSort::default());
        for case in 0..400 {
            let (count, spread) = (random.random_range(0..600), i64::MAX >> random.random_range(0..63));
            let mut items: Vec<(Time, u8, usize)> = (0..count)
                .map(|at| {
                    let time = random.random_range(-spread..=spread) >> (random.random_range(0..2) * (case % 50));
                    (Time(time), random.random_range(0..3), at)
                })
                .collect();
            if case % 7 == 0 {
                items.sort_by_key(|item| item.0);
            }
            let mut expected = items.clone();
            expected.sort_by_key(|item| (item.0, item.1));
            sorter.sort(&mut items, |item| item.0, |item| item.1);
            assert_eq!(items, expected, "case {case}");
        }
    }
}
