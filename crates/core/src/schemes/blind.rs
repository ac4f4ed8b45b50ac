//! The estimator of the schemes that treat all peers alike.

/// The body of an [`Estimator`](crate::scheme::Estimator) that learns nothing and has one verdict.
macro_rules! blind_estimator {
    () => {
        type Knowledge = ();
        type Verdict = ();
        type Rank = $crate::scheme::Arrival;

        fn knowledge(&self, _: $crate::NodeId, _: $crate::Time) {}

        fn scope(&self) -> $crate::scheme::Scope {
            $crate::scheme::Scope::Peer
        }

        fn judge(
            &self,
            _: &$crate::scheme::Encounter<()>,
        ) -> impl FnMut(&$crate::StoredCopy) -> $crate::scheme::Outcome<((), Self::Rank)> {
            |_| Ok(((), $crate::scheme::Arrival))
        }
    };
}

pub(super) use blind_estimator;
