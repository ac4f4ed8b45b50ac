//! Small runs with exact answers.

use serde_json::Value;

use crate::harness::{World, protocol};

#[test]
fn the_exchange_cases_come_out_exactly() {
    let file: Value = serde_json::from_str(include_str!("exchange.json")).unwrap();
    let cases = file["cases"].as_array().unwrap();
    assert_eq!(cases.len(), 17);
    for case in cases {
        let text = |key: &str| case[key].as_str().unwrap();
        let rows = |key: &str| serde_json::from_value::<Vec<[f64; 4]>>(case[key].clone()).unwrap();
        let mut world = World::new(6, protocol(text("scheme"), ""));
        world.lifetime = text("ttl").parse().unwrap();
        for node in &mut world.network.nodes {
            (node.buffer, node.radios[0].rate) = (text("buffer").parse().unwrap(), text("rate").parse().unwrap());
        }
        for [start, end, a, b] in rows("contacts") {
            world.contact(start, end, a as u32, b as u32);
        }
        for [time, source, destination, size] in rows("messages") {
            world.message(time, source as u32, destination as u32, size as u64);
        }
        let metrics = serde_json::to_value(world.run().metrics).unwrap();
        for (key, expected) in case["expect"].as_object().unwrap() {
            assert_eq!(metrics.get(key).unwrap().as_f64(), expected.as_f64(), "{}: {key}", text("name"));
        }
    }
}
