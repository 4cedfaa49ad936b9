//! Embeds every experiment in `examples/` and every table in `examples/data/`, so that adding a file is enough.
//! The link `bundled` leads there, and makes the folder a part of the package.

use std::path::{Path, PathBuf};
use std::{env, fs};

type Built = Result<(), Box<dyn std::error::Error>>;

fn main() -> Built {
    let folder = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("bundled");
    println!("cargo::rerun-if-changed={}", folder.display());
    embed(&folder, "toml")?;
    embed(&folder.join("data"), "csv")
}

/// Writes the list `EXTENSION.rs` of the files with that extension.
fn embed(folder: &Path, extension: &str) -> Built {
    let mut paths: Vec<PathBuf> =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>()?;
    paths.retain(|path| path.extension().is_some_and(|end| end == extension));
    paths.sort();
    let entry = |path: &PathBuf| {
        format!("Example {{ name: {:?}, text: include_str!({path:?}) }},", path.file_stem().unwrap_or_default())
    };
    let entries: String = paths.iter().map(entry).collect();
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join(format!("{extension}.rs")), format!("&[{entries}]"))?)
}
