//! Zip files whose bytes depend only on names, contents and which files are executable.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use super::files::File;

pub fn write(files: &[File], to: &Path) -> io::Result<()> {
    let mut archive = ZipWriter::new(BufWriter::new(fs_err::File::create(to)?));
    for file in files {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .last_modified_time(DateTime::default())
            .unix_permissions(if file.is_executable { 0o755 } else { 0o644 });
        archive.start_file(&file.name, options)?;
        io::copy(&mut fs_err::File::open(&file.path)?, &mut archive)?;
    }
    archive.finish()?.flush()
}
