//! Fingerprints the code that a run's results depend on, so that two builds of one version never share results.

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::{fs, io};

fn add(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_dir() {
        let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        entries.sort();
        return entries.iter().try_for_each(|entry| add(entry, hasher));
    }
    hasher.write(&fs::read(path)?);
    Ok(())
}

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    let crates = ["core", "formats", "mobility", "scenario", "sim"].map(|name| format!("../{name}/src"));
    println!("cargo::rerun-if-changed=build.rs");
    // A published crate has none of these beside it, and there the version says it all.
    for source in crates.iter().map(Path::new).chain([Path::new("../../Cargo.lock")]).filter(|path| path.exists()) {
        println!("cargo::rerun-if-changed={}", source.display());
        add(source, &mut hasher)?;
    }
    println!("cargo::rustc-env=SOURCE_FINGERPRINT={:016x}", hasher.finish());
    Ok(())
}
