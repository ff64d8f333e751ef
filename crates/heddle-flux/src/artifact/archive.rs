//! Gzipped tar archives, as charts and artifacts are packed.

use std::io::{self, Read};

use flate2::read::GzDecoder;
use heddle_source::RepoPath;

use super::File;

const MAX_UNPACKED_BYTES: u64 = 100 << 20;

/// The regular files of an archive.
pub fn unpack(archive: &File) -> io::Result<Vec<(RepoPath, File)>> {
    let packed = archive.read(MAX_UNPACKED_BYTES)?;
    let mut reader = tar::Archive::new(GzDecoder::new(&packed[..]));
    let (mut files, mut size) = (Vec::new(), 0u64);
    for entry in reader.entries()? {
        let mut entry = entry?;
        size = size.saturating_add(entry.size()).saturating_add(512);
        if size > MAX_UNPACKED_BYTES {
            return Err(io::Error::other(format!(
                "it unpacks to more than {} MiB",
                MAX_UNPACKED_BYTES >> 20
            )));
        }
        let path = RepoPath::new(&String::from_utf8_lossy(&entry.path_bytes()))
            .ok_or_else(|| io::Error::other("one of its paths leads outside it"))?;
        if entry.header().entry_type().is_file() {
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes)?;
            let label = format!("{}!{path}", archive.label());
            files.push((
                path,
                File::Made { bytes: bytes.into(), label, from: vec![archive.clone()] },
            ));
        }
    }
    Ok(files)
}
