//! The numbers of a replay, packed small. `viewer/run.js` reads them back in the same order.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use muletrain_mobility::Point;

/// Whole numbers, each in as many bytes of seven bits as it needs.
#[derive(Default)]
pub(super) struct Tape {
    bytes: Vec<u8>,
    /// The last point, in decimetres.
    pen: [i64; 2],
}

impl Tape {
    pub fn number(&mut self, mut number: u64) -> &mut Self {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
        self
    }

    pub fn count(&mut self, count: usize) -> &mut Self {
        self.number(count as u64)
    }

    /// A point, as the step from the last one, with each sign in the lowest bit.
    pub fn point(&mut self, point: Point) -> &mut Self {
        for (axis, metres) in [point.x, point.y].into_iter().enumerate() {
            let place = (metres * 10.0).round() as i64;
            let step = place - std::mem::replace(&mut self.pen[axis], place);
            self.number(step.unsigned_abs() * 2 + u64::from(step < 0));
        }
        self
    }

    /// Gzip of a line of JSON, and then the numbers.
    pub fn pack(&self, head: &serde_json::Value) -> Vec<u8> {
        let mut packer = GzEncoder::new(Vec::new(), Compression::new(3));
        let written = writeln!(packer, "{head}").and_then(|()| packer.write_all(&self.bytes));
        written.and_then(|()| packer.finish()).expect("memory takes any bytes")
    }
}
