//! Streets, timetables, movement and contact finding for Muletrain.
