//! A temporary folder to run the binary in.

use serde_json::Value;
use std::io::{Cursor, Write};
use std::path::PathBuf;
use std::process::Command;
use std::{fs, iter};
use zip::write::SimpleFileOptions;

/// Runs in milliseconds. Every test directory has it as `small.toml`.
pub const SMALL: &str = r#"[data]
dim = 3
target = "z1"

[network]
activation = "tanh"
width = 8

[train]
time = 0.5
step = 0.01

[output]
points = 6
"#;

pub struct TestDir(tempfile::TempDir);

pub struct Output {
    /// The exit status, or minus the signal that the process died of.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl TestDir {
    pub fn new() -> Self {
        let dir = Self(tempfile::tempdir().unwrap());
        dir.write("small.toml", SMALL);
        dir
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The binary with the words of `line`, split as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rhoflow"));
        command.args(shlex::split(line).unwrap()).current_dir(&self.0).env("TMPDIR", self.0.path());
        command.env_remove("CLICOLOR_FORCE");
        command
    }

    #[track_caller]
    pub fn run(&self, line: &str, code: i32) -> Output {
        let output = Output::from(self.command(line).output().unwrap());
        assert_eq!(output.code, code, "rhoflow {line}\n{}{}", output.stdout, output.stderr);
        output
    }

    /// The result of a run that succeeds, without its timings.
    #[track_caller]
    pub fn result(&self, line: &str) -> Value {
        untimed(&self.run(&format!("{line} --json"), 0).stdout)
    }

    /// The line is bad input, and its message holds each of `words`.
    #[track_caller]
    pub fn refuses(&self, line: &str, words: &[&str]) {
        let Output { stdout, stderr, .. } = self.run(line, 2);
        assert_eq!(stdout, "");
        for word in words {
            assert!(stderr.contains(word), "rhoflow {line}\nshould say {word:?}, but says\n{stderr}");
        }
    }
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        #[cfg(unix)]
        if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&output.status) {
            return Self { code: -signal, stdout, stderr };
        }
        Self { code: output.status.code().unwrap(), stdout, stderr }
    }
}

pub fn untimed(json: &str) -> Value {
    fn strip(value: &mut Value) {
        if let Some(object) = value.as_object_mut() {
            object.remove("seconds");
            object.values_mut().for_each(strip);
        }
        value.as_array_mut().into_iter().flatten().for_each(strip);
    }
    let mut value = serde_json::from_str(json).unwrap();
    strip(&mut value);
    value
}

pub fn numbers(curve: &Value) -> Vec<f64> {
    serde_json::from_value(curve.clone()).unwrap()
}

/// A `.npy` file, laid out by hand from NumPy's description of the format.
pub fn npy_bytes(kind: &str, fortran: bool, shape: &str, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header = format!("{:117}\n", format!("{{'descr': '{kind}', 'fortran_order': {order}, 'shape': {shape}, }}"));
    b"\x93NUMPY\x01\x00\x76\x00".iter().copied().chain(header.bytes()).chain(data).collect()
}

pub fn npy(shape: &str, values: &[f64]) -> Vec<u8> {
    npy_bytes("<f8", false, shape, values.iter().flat_map(|value| value.to_le_bytes()))
}

/// A compressed `.npz` file.
pub fn npz(entries: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Deflated);
        archive.start_file(format!("{name}.npy"), options).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Two neurons without bias, in dimension `dim`.
pub fn two_neurons(dim: usize) -> Vec<u8> {
    let row = |first: [f64; 2]| first.into_iter().chain(iter::repeat(0.0)).take(dim);
    let w: Vec<f64> = row([1.0, 0.0]).chain(row([0.5, -0.5])).collect();
    npz(&[("a", npy("(2,)", &[1.0, -0.5])), ("w", npy(&format!("(2, {dim})"), &w))])
}
