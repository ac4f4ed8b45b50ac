//! A set of handles.

/// A set of small numbers that grows as needed. Beyond its end everything reads as absent, so sets of different
/// lengths combine word by word, and one that is never used costs nothing.
#[derive(Clone, Debug, Default)]
pub struct BitSet {
    words: Vec<u64>,
}

impl BitSet {
    /// The set with nothing in it.
    pub const fn new() -> Self {
        Self { words: Vec::new() }
    }

    /// Whether `member` is in the set.
    #[inline]
    pub fn contains(&self, member: u32) -> bool {
        is_in(member, |index| self.word(index))
    }

    /// Adds `member`, and tells whether it is new.
    #[inline]
    pub fn insert(&mut self, member: u32) -> bool {
        let (index, bit) = (member as usize / 64, 1 << (member % 64));
        if index >= self.words.len() {
            self.grow(index);
        }
        let was = self.words[index];
        self.words[index] = was | bit;
        was & bit == 0
    }

    #[cold]
    fn grow(&mut self, index: usize) {
        self.words.resize((index + 1).next_multiple_of(4), 0);
    }

    /// Takes `member` out, and tells whether it was there.
    #[inline]
    pub fn remove(&mut self, member: u32) -> bool {
        let bit = 1 << (member % 64);
        self.words.get_mut(member as usize / 64).is_some_and(|word| std::mem::replace(word, *word & !bit) & bit != 0)
    }

    /// Empties the set, keeping its memory.
    #[inline]
    pub fn clear(&mut self) {
        self.words.clear();
    }

    /// Members `64 × index` to `64 × index + 63`, lowest bit first.
    #[inline]
    pub fn word(&self, index: usize) -> u64 {
        self.words.get(index).copied().unwrap_or(0)
    }

    /// The words that may be other than zero.
    #[inline]
    pub(crate) fn as_words(&self) -> &[u64] {
        &self.words
    }

    /// How many words may be other than zero.
    #[inline]
    pub fn words(&self) -> usize {
        self.words.len()
    }

    /// Whether the two have no member in common.
    #[inline]
    pub fn is_disjoint(&self, other: &Self) -> bool {
        self.words.iter().zip(&other.words).fold(0, |common, (own, their)| common | own & their) == 0
    }

    /// The members, lowest first.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.words.iter().enumerate().flat_map(|(index, word)| members(index, *word))
    }

    /// Calls `visit`, lowest first, with the members that are also set in `mask(word index)`.
    #[inline]
    pub fn for_each_within(&self, mask: impl Fn(usize) -> u64, mut visit: impl FnMut(u32)) {
        for (index, word) in self.words.iter().enumerate() {
            members(index, word & mask(index)).for_each(&mut visit);
        }
    }
}

/// Whether `member` is in a set that is given word by word.
#[inline]
pub(crate) fn is_in(member: u32, word: impl Fn(usize) -> u64) -> bool {
    word(member as usize / 64) >> (member % 64) & 1 != 0
}

/// The members that one word of a set stands for, lowest first.
#[inline(always)]
pub fn members(index: usize, mut word: u64) -> impl Iterator<Item = u32> + Clone {
    std::iter::from_fn(move || {
        (word != 0).then(|| {
            let bit = word.trailing_zeros();
            word &= word - 1;
            index as u32 * 64 + bit
        })
    })
}
