//! Array files, in and out.

use crate::test_dir::{TestDir, npy, npy_bytes, npz, numbers, two_neurons};
use ndarray::array;
use rhoflow::arrays::Arrays;

#[test]
fn every_real_type_and_order_gives_the_same_matrix() {
    let dir = TestDir::new();
    let (by_row, by_column) = ([1i8, -2, 3, 4, 5, 6], [1i8, 4, -2, 5, 3, 6]);
    type Encode = fn(i8) -> Vec<u8>;
    let encodings: [(&str, Encode); 7] = [
        ("<f8", |x| f64::from(x).to_le_bytes().into()),
        (">f8", |x| f64::from(x).to_be_bytes().into()),
        ("<f4", |x| f32::from(x).to_le_bytes().into()),
        ("<f2", |x| half::f16::from(x).to_le_bytes().into()),
        ("<i8", |x| i64::from(x).to_le_bytes().into()),
        (">i2", |x| i16::from(x).to_be_bytes().into()),
        ("|i1", |x| x.to_le_bytes().into()),
    ];
    for (kind, encode) in encodings {
        for (fortran, values) in [(false, by_row), (true, by_column)] {
            let bytes = npy_bytes(kind, fortran, "(2, 3)", values.into_iter().flat_map(encode));
            dir.write("u.npy", &bytes);
            dir.write("u.npz", npz(&[("u", bytes)]));
            for name in ["u.npy", "u.npz"] {
                let arrays = Arrays::read(&dir.path(name)).unwrap();
                assert_eq!(arrays.matrix().unwrap(), array![[1.0, -2.0, 3.0], [4.0, 5.0, 6.0]], "{kind} {fortran}");
            }
        }
    }
}

#[test]
fn safetensors_in_the_layout_of_pytorch_are_read() {
    let dir = TestDir::new();
    let header = r#"{"a":{"dtype":"F32","shape":[1,2],"data_offsets":[0,8]},"w":{"dtype":"I8","shape":[2,1],"data_offsets":[8,10]}}"#;
    let parts = [&(header.len() as u64).to_le_bytes()[..], header.as_bytes(), &[0, 0, 0, 0x3f, 0, 0, 0, 0xc0, 3, 0xff]];
    dir.write("net.safetensors", parts.concat());
    let network = Arrays::read(&dir.path("net.safetensors")).unwrap().network().unwrap();
    assert_eq!((network.a, network.b, network.w), (array![[0.5], [-2.0]], None, array![[3.0], [-1.0]]));
}

#[test]
fn trained_weights_start_another_run_where_the_first_ended() {
    let dir = TestDir::new();
    let first = dir.result("sgd small.toml --set init.b=0 --out first");
    let resume = |file: &str| dir.result(&format!("sgd small.toml --unset network.width --set init.from=first/{file}"));
    let second = resume("weights.npz");
    assert_eq!(second, resume("weights.safetensors"));
    let errors = numbers(&first["risk_error"])[5] + numbers(&second["risk_error"])[0];
    assert!((numbers(&first["risk"])[5] - numbers(&second["risk"])[0]).abs() <= 2.0 * errors + 1e-12);
    dir.refuses("sgd small.toml --set init.from=first/weights.npz", &["small.toml:7:1", "init.from", "--unset"]);
}

#[test]
fn unusable_weights_are_explained() {
    let dir = TestDir::new();
    let (a, w) = (("a", npy("(2,)", &[1.0; 2])), ("w", npy("(2, 3)", &[1.0; 6])));
    let with_w = |w: Vec<u8>| npz(&[a.clone(), ("w", w)]);
    let cases: [(Vec<u8>, &[&str]); 9] = [
        (npz(std::slice::from_ref(&w)), &["no array `a`"]),
        (npz(&[a.clone(), w, ("bias", npy("(2,)", &[0.0; 2]))]), &["`bias`", "`b` of shape (N,)"]),
        (with_w(npy("(3, 2)", &[1.0; 6])), &["(3, 2)", "transpose"]),
        (with_w(npy("(2, 3)", &[1.0, 1.0, 1.0, 1.0, f64::NAN, 1.0])), &["NaN at w[1, 1]"]),
        (with_w(npy("(4000000000, 4000000000)", &[1.0])), &["header claims shape (4000000000, 4000000000)"]),
        (with_w(npy("(2, 3)", &[1.0; 5])), &["damaged"]),
        (with_w(npy_bytes("<c16", false, "(1,)", [0; 16])), &["<c16"]),
        (two_neurons(4), &["(2, 4)", "`data.dim` is 3"]),
        (two_neurons(3)[..100].to_vec(), &["damaged"]),
    ];
    for (bytes, words) in cases {
        dir.write("net.npz", bytes);
        dir.refuses("sgd small.toml --set data.target.network=net.npz", words);
        dir.refuses("sgd small.toml --unset network.width --set init.from=net.npz", words);
    }
    dir.refuses("sgd small.toml --set init.from=absent.npz", &["absent.npz cannot be opened"]);
    dir.write("model.pt", "PK\x03\x04");
    dir.refuses("sgd small.toml --set init.from=model.pt", &["safetensors"]);
}

#[test]
fn unusable_directions_are_explained() {
    let dir = TestDir::new();
    let cases: [(Vec<u8>, &[&str]); 3] = [
        (npy("(3, 1)", &[1.0; 3]), &["(3, 1)", "transpose"]),
        (npy("(2, 3)", &[1.0; 6]), &["independent"]),
        (npy("(1, 1, 3)", &[1.0; 3]), &["(1, 1, 3)"]),
    ];
    for (bytes, words) in cases {
        dir.write("u.npy", bytes);
        dir.refuses("limit small.toml --set data.directions=u.npy", words);
    }
}
