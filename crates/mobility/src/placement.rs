//! Choosing places by rule.

use muletrain_core::random::Stream;
use rand::Rng;

use crate::Point;

/// Picks up to `count` different places among `candidates`, at random and far apart.
///
/// Each is drawn evenly from the candidates that are at least 70% as far as the farthest one from the places chosen
/// so far and from those to `avoid`. So places spread out, without all going to the edge. Asking for more places
/// leaves the earlier ones where they were.
pub fn far_apart(candidates: &[Point], count: usize, avoid: &[Point], random: &mut Stream) -> Vec<Point> {
    let mut clearance = vec![f64::INFINITY; candidates.len()];
    let keep_clear_of = |clearance: &mut [f64], place: Point| {
        clearance.iter_mut().zip(candidates).for_each(|(metres, other)| *metres = metres.min(place.distance(*other)));
    };
    avoid.iter().for_each(|&place| keep_clear_of(&mut clearance, place));
    let mut chosen = Vec::new();
    while chosen.len() < count {
        let enough = 0.7 * clearance.iter().copied().fold(0.0, f64::max);
        if enough == 0.0 {
            break;
        }
        let mut clear = candidates.iter().zip(&clearance).filter(|(_, metres)| **metres >= enough);
        let pick = random.random_range(0..clear.clone().count());
        let Some((&place, _)) = clear.nth(pick) else { break };
        keep_clear_of(&mut clearance, place);
        chosen.push(place);
    }
    chosen
}
