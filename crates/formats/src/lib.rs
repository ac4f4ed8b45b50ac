//! Readers and writers of the file formats that Muletrain works with.
