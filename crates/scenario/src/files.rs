//! Reading what users saved, and writing without losing anything.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use crate::{Error, Result, Size};

/// The largest scenario, profile or measurement file.
pub const MAX_FILE: Size = Size(16 << 20);

/// Reads a text file of at most `limit`, without its byte-order mark and with `\n` line ends.
pub fn read_text(path: &Path, limit: Size) -> Result<String> {
    read_stream(&path.display().to_string(), File::open(path), limit)
}

/// The same from any stream, which errors call `name`.
pub fn read_stream(name: &str, stream: io::Result<impl Read>, limit: Size) -> Result<String> {
    let mut bytes = Vec::new();
    stream
        .and_then(|stream| stream.take(limit.0 + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::new(format!("cannot read {name}: {cause}")))?;
    if bytes.len() as u64 > limit.0 {
        return Err(Error::new(format!("{name} is larger than the limit of {limit}")));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Replaces the file, or leaves it as it was. Missing folders are created.
pub fn write_atomically(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace(path, contents.as_ref())
        .map_err(|cause| Error::new(format!("cannot write {}: {cause}", path.display())))
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    // A pipe or a device, such as /dev/stdout, must not be renamed over.
    if path.exists() && !path.is_file() {
        return fs::write(path, contents);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    draft(&path, contents)?.persist(&path)?;
    Ok(())
}

/// Writes a whole file, but never over another.
pub fn write_new(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let written = std::path::absolute(path)
        .and_then(|path| Ok(draft(&path, contents.as_ref())?.persist_noclobber(&path)?));
    written.map(drop).map_err(|cause| match path.symlink_metadata() {
        Ok(_) => Error::new(format!("{} already exists", path.display()))
            .help("move it away, or give another name"),
        Err(_) => Error::new(format!("cannot write {}: {cause}", path.display())),
    })
}

/// A temporary file beside `path`.
fn draft(path: &Path, contents: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    // Opened by hand, since a temporary file's own permissions shut out other users.
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    file.write_all(contents)?;
    Ok(file)
}
