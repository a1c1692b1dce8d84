//! Atomic output files.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use same_file::{Handle, is_same_file};
use tempfile::TempPath;

use crate::error::{bail, ensure};
use crate::{Error, Result};

const SYNC_INTERVAL: Duration = Duration::from_millis(20);

/// The target of every existing [`Output`].
static RESERVED_TARGETS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
/// Dropping an entry deletes its file. `None` after [`remove_temporary_files`].
static TEMPORARY_FILES: Mutex<Option<Vec<TempPath>>> = Mutex::new(Some(Vec::new()));

/// A validated output path, which is reserved until it is written or dropped. Create it before the
/// computation, so that an invalid path fails early. The data go to a temporary file that is then renamed.
#[derive(Debug)]
pub struct Output {
    path: PathBuf,
    /// `path` with symbolic links resolved, so that the rename preserves them.
    target: PathBuf,
}

impl Output {
    /// Checks that `path` is writable, and is neither one of `inputs` (`-` is standard input) nor another output.
    pub fn new(path: impl AsRef<Path>, inputs: &[&Path]) -> Result<Self> {
        let path = path.as_ref();
        let name = path.display();
        ensure!(!path.is_dir(), Input, "{name} is a directory, expected a file name");
        let target = resolve_links(path).map_err(|cause| to_write_error(path, cause))?;
        let is_reserved = lock(&RESERVED_TARGETS).iter().any(|other| is_same_target(other, &target));
        lock(&RESERVED_TARGETS).push(target.clone());
        let output = Self { path: path.into(), target };
        if output.is_stream() {
            return Ok(output);
        }
        let matches = |stream: io::Result<Handle>| {
            stream.is_ok_and(|stream| Handle::from_path(path).ok() == Some(stream))
        };
        let is_input = |&input: &&Path| {
            if input == "-" {
                matches(Handle::stdin())
            } else if input.is_dir() {
                is_part_file(input, &output.target)
            } else {
                is_same_target(input, path)
            }
        };
        let is_read_only = path.metadata().is_ok_and(|metadata| metadata.permissions().readonly());
        let hint = "choose another output path";
        ensure!(!(path.exists() && inputs.iter().any(is_input)), Option, "{name} is an input; {hint}");
        let is_output = is_reserved || matches(Handle::stdout());
        ensure!(!is_output, Option, "{name} is the same file as another output; {hint}");
        ensure!(!is_read_only, Input, "{name} is read-only; {hint}");
        let probe = with_temporary_file(output.get_directory(), |_, _| Ok(()));
        probe.map(|()| output).map_err(|cause| to_write_error(path, cause))
    }

    /// As [`Output::new`], for a path that must end in `.svg`.
    pub fn svg(path: impl AsRef<Path>, inputs: &[&Path]) -> Result<Self> {
        let output = Self::new(path, inputs)?;
        output.select_format(&[(".svg", ())]).map(|()| output)
    }

    pub fn write_bytes(self, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.write(|file| file.write_all(bytes.as_ref()))
    }

    /// Writes the file with `encode`. On failure, an existing file is unchanged and no new one remains.
    pub fn write(self, encode: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> Result<()> {
        let write_file = |file| {
            let mut file = BufWriter::new(file);
            encode(&mut file)?;
            file.into_inner().map_err(io::IntoInnerError::into_error)
        };
        let result = if self.is_stream() {
            File::create(&self.path).and_then(write_file).map(drop)
        } else {
            with_temporary_file(self.get_directory(), |file, temporary_path| {
                self.target
                    .metadata()
                    .map_or(Ok(()), |metadata| file.set_permissions(metadata.permissions()))?;
                let file = sync_while_writing(file, write_file)?;
                // Without the sync, a crash after the rename could leave an empty file in place of the old one.
                file.sync_all()?;
                close_file(file)?;
                fs::rename(temporary_path, &self.target)
            })
        };
        result.map_err(|cause| to_write_error(&self.path, cause))
    }

    /// Checks that the file system has `bytes` available.
    pub fn ensure_space(&self, bytes: f64) -> Result<()> {
        let available =
            fs4::available_space(self.get_directory()).map_or(f64::INFINITY, |bytes| bytes as f64);
        let name = self.path.display();
        let fits = bytes <= available || self.is_stream();
        let [required, available] = [bytes / 1e9, available / 1e9];
        ensure!(
            fits,
            TooLarge,
            "{name} needs about {required:.3} GB and its disk has {available:.3} GB free"
        );
        Ok(())
    }

    /// The entry of `formats` whose extension the path has.
    pub fn select_format<T: Copy>(&self, formats: &[(&str, T)]) -> Result<T> {
        let name = self.path.to_string_lossy();
        let Some(&(_, format)) = formats.iter().find(|format| name.to_lowercase().ends_with(format.0)) else {
            let extensions = Vec::from_iter(formats.iter().map(|format| format.0)).join(" or ");
            bail!(Option, "{name} has an unsupported extension, expected {extensions}");
        };
        Ok(format)
    }

    fn get_directory(&self) -> &Path {
        get_parent(&self.target)
    }

    /// A pipe or a device is written directly, because a rename would replace it.
    fn is_stream(&self) -> bool {
        self.path.exists() && !self.path.is_file()
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        let mut targets = lock(&RESERVED_TARGETS);
        targets.iter().position(|target| *target == self.target).map(|index| targets.swap_remove(index));
    }
}

/// Runs `write` while another thread flushes the data written so far, which leaves little for the final sync.
fn sync_while_writing(file: File, write: impl FnOnce(File) -> io::Result<File>) -> io::Result<File> {
    let duplicate = file.try_clone()?;
    let (sender, receiver) = mpsc::channel::<()>();
    let syncer = thread::Builder::new().spawn(move || -> io::Result<()> {
        while receiver.recv_timeout(SYNC_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            duplicate.sync_data()?;
        }
        Ok(())
    })?;
    let result = write(file);
    drop(sender);
    // The system reports a failed write-back only once, so the thread's error must not be lost.
    let sync_result = syncer.join().unwrap_or_else(|_| Err(io::Error::other("the sync thread panicked")));
    result.and_then(|file| sync_result.map(|()| file))
}

/// Unlike dropping the file, this reports the errors that network file systems defer until `close`.
fn close_file(file: File) -> io::Result<()> {
    #[cfg(unix)]
    #[expect(unsafe_code, reason = "the standard library discards the result of close")]
    // SAFETY: `into_raw_fd` transfers ownership of the descriptor, so it is closed exactly once.
    if unsafe { libc::close(std::os::fd::IntoRawFd::into_raw_fd(file)) } != 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

fn get_parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// As [`fs::canonicalize`], for a file or link target that need not exist.
fn resolve_links(path: &Path) -> io::Result<PathBuf> {
    match (path.canonicalize(), path.read_link()) {
        (Err(error), Ok(link)) if error.kind() == io::ErrorKind::NotFound => {
            resolve_links(&get_parent(path).join(link))
        }
        (Err(error), _) if error.kind() == io::ErrorKind::NotFound => Ok(path.into()),
        (result, _) => result,
    }
}

/// Whether `target` is a Parquet file of the data set in `directory`.
fn is_part_file(directory: &Path, target: &Path) -> bool {
    target.extension().is_some_and(|extension| extension == "parquet")
        && directory.canonicalize().is_ok_and(|directory| target.starts_with(directory))
}

/// Whether two paths are links to one file, or name one entry of a directory.
fn is_same_target(first: &Path, second: &Path) -> bool {
    let get_name = |path: &Path| match cfg!(any(windows, target_os = "macos")) {
        true => path.file_name().map(|name| name.to_ascii_lowercase()),
        false => path.file_name().map(Into::into),
    };
    (first.is_file() && second.is_file() && is_same_file(first, second).unwrap_or(false))
        || (get_name(first) == get_name(second)
            && is_same_file(get_parent(first), get_parent(second)).unwrap_or(false))
}

/// Unwraps an [`Error`] that passed through an encoder, or else describes the I/O failure.
fn to_write_error(path: &Path, cause: io::Error) -> Error {
    cause.downcast().unwrap_or_else(|cause: io::Error| {
        let description = format!("cannot be written ({cause}); check its directory and the free disk space");
        Error::File { path: path.into(), cause: io::Error::new(cause.kind(), description) }
    })
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Deletes all incomplete outputs and prevents new ones, for a process that is about to terminate.
pub fn remove_temporary_files() {
    // The wait is bounded, because a failed allocation calls this on a thread that may hold the lock.
    for _ in 0..1000 {
        match TEMPORARY_FILES.try_lock() {
            Ok(mut files) => return *files = None,
            Err(_) => thread::sleep(Duration::from_millis(1)),
        }
    }
}

/// Passes a new file in `directory` to `write`, and deletes it afterwards unless `write` renamed it.
fn with_temporary_file(
    directory: &Path,
    write: impl FnOnce(File, &Path) -> io::Result<()>,
) -> io::Result<()> {
    let (file, path) = {
        let mut files = lock(&TEMPORARY_FILES);
        let files = files.as_mut().ok_or_else(|| io::Error::other(Error::Cancelled))?;
        // `File::create_new` applies the umask, whereas tempfile's default mode is 0600.
        let created =
            tempfile::Builder::new().prefix(".graphband-").make_in(directory, |path| File::create_new(path));
        let (file, path) = created?.into_parts();
        (file, files.push_mut(path).to_path_buf())
    };
    let result = write(file, &path);
    lock(&TEMPORARY_FILES).iter_mut().for_each(|files| files.retain(|other| **other != *path));
    result
}
