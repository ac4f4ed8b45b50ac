//! The files of a feed, in a zip or a folder.

use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use zip::ZipArchive;

use crate::input::limit_unpacked;
use crate::{Error, Result, Text};

/// The file by which a feed is known, and its folder within a zip is found.
const KEY_FILE: &str = "stop_times";

pub(super) enum Archive {
    Folder { path: PathBuf, files: Vec<PathBuf> },
    Zip { path: PathBuf, zip: ZipArchive<BufReader<File>>, folder: String, size: u64 },
}

/// Whether a file's name is that of a table, in any letter case, as `.txt` or `.csv`, gzipped or not.
fn is_table(file_name: &str, table: &str) -> bool {
    let name = file_name.to_lowercase();
    matches!(name.strip_prefix(table), Some(".txt" | ".csv" | ".txt.gz" | ".csv.gz"))
}

fn table_among<'a>(files: &'a [PathBuf], table: &str) -> Option<&'a PathBuf> {
    files.iter().find(|file| file.file_name().is_some_and(|name| is_table(&name.to_string_lossy(), table)))
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(|cause| Error::reading(folder, &cause))?;
    files.sort();
    Ok(files)
}

/// A member's folder, with its last slash, and its own name.
fn split_member(member: &str) -> (&str, &str) {
    member.split_at(member.rfind(['/', '\\']).map_or(0, |slash| slash + 1))
}

impl Archive {
    /// Whether a path is a zip, or a folder with stop times in it.
    pub fn is_at(path: &Path) -> bool {
        let mut magic = [0; 4];
        match path.is_dir() {
            true => files_in(path).is_ok_and(|files| table_among(&files, KEY_FILE).is_some()),
            false => {
                path.is_file()
                    && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
                    && magic == *b"PK\x03\x04"
            }
        }
    }

    pub fn open(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Ok(Self::Folder { path: path.to_owned(), files: files_in(path)? });
        }
        let file = File::open(path).map_err(|cause| Error::reading(path, &cause))?;
        let size = file.metadata().map_err(|cause| Error::reading(path, &cause))?.len();
        let zip = ZipArchive::new(BufReader::new(file)).map_err(|cause| {
            let remedy = "give a GTFS feed as a zip or a folder; if it is damaged or cut short, get it again";
            Error::new(format!("cannot be read as a zip: {cause}"), remedy).in_file(path)
        })?;
        let members: Vec<String> = zip.file_names().flatten().map(String::from).collect();
        let mut folders =
            members.iter().map(|member| split_member(member)).filter(|(_, name)| is_table(name, KEY_FILE));
        let folder = folders.next().map_or("", |(folder, _)| folder).to_owned();
        if folders.next().is_some() {
            return Err(Error::new("holds more than one feed", "unpack it, and give the folder of one").in_file(path));
        }
        Ok(Self::Zip { path: path.to_owned(), zip, folder, size })
    }

    pub fn path(&self) -> &Path {
        let (Self::Folder { path, .. } | Self::Zip { path, .. }) = self;
        path
    }

    /// The files on disk that hold these tables.
    pub fn files(&self, tables: &[&str]) -> Vec<PathBuf> {
        match self {
            Self::Folder { files, .. } => {
                tables.iter().filter_map(|table| table_among(files, table)).cloned().collect()
            }
            Self::Zip { path, .. } => vec![path.clone()],
        }
    }

    /// A table, unless the feed lacks it or its file is blank.
    pub fn optional(&mut self, table: &str) -> Result<Option<Text<'_>>> {
        let text = match self {
            Self::Folder { files, .. } => table_among(files, table).map(Text::open),
            Self::Zip { path, zip, folder, size } => {
                let is_wanted = |(within, name): (&str, &str)| within == folder && is_table(name, table);
                let member =
                    zip.file_names().flatten().find(|member| is_wanted(split_member(member))).map(String::from);
                member.map(|member| {
                    let file = path.join(member.trim_start_matches('/'));
                    let bytes = zip.by_name(&member).map_err(|cause| {
                        Error::new(format!("cannot be unpacked: {cause}"), "unpack the feed, and give its folder")
                            .in_file(&file)
                    })?;
                    // The sizes that a zip states cannot be trusted.
                    let packed = bytes.compressed_size().min(*size);
                    Text::new(file, limit_unpacked(bytes, packed))
                })
            }
        };
        Ok(text.transpose()?.filter(|text| text.head().any(|line| !line.trim().is_empty())))
    }

    pub fn required(&mut self, table: &str) -> Result<Text<'_>> {
        let remedy = "a GTFS feed needs stops.txt, routes.txt, trips.txt and stop_times.txt";
        let lacking = Error::new(format!("has no {table}.txt, or an empty one"), remedy).in_file(self.path());
        self.optional(table)?.ok_or(lacking)
    }
}
