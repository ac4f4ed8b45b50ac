//! Numbers as Java prints them.

use std::fmt::{self, Display};

/// `%.Nf`. Java rounds the shortest decimal digits half up, where Rust rounds the binary value half to even.
#[derive(Clone, Copy)]
pub(crate) struct Fixed(pub f64, pub usize);

/// `Double.toString`.
#[derive(Clone, Copy)]
pub(crate) struct Shortest(pub f64);

impl Display for Fixed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self(number, places) = *self;
        if !number.is_finite() {
            return Shortest(number).fmt(f);
        }
        let sign = if number.is_sign_negative() { "-" } else { "" };
        if (1..=9).contains(&places) {
            let unit = 10_u64.pow(places as u32);
            let scaled = number.abs() * unit as f64;
            // Unless it is all but halfway, no way of rounding differs, and whole numbers print much faster.
            if scaled < 1e12 && (scaled.fract() - 0.5).abs() > 1e-3 {
                let rounded = scaled.round() as u64;
                return write!(f, "{sign}{}.{:0places$}", rounded / unit, rounded % unit);
            }
        }
        let shortest = number.abs().to_string();
        let (whole, fraction) = shortest.split_once('.').unwrap_or((&shortest, ""));
        let mut digits: Vec<u8> =
            whole.bytes().chain(fraction.bytes().chain([b'0'].into_iter().cycle()).take(places)).collect();
        if fraction.as_bytes().get(places).is_some_and(|next| *next >= b'5') {
            let nines = digits.iter().rposition(|digit| *digit != b'9').map_or(0, |at| at + 1);
            digits[nines..].fill(b'0');
            match nines {
                0 => digits.insert(0, b'1'),
                _ => digits[nines - 1] += 1,
            }
        }
        let (whole, fraction) = digits.split_at(digits.len() - places);
        write!(f, "{sign}{}{}{}", whole.escape_ascii(), if places > 0 { "." } else { "" }, fraction.escape_ascii())
    }
}

impl Display for Shortest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let number = self.0;
        if number.is_infinite() {
            f.write_str(if number < 0.0 { "-Infinity" } else { "Infinity" })
        } else if number == 0.0 || number.is_nan() || (1e-3..1e7).contains(&number.abs()) {
            write!(f, "{number:?}")
        } else {
            let text = format!("{number:E}");
            f.write_str(&if text.contains('.') { text } else { text.replace('E', ".0E") })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_what_java_prints() {
        let fixed =
            [(0.03125, 4), (1.005, 2), (99.99995, 4), (2.5, 0), (-1.0, 4), (f64::NAN, 4), (12.34567, 4), (0.1, 12)];
        let expected = ["0.0313", "1.01", "100.0000", "3", "-1.0000", "NaN", "12.3457", "0.100000000000"];
        assert_eq!(fixed.map(|(number, places)| Fixed(number, places).to_string()), expected);
        let shortest = [0.0, 10.0, 0.001, 1e7, 12_345_678.9, 0.00025].map(|number| Shortest(number).to_string());
        assert_eq!(shortest, ["0.0", "10.0", "0.001", "1.0E7", "1.23456789E7", "2.5E-4"]);
    }
}
