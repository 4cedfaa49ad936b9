//! Files as they are downloaded give the samples of a clean CSV of the same numbers.

use crate::tables::{read, says};
use crate::test_dir::{TestDir, npy, npz, numbers};
use flate2::Compression;
use flate2::write::GzEncoder;
use std::io::Write;

const CLEAN: &str = "1.5,0,3,0.25\n0,0,4,1.5\n0.5,7,0,-3\n";

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn idx(shape: &[u32], values: impl IntoIterator<Item = u8>) -> Vec<u8> {
    [0, 0, 8, shape.len() as u8]
        .into_iter()
        .chain(shape.iter().flat_map(|length| length.to_be_bytes()))
        .chain(values)
        .collect()
}

#[test]
fn aligned_and_sparse_text_are_read() {
    for text in [
        "  1.5   0  3  0.25\n    0   0  4  1.5\n  0.5   7  0 -3\n",
        "1.5\t\t0\t3\t0.25\n0\t0\t4\t\t1.5\n0.5\t7\t0\t-3\n",
        "1.5  0 \t3\t0.25\n0    0 \t4\t1.5\n0.5  7 \t0\t-3\n",
        "0.25 1:1.5 3:3\n1.5 3:4 # a comment\n\n-3 2:7 1:0.5 \r\n",
        "0.25 qid:1 0:1.5 2:3\n1.5 2:4\n-3 0:0.5 1:7\n",
    ] {
        assert_eq!(read("table", text, ""), read("clean.csv", CLEAN, ""), "{text}");
        assert_eq!(read("table.gz", gzip(text.as_bytes()), ""), read("clean.csv", CLEAN, ""), "{text}");
    }
    says(read("table", "1 1:2 1:3\n0 2:1\n", ""), &["line 1", "twice"]);
    says(read("table", "1 99999999999999:2\n0 2:1\n", ""), &["use less data"]);
}

#[test]
fn a_file_that_inflates_without_end_is_refused() {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(&[b'\n'; 1 << 22]).unwrap();
    let bomb = [gzip(CLEAN.as_bytes()), encoder.finish().unwrap().repeat(200)].concat();
    says(read("table.gz", bomb, ""), &["inflates"]);
}

#[test]
fn words_become_columns_of_zeros_and_ones() {
    let clean = read("clean.csv", "p,q,r,size,y\n0,1,0,2,0.5\n1,0,0,3,1.5\n0,0,1,5,2.5\n0,1,0,1,4.5\n", "");
    assert_eq!(read("table.csv", "kind,size,y\nI,2,0.5\nF,3,1.5\nM,5,2.5\nI,1,4.5\n", ""), clean);
    assert_eq!(read("table.csv", "I,2,0.5\nF,3,1.5\nM,5,2.5\nI,1,4.5\n", ""), clean);
    assert_eq!(read("table.csv", "kind,size,y\n9,2,0.5\n2,3,1.5\n10,5,2.5\n9,1,4.5\n", "categories = ['kind']"), clean);
    assert_eq!(read("table.csv", "u;e\nv;p\nu;p\n", ""), read("clean.csv", "p,q,y\n1,0,-1\n0,1,1\n1,0,1\n", ""));
    says(read("table.csv", "size,y\n2,0.5\nbig,1.5\n5,2.5\n", ""), &["`big`", "row 2", "`size`"]);
    says(read("table.csv", "size,y\n2 kg,0.5\n2 kg,1.5\n5 kg,2.5\n", ""), &["`2 kg`", "units"]);
    says(read("table.csv", "name,y\nash,0.5\nelm,1.5\noak,2.5\n", ""), &["nearly every row", "`name`"]);
    for other in ["Rosé", "rosé.", "rose\u{301}"] {
        let text = format!("wine,y\nrosé,0.5\nrosé,1.5\n{other},2.5\n");
        says(read("table.csv", &text, ""), &["row 3", "beside `rosé`"]);
        assert!(read("table.csv", &text, "categories = ['wine']").is_ok());
    }
}

#[test]
fn missing_cells_are_refused_dropped_or_filled() {
    let text = "size,kind,y\n1,u,0.5\n?,v,1.5\n5,,2.5\n3,v,\n6,v,4.5\n";
    says(read("table.csv", text, ""), &["missing value", "data.missing"]);
    assert_eq!(
        read("table.csv", text, "missing = 'drop'"),
        read("clean.csv", "p,q,r,y\n1,1,0,0.5\n6,0,1,4.5\n", "").map(|mut clean| {
            clean.y = vec![-1.0, 1.0];
            clean
        })
    );
    let filled = "p,q,r,s,y\n1,1,0,0,0.5\n4,0,1,0,1.5\n5,0,0,1,2.5\n6,0,1,0,4.5\n";
    assert_eq!(read("table.csv", text, "missing = 'mean'"), read("clean.csv", filled, ""));
}

#[test]
fn images_are_read_from_idx_and_from_a_split_archive() {
    let (dir, pixels, labels) =
        (TestDir::new(), || (0..48).map(|i: u8| i.wrapping_mul(37) % 11), [0, 1, 2, 0, 1, 2, 2, 1]);
    dir.write("images.gz", gzip(&idx(&[8, 2, 3], pixels())));
    dir.write("labels", idx(&[8], labels));
    let (x, y) = (npy("(8, 2, 3)", &Vec::from_iter(pixels().map(f64::from))), npy("(8,)", &labels.map(f64::from)));
    dir.write("split.npz", npz(&[("x_train", x.clone()), ("y_train", y.clone()), ("x_test", x), ("y_test", y)]));
    let rest = "[network]\nwidth = 8\n[train]\nsteps = 20\nstep = 0.1\n";
    dir.write(
        "idx.toml",
        format!("[data]\nx = 'images.gz'\ny = 'labels'\ntest = {{ x = 'images.gz', y = 'labels' }}\n{rest}"),
    );
    dir.write("split.toml", format!("[data]\npath = 'split.npz'\n{rest}"));
    dir.refuses("sgd split.toml", &["3 whole numbers", "train.loss"]);
    let [first, second] = ["idx.toml --out run", "split.toml --set train.loss=cross-entropy"]
        .map(|line| dir.result(&format!("sgd {line}")));
    for curve in ["risk", "test_risk", "test_classification_error"] {
        assert_eq!(numbers(&first[curve]), numbers(&second[curve]));
    }
    assert_eq!(numbers(&dir.result("sgd run/experiment.toml")["risk"]), numbers(&first["risk"]));
    assert_eq!(dir.run("predict run images.gz", 0).stdout, dir.run("predict run split.npz", 0).stdout);
}

#[test]
fn new_rows_are_encoded_as_the_old_were() {
    let dir = TestDir::new();
    dir.write("table.csv", "kind,size,y\nu,1,0.5\nv,,1.5\nu,5,2.5\nv,3,1\n");
    dir.write("sparse", "0.5 1:1 3:2\n1.5 2:1\n2.5 1:3 2:2\n");
    for (name, more) in [("table.csv", "missing = 'mean'"), ("sparse", "")] {
        dir.write("any.toml", format!("[train]\nsteps = 5\nstep = 0.1\n[data]\npath = '{name}'\n{more}"));
        dir.run(&format!("sgd any.toml --out run-{name}"), 0);
    }
    let predicted = |run: &str, text: &str| {
        dir.write("new", text);
        dir.run(&format!("predict run-{run} new"), 0).stdout
    };
    assert_eq!(predicted("table.csv", "size,kind\nNA,v\n2,u\n"), predicted("table.csv", "kind,size\nv,3\nu,2\n"));
    assert_eq!(predicted("sparse", "0 1:4\n0 2:1\n"), predicted("sparse", "4,0,0\n0,1,0\n"));
    dir.write("new", "kind,size\nw,3\n");
    dir.refuses("predict run-table.csv new", &["`w`", "`kind`", "did not see"]);
}
