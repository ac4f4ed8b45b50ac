//! Which handles are joined to which.

/// Handles in groups that can be joined: a union-find forest.
#[derive(Clone, Debug)]
pub struct Partition {
    parents: Vec<u32>,
}

impl Partition {
    /// The handles below `count`, each in a group of its own.
    pub fn new(count: usize) -> Self {
        Self { parents: (0..count as u32).collect() }
    }

    /// The lowest member of a handle's group, which names the group.
    #[inline]
    pub fn group_of(&mut self, mut member: u32) -> u32 {
        while self.parents[member as usize] != member {
            self.parents[member as usize] = self.parents[self.parents[member as usize] as usize];
            member = self.parents[member as usize];
        }
        member
    }

    /// Makes one group of those of two handles.
    #[inline]
    pub fn join(&mut self, members: [u32; 2]) {
        let [one, other] = members.map(|member| self.group_of(member));
        self.parents[one.max(other) as usize] = one.min(other);
    }
}
