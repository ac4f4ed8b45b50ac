//! Quantities as users type them.

use muletrain_core::units::Between;
use muletrain_core::{Bytes, Rate, Span, Time};

#[test]
fn bits_and_bytes_are_told_apart() {
    let rate = |text: &str| text.parse::<Rate>().unwrap();
    assert_eq!(rate("2Mbit/s"), rate("250kB/s"));
    assert_eq!(rate("2 Mbps").bits_per_second(), 2_000_000);
    assert_eq!("1KiB".parse(), Ok(Bytes(1024)));
    assert!("10Mb".parse::<Bytes>().unwrap_err().to_string().contains("bits or bytes"));
}

#[test]
fn what_could_mean_two_things_or_nothing_is_refused() {
    for (text, cause) in [("500", "no unit"), ("5m", "minutes or months"), ("-1s", "negative"), ("1e30s", "limit")] {
        assert!(text.parse::<Span>().unwrap_err().to_string().contains(cause), "{text}");
    }
    assert!("0kB/s".parse::<Rate>().unwrap_err().to_string().contains("zero"));
    assert!("35s..25s".parse::<Between<Span>>().unwrap_err().to_string().contains("backwards"));
}

#[test]
fn seconds_are_read_exactly() {
    assert_eq!(Time::parse_seconds("1291597340.000001"), Some(Time(1_291_597_340_000_001)));
    assert_eq!(Time::parse_seconds("-1.2007E+1"), Some(Time(-12_007_000)));
    assert_eq!(Time::parse_seconds("0.30000000000000004"), Some(Time(300_000)));
    for text in ["", ".", "nan", "1,5", "1e99"] {
        assert_eq!(Time::parse_seconds(text), None, "{text}");
    }
}

#[test]
fn quantities_display_as_they_are_typed() {
    for text in ["500min", "12h", "7d", "0.25s", "0s", "90s"] {
        assert_eq!(text.parse::<Span>().unwrap().to_string(), text);
    }
    for text in ["500kB..1MB", "1.5GB", "633729B", "0B"] {
        assert_eq!(text.parse::<Between<Bytes>>().unwrap().to_string(), text);
    }
    assert_eq!("300bit/s".parse::<Rate>().unwrap().to_string(), "300bit/s");
    assert_eq!(Time(-500_000).to_string(), "-0.5");
}

#[test]
fn transfer_times_round_up() {
    let rate: Rate = "3B/s".parse().unwrap();
    assert_eq!(rate.time_for(Bytes(1)), Span(333_334));
    assert_eq!("1GB/s".parse::<Rate>().unwrap().time_for(Bytes::LIMIT), Span::SECOND * 1_000_000);
}

#[test]
fn distances_speeds_and_shares_keep_their_values() {
    use muletrain_core::units::{Distance, Share, Speed};
    assert_eq!("2.5 km".parse::<Distance>().unwrap().metres(), 2500.0);
    assert_eq!("36km/h".parse::<Speed>(), "10m/s".parse());
    assert_eq!("12.5%".parse::<Share>().unwrap().fraction(), 0.125);
    assert_eq!("0.5m..1.5km".parse::<Between<Distance>>().unwrap().to_string(), "0.5m..1.5km");
    assert_eq!("13.9m/s..60km/h".parse::<Between<Speed>>().unwrap().to_string(), "13.9m/s..60km/h");
    assert!("101%".parse::<Share>().is_err() && "0.9".parse::<Share>().is_err());
}

#[test]
fn a_priority_has_several_names_but_no_number() {
    use muletrain_core::Priority;
    assert_eq!(["bulk", " Normal", "URGENT"].map(|name| name.parse().ok()), Priority::ALL.map(Some));
    assert_eq!(Priority::ALL.map(|priority| priority.to_string().parse().ok()), Priority::ALL.map(Some));
    assert!("1".parse::<Priority>().unwrap_err().to_string().contains("write `low`, `normal` or `high`"));
}

#[test]
fn ranks_sort_as_numbers_with_what_is_no_number_last() {
    use muletrain_core::scheme::Rank;
    assert!([f64::NEG_INFINITY, -1.5, 0.0, 1e-300, f64::INFINITY].map(Rank::key).is_sorted_by(|x, y| x < y));
    assert_eq!([-0.0, f64::NAN, -f64::NAN].map(Rank::key), [0.0, f64::INFINITY, f64::INFINITY].map(Rank::key));
}
