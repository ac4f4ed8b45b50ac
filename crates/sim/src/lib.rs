//! The event engine, traffic and metrics of Muletrain.
