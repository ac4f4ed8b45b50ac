//! When the rate between two nodes steps: more roots of the same quadratic, one pair for each distance.

use std::ops::Range;

use muletrain_core::units::Distance;
use muletrain_core::{Rate, Time};

use super::passing::{Piece, shared_pieces, within};

/// Lists the rate as `stretch` starts, and each change to it before its end. Beyond the last step that step holds,
/// which only rounding can bring about. `leaving` is empty room to work in.
pub(super) fn list_rates(
    [one, other]: [&[Piece]; 2],
    steps: &[(Distance, Rate)],
    stretch: &Range<Time>,
    rates: &mut Vec<(Time, Rate)>,
    leaving: &mut Vec<(Time, Rate)>,
) {
    let Some(((_, outermost), inner)) = steps.split_last() else { return };
    let mut change = |time: Time, rate| {
        if time < stretch.end.max(stretch.start + muletrain_core::Span(1)) {
            let time = time.max(stretch.start);
            rates.pop_if(|last| last.0 == time);
            rates.extend(rates.last().is_none_or(|last| last.1 != rate).then_some((time, rate)));
        }
    };
    for (p, q) in shared_pieces(one, other) {
        let (mut from, mut to, mut rate) = (p.start.max(q.start), p.end.min(q.end), *outermost);
        if from >= to || to <= stretch.start || from > stretch.end {
            continue;
        }
        change(from, rate);
        let end = to;
        for (distance, nearer) in inner.iter().rev() {
            let Some((first, last)) = within(p, q, distance.metres()) else { break };
            (from, to) = (first.max(from), last.min(to));
            if from >= to {
                break;
            }
            change(from, *nearer);
            leaving.extend((to < end).then_some((to, rate)));
            rate = *nearer;
        }
        leaving.drain(..).rev().for_each(|(time, rate)| change(time, rate));
    }
}
