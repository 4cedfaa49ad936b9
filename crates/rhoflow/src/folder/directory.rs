//! A folder that is held open, so that what is written reaches it under any later name, and never another folder
//! that has taken its old one.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

pub struct Directory {
    /// As it was opened.
    path: PathBuf,
    #[cfg(unix)]
    handle: File,
}

impl Directory {
    pub fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open_file(name)?.read_to_end(&mut bytes).map(|_| bytes)
    }

    pub fn names(&self) -> io::Result<Vec<String>> {
        names(&self.path())
    }
}

pub fn names(folder: &Path) -> io::Result<Vec<String>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}

#[cfg(unix)]
mod unix {
    use super::*;
    use rustix::fs::{AtFlags, Mode, OFlags, mkdirat, openat, renameat, statat, unlinkat};
    use std::os::unix::fs::MetadataExt;

    impl Directory {
        pub fn open(path: &Path) -> io::Result<Self> {
            Ok(Self { path: path.to_owned(), handle: File::open(path.join("."))? })
        }

        /// Where it is now, as far as the system tells.
        pub fn path(&self) -> PathBuf {
            let identity = |metadata: fs::Metadata| (metadata.dev(), metadata.ino());
            let is_it =
                |path: &Path| fs::metadata(path).map(identity).ok() == self.handle.metadata().map(identity).ok();
            let moved = if is_it(&self.path) { None } else { self.whereabouts().filter(|path| is_it(path)) };
            moved.unwrap_or_else(|| self.path.clone())
        }

        #[cfg(target_vendor = "apple")]
        fn whereabouts(&self) -> Option<PathBuf> {
            Some(rustix::fs::getpath(&self.handle).ok()?.into_string().ok()?.into())
        }

        #[cfg(not(target_vendor = "apple"))]
        fn whereabouts(&self) -> Option<PathBuf> {
            fs::read_link(format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&self.handle))).ok()
        }

        pub fn holds(&self, name: &str) -> bool {
            statat(&self.handle, name, AtFlags::empty()).is_ok()
        }

        pub(super) fn open_file(&self, name: &str) -> io::Result<File> {
            self.open_with(name, OFlags::RDONLY)
        }

        pub fn create(&self, name: &str) -> io::Result<File> {
            self.open_with(name, OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC)
        }

        fn open_with(&self, name: &str, flags: OFlags) -> io::Result<File> {
            Ok(openat(&self.handle, name, flags | OFlags::CLOEXEC, Mode::from_raw_mode(0o666))?.into())
        }

        pub fn make(&self, name: &str) -> io::Result<()> {
            Ok(mkdirat(&self.handle, name, Mode::from_raw_mode(0o777))?)
        }

        pub fn rename(&self, old: &str, new: &str) -> io::Result<()> {
            Ok(renameat(&self.handle, old, &self.handle, new)?)
        }

        pub fn remove(&self, name: &str) -> io::Result<()> {
            Ok(unlinkat(&self.handle, name, AtFlags::empty())?)
        }
    }
}

/// Windows does not rename a folder while a file in it is open, as `job.json` is.
#[cfg(not(unix))]
impl Directory {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { path: std::path::absolute(path)? })
    }

    pub fn path(&self) -> PathBuf {
        self.path.clone()
    }

    pub fn holds(&self, name: &str) -> bool {
        self.path.join(name).exists()
    }

    fn open_file(&self, name: &str) -> io::Result<File> {
        File::open(self.path.join(name))
    }

    pub fn create(&self, name: &str) -> io::Result<File> {
        File::create(self.path.join(name))
    }

    pub fn make(&self, name: &str) -> io::Result<()> {
        fs::create_dir(self.path.join(name))
    }

    pub fn rename(&self, old: &str, new: &str) -> io::Result<()> {
        fs::rename(self.path.join(old), self.path.join(new))
    }

    pub fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.path.join(name))
    }
}
