use muletrain_core::random::stream;
use muletrain_mobility::{LonLat, Point, Projection};
use rand::Rng;

/// The geodesic on WGS 84 by Vincenty's inverse formula, which shares nothing with the projection.
fn geodesic(p: LonLat, q: LonLat) -> f64 {
    let (a, f) = (6_378_137.0, 1.0 / 298.257_223_563);
    let b = a * (1.0 - f);
    let [(s1, c1), (s2, c2)] = [p, q].map(|place| ((1.0 - f) * place.lat.to_radians().tan()).atan().sin_cos());
    let apart = (q.lon - p.lon).to_radians();
    let (mut lambda, mut metres) = (apart, 0.0);
    for _ in 0..20 {
        let sin = (c2 * lambda.sin()).hypot(c1 * s2 - s1 * c2 * lambda.cos());
        let cos = s1 * s2 + c1 * c2 * lambda.cos();
        let (sigma, sin_alpha) = (sin.atan2(cos), c1 * c2 * lambda.sin() / sin);
        let cos2 = 1.0 - sin_alpha * sin_alpha;
        let mid = cos - 2.0 * s1 * s2 / cos2;
        let c = f / 16.0 * cos2 * (4.0 + f * (4.0 - 3.0 * cos2));
        lambda = apart + (1.0 - c) * f * sin_alpha * (sigma + c * sin * (mid + c * cos * (2.0 * mid * mid - 1.0)));
        let u2 = cos2 * (a * a - b * b) / (b * b);
        metres = b * (1.0 + u2 / 4.0) * (sigma - u2 / 4.0 * sin * mid);
    }
    metres
}

#[test]
fn the_oracle_gives_a_known_geodesic() {
    // A degree of latitude astride 45° is 111,132 m.
    let metres = geodesic(LonLat { lon: 7.0, lat: 44.5 }, LonLat { lon: 7.0, lat: 45.5 });
    assert!((metres - 111_132.0).abs() < 5.0, "{metres}");
}

#[test]
fn distances_agree_with_the_geodesic_and_points_come_back() {
    let mut random = stream(1, "test", 0);
    for (lon, lat) in [(11.12, 46.07), (-46.6, -23.5), (10.4, 63.4), (179.99, -16.8), (30.0, 0.3), (15.0, 89.0)] {
        let projection = Projection::centred_on(LonLat { lon, lat });
        for (reach, tolerance) in [(100e3, 1e-4), (Projection::REACH, 5e-3)] {
            for _ in 0..200 {
                let mut point =
                    |size: f64| Point::new(random.random_range(-size..size), random.random_range(-size..size));
                let p = point(0.7 * reach);
                let q = p + point(2000.0);
                let [from, to] = [p, q].map(|point| projection.unproject(point));
                assert!(projection.project(from).distance(p) < 1e-3);
                assert!((p.distance(q) / geodesic(from, to) - 1.0).abs() < tolerance, "{from} to {to}");
                assert!((from.distance(to) / geodesic(from, to) - 1.0).abs() < 1e-4);
            }
        }
    }
}

#[test]
fn places_astride_the_180th_meridian_are_near_their_centre() {
    let places = [LonLat { lon: 179.9, lat: -16.0 }, LonLat { lon: -179.9, lat: -16.0 }];
    let projection = Projection::around(places).unwrap();
    assert!(places.iter().all(|&place| projection.project(place).distance(Point::default()) < 11_000.0));
}
