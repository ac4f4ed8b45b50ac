//! Opening a file, plain or gzipped.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::{Error, Result};

/// Packed data may unpack to this many times its size, plus [`UNPACKED_ALLOWANCE`]. Real text reaches about 30.
pub const UNPACKED_RATIO: u64 = 200;
/// What any packed file may unpack to, in bytes.
pub const UNPACKED_ALLOWANCE: u64 = 64_000_000;
/// The size that packed data from a pipe is taken to have.
const PIPE_SIZE: u64 = 100_000_000;

/// The bytes of a file, unpacked if its content is gzip.
pub fn open(path: impl AsRef<Path>) -> Result<Box<dyn BufRead + Send>> {
    let path = path.as_ref();
    let failed = |cause| Error::reading(path, &cause);
    let file = File::open(path).map_err(failed)?;
    let size = file.metadata().ok().filter(|about| about.is_file()).map_or(PIPE_SIZE, |about| about.len());
    let mut bytes = BufReader::with_capacity(1 << 16, file);
    if bytes.fill_buf().map_err(failed)?.starts_with(&[0x1f, 0x8b]) {
        return Ok(Box::new(BufReader::with_capacity(1 << 16, limit_unpacked(MultiGzDecoder::new(bytes), size))));
    }
    Ok(Box::new(bytes))
}

/// Guards against bombs: reading fails once `unpacked` has given more than `packed_size` bytes may unpack to.
pub fn limit_unpacked<R: Read>(unpacked: R, packed_size: u64) -> impl Read {
    Limited { unpacked, left: packed_size.saturating_mul(UNPACKED_RATIO).saturating_add(UNPACKED_ALLOWANCE) }
}

struct Limited<R> {
    unpacked: R,
    left: u64,
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.unpacked.read(buffer)?;
        self.left = self.left.checked_sub(count as u64).ok_or_else(|| {
            let problem = format!("it unpacks to more than the limit of {UNPACKED_RATIO} times its size");
            io::Error::new(io::ErrorKind::FileTooLarge, problem)
        })?;
        Ok(count)
    }
}
