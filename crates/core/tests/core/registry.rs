//! Schemes and parameters by name.

use muletrain_core::scheme::{Acks, SettingError};
use muletrain_core::{Protocol, Registry};

fn configure(scheme: &str, settings: &[(&str, &str)]) -> Result<Protocol, SettingError> {
    let settings = settings.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
    Registry::default().configure(scheme, &settings)
}

#[test]
fn a_setting_for_one_scheme_wins_over_one_for_all() {
    let acks = |scheme| configure(scheme, &[("acks", "gossip"), ("ubs.acks", "none")]).unwrap().options.acks;
    assert_eq!((acks("ubs"), acks("far")), (Acks::None, Acks::Gossip));
    assert_eq!(configure("far", &[]).unwrap().options.acks, Acks::Lists);
}

#[test]
fn mistakes_get_the_nearest_name_or_the_range() {
    for (scheme, key, value, remedy) in [
        ("epidemc", "acks", "none", "did you mean `epidemic`"),
        ("ubs", "ubs.windw", "5", "did you mean `ubs.window`"),
        ("ubs", "usb.window", "5", "did you mean `ubs`"),
        ("ubs", "acks", "gosip", "did you mean `gossip`"),
        ("ubs", "window", "0", "a whole number from 1 to"),
        ("ubs", "phi", "NaN", "a number from 0 to 1"),
        ("ubs", "wave.immunity", "30", "has no unit"),
    ] {
        let error = configure(scheme, &[(key, value)]).unwrap_err().to_string();
        assert!(error.contains(remedy), "{error}");
    }
}

#[test]
fn a_name_cannot_be_taken_twice() {
    let mut registry = Registry::default();
    let again = registry.find("UBS").unwrap().clone();
    assert!(registry.add(again).is_err());
}
