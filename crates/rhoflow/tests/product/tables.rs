//! Tables as people save them give the samples of a clean one, or a message that names the cause.

use crate::test_dir::{TestDir, npy, npy_bytes, npz};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use rhoflow::{Command, Experiment, Job};
use rhoflow_core::Unwatched;
use rhoflow_core::model::{Data, Samples};
use std::io::Read;

const CLEAN: &str = "size,count,y\n1.5,3,0.25\n-2.25,4,1.5\n0.5,7,-3\n4,1,2\n";

fn job(name: &str, bytes: impl AsRef<[u8]>, settings: &str) -> Result<Job, String> {
    let dir = TestDir::new();
    dir.write(name, bytes);
    let text = format!("[train]\ntime = 1\n[data]\npath = '{name}'\nstandardize = false\n{settings}");
    let experiment = Experiment::parse(&text, &dir.path("any.toml")).unwrap();
    Job::new(&experiment, Command::Sgd, &Unwatched).map_err(|error| error.to_string())
}

pub fn read(name: &str, bytes: impl AsRef<[u8]>, settings: &str) -> Result<Samples, String> {
    let job = job(name, bytes, settings)?;
    let Data::Finite(set) = &job.problem().data else { panic!("a file is a finite set") };
    Ok((*set.training).clone())
}

/// The rows of `CLEAN` under other lines, with another delimiter.
fn headed(header: &str, delimiter: &str) -> String {
    format!("{header}\n{}", CLEAN.split_once('\n').unwrap().1.replace(',', delimiter))
}

fn clean() -> Samples {
    Samples { x: ndarray::array![[1.5, 3.0], [-2.25, 4.0], [0.5, 7.0], [4.0, 1.0]], y: vec![0.25, 1.5, -3.0, 2.0] }
}

#[track_caller]
pub fn says(result: Result<Samples, String>, words: &[&str]) {
    let message = result.unwrap_err();
    assert!(words.iter().all(|word| message.contains(word)), "should say {words:?}, but says\n{message}");
}

#[test]
fn text_is_read_as_people_save_it() {
    let body = CLEAN.split_once('\n').unwrap().1;
    let european = |text: &str, delimiter| text.replace(',', delimiter).replace('.', ",");
    let indexed =
        |header: &str| format!("{header}\n{}", String::from_iter(body.lines().map(|row| format!("8,{row}\n"))));
    for text in [
        CLEAN.to_owned(),
        european(CLEAN, ";"),
        european(body, ";"),
        european(CLEAN, "\t"),
        CLEAN.replace(',', " "),
        format!("\u{feff}{body}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', " ,\u{a0}").replace('-', "−"),
        CLEAN.replace('\n', ",\n \n,,,\n"),
        CLEAN.replace("1.5", "\"1.5\"").trim_end().to_owned(),
        format!("Samples, second batch\n\n{CLEAN}"),
        format!("Samples,,\nExported:,2024,\n{CLEAN}"),
        format!("Samples\n{body}"),
        format!("0,1,2\n{body}"),
        indexed(",size,count,y"),
        indexed("Unnamed: 0,size,count,y"),
        indexed(",0,1,2"),
    ] {
        assert_eq!(read("t.csv", &text, ""), Ok(clean()), "{text}");
    }
    let utf16 = format!("\u{feff}{}", european(CLEAN, "\t").replace('\n', "\r\n"));
    assert_eq!(read("t.txt", Vec::from_iter(utf16.encode_utf16().flat_map(u16::to_le_bytes)), ""), Ok(clean()));
}

#[test]
fn a_header_of_numbers_is_no_row() {
    let table = |header: &str, end: &str| {
        let rows = (0..9).map(|row| format!("{},{},7,{}{end}\n", 3 * row, row * row, 20 - row));
        format!("{header}\n{}", String::from_iter(rows))
    };
    let headers = ["0,1,2,3", "1,2,3,4", "2021,2022,2023,2024", "0,1,2,y", "1,2,3,y", "10,20,40,y"];
    for (header, end) in headers.map(|header| (header, ".5")).into_iter().chain([("0,1,2,3", "")]) {
        let named = read("t.csv", table("a,b,c,y", end), "").unwrap();
        let fractions = |text: String| if header.ends_with('y') { text.replace(",7,", ",7.0,") } else { text };
        assert_eq!(read("t.csv", fractions(table(header, end)), ""), Ok(named), "{header}");
    }
    assert_eq!(read("t.csv", "0,1\n4,0.5\n6,1.5\n7,2.0\n", "").unwrap().y, [0.5, 1.5, 2.0]);
    for text in [table("0,2,3,5", ".5"), table("1,2,3,4", ""), "0,1\n1,0\n5,2\n".into(), "0,1,2\n3,4,5\n".into()] {
        says(read("t.csv", &text, ""), &["ambiguous", "header", text.lines().next().unwrap()]);
    }
    for text in
        [table("0,0,1,5", ".5"), table("0.0,1,2,3", ""), "1,2,3\n4,5,6\n".into(), "0,no\n1.5,yes\n2.5,no\n".into()]
    {
        assert_eq!(read("t.csv", &text, "").unwrap().y.len(), text.lines().count(), "{text}");
    }
}

#[test]
fn savetxt_is_read_with_any_delimiter_and_header() {
    let by_name = "label = 'y'\ncolumns = ['p', 'q']";
    for delimiter in [" ", "  ", ",", ", ", "\t", ";", " | "] {
        for header in ["# p q y", "# p,q,y", "# p, q, y", "#p\tq\ty", "% p q y", "p q y", "# 4 rows of 2024\n# p q y"] {
            let text = headed(header, delimiter) + "# 4 rows\n";
            assert_eq!(read("t.txt", &text, by_name), Ok(clean()), "{text}");
        }
        assert_eq!(read("t.txt", headed("# made on 4 May, at noon", delimiter), ""), Ok(clean()), "{delimiter:?}");
    }
    let aligned = "# p q y\n  1.50 3  0.25\n -2.25 4  1.50\n  0.50 7 -3.00\n  4.00 1  2.00\n";
    assert_eq!(read("t.txt", aligned, by_name), Ok(clean()));
    says(read("t.txt", "a b y\n1 2 3\n4  6\n7 8 9\n", ""), &["missing", "row 2 (line 3), column `b`"]);
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(aligned.as_bytes(), Default::default()).read_to_end(&mut packed).unwrap();
    assert_eq!(read("t.txt.gz", packed, by_name), Ok(clean()));
}

#[test]
fn the_last_column_is_not_the_label_if_the_header_speaks_against_it() {
    for header in ["target,a,b", "LABEL,a,b", "Class,x,y", "y,x,z", "a,Outcome,b", "# y p q", "#label,a,b"] {
        says(read("t.csv", headed(header, ","), ""), &["data.label", "ambiguous"]);
        assert_eq!(read("t.csv", headed(header, ","), "label = 3"), Ok(clean()), "{header}");
    }
    for header in ["x,y,z", "x,y,label", "a,class,target"] {
        assert_eq!(read("t.csv", headed(header, ","), ""), Ok(clean()), "{header}");
    }
    assert_eq!(read("t.csv", headed("class,a,b", ","), "columns = ['class', 'a']"), Ok(clean()));
    says(read("t.csv", "a,b,sample_id\n1,2,9\n3,4,4\n5,6,7\n", ""), &["data.label", "`sample_id`", "index"]);
    let counted = String::from_iter((0..10).map(|row| format!("{},{row}\n", row % 3)));
    says(read("t.csv", format!("a,n\n{counted}"), ""), &["data.label", "`n`", "index"]);
}

#[test]
fn an_index_that_was_saved_as_a_column_is_left_out() {
    for name in ["__index_level_0__", "__index_level_1__", "__null_dask_index__", "index", "Unnamed: 0", "row_nr"] {
        let lines = || CLEAN.lines().zip([name, "9", "4", "7", "2"]);
        let last = String::from_iter(lines().map(|(line, index)| format!("{line},{index}\n")));
        let first = String::from_iter(lines().map(|(line, index)| format!("{index},{line}\n")));
        assert_eq!([&first, &last].map(|text| read("t.csv", text, "")), [Ok(clean()), Ok(clean())], "{name}");
        assert_eq!(read("t.csv", last, &format!("label = '{name}'")).unwrap().y, [9.0, 4.0, 7.0, 2.0]);
    }
    assert_eq!(read("t.csv", headed("index,count,y", ","), ""), Ok(clean()));
}

/// A run resumes only if its table gives the hash that it stored. These are from runs of version 0.1.0.
#[test]
fn a_stored_run_finds_its_table_unchanged() {
    let rows = "1.5,2,9\n3,4,4\n5,7,2\n";
    let indexed = format!("a,y,__index_level_0__\n{rows}");
    for (text, stored, digest) in [
        (indexed.clone(), "label = 'y'\ncolumns = ['a']", "dab3550090965b68"),
        (indexed, "label = 'y'\ncolumns = ['a', '__index_level_0__']", "68631052570c722f"),
        (format!("# p q y\n{rows}"), "label = '3'", "a968cd49a05108cf"),
        (format!("# p,q,y\n{rows}"), "label = 'y'\ncolumns = ['p', 'q']", "e9e146324c2ef1c4"),
        (format!("class,a,b\n{rows}"), "label = 'b'\ncolumns = ['class', 'a']", "b8253d66d7b1d4ee"),
        ("0,1,2\n3,4,4\n5,7,9\n".into(), "label = '3'", "9f13bc227efa1da9"),
        (rows.replace(',', "  "), "label = '5'", "ab12cc7f7b485fd7"),
    ] {
        assert_eq!(job("t.csv", &text, stored).unwrap().data_digest(), Some(digest), "{text}");
    }
}

#[test]
fn columns_are_chosen_by_name_or_place_and_others_may_hold_anything() {
    let text = "y,note,count,size\n0.25,\"a,\nb\",3,1.5\n1.5,,4,-2.25\n-3,x,7,0.5\n2,NA,1,4\n";
    assert_eq!(read("t.csv", text, "label = 'y'\ncolumns = ['size', 'COUNT']"), Ok(clean()));
    assert_eq!(read("t.csv", text, "label = 1\ncolumns = [4, 3]"), Ok(clean()));
    says(read("t.csv", text, "label = 'y'"), &["row 2 (line 4), column `note`", "data.missing"]);
    says(read("t.csv", text, "label = 'sise'"), &["did you mean `size`?"]);
    says(read("t.csv", text, "label = 'y'\ncolumns = ['y']"), &["the label already"]);
}

#[test]
fn two_classes_are_minus_one_and_one_however_they_are_written() {
    for [low, high] in [["0", "1"], ["-1", "+1"], ["1.0", "2"], ["benign", "Malignant"], ["FALSE", "TRUE"]] {
        for header in ["x,y\n", ""] {
            let samples = read("t.csv", format!("{header}5,{high}\n6,{low}\n8,{high}\n"), "");
            assert_eq!(samples.unwrap().y, [1.0, -1.0, 1.0], "{header}{low} {high}");
        }
    }
}

#[test]
fn a_fault_is_told_with_its_row_and_column() {
    for (text, words) in [
        ("a,b,y\r\n\r\n1,2,3\r\n\r\n4,,6\r\n", &["missing", "row 2 (line 5), column `b`", "fill it in"][..]),
        ("a,b,y\n1,2,3\n4,5,NaN\n7,8,9", &["missing", "row 2 (line 3), column `y`"]),
        ("a,b,y\n1,2,3\n4,5,6\n7,1e200,9", &["row 3 (line 4), column `b`", "±1e30"]),
        ("1,x,3\n4,5,6\n7,8,9\n", &["`x`", "row 1 (line 1), column `2`"]),
        ("NA,NA,3\n4,5,6\n7,8,9\n", &["missing", "row 1 (line 1), column `1`"]),
        ("1,2\n4,5,6\n7,8,9\n", &["no cell", "row 1 (line 1)"]),
        ("a,y\n0,1,2\n1,3,4\n2,5,7\n", &["cells beyond", "row 1 (line 2)"]),
        ("a,y\nkg,m\n1,2\n3,4\n5,6\n", &["`m`", "row 1 (line 2)"]),
        ("a,y\n1,no\n2,yes\n3,Yes\n", &["class `Yes`", "row 3 (line 4), column `y`", "beside `yes`"]),
        ("a,y\n1,no\n2,\"yes\n3,no\n4,yes\n", &["quote", "row 2, column `y`"]),
        ("a\ty\n1,234\t1\n2,500\t2\n", &["ambiguous", "`1,234`", "row 1 (line 2), column `a`"]),
        ("a;y\n1.234;0,5\n980;2\n", &["ambiguous", "`1.234`"]),
        ("a,a,y\n1,2,3\n4,5,6\n", &["two columns named `a`"]),
        ("y\n1\n2\n", &["only one column"]),
        ("a,y\n", &["no rows"]),
        ("", &["no rows"]),
        ("PK\x03\x04\0\0", &["not a text file"]),
    ] {
        says(read("t.csv", text, ""), words);
    }
}

#[test]
fn parquet_is_read_from_pandas_and_polars() {
    let x = ndarray::array![[1.5, 3.0, 1.0], [-2.25, 4e9, 0.0], [0.5, 7.0, 0.0], [4.0, 1.0, 1.0]];
    let (pandas, polars) = (include_bytes!("../data/pandas.parquet"), include_bytes!("../data/polars.parquet"));
    for bytes in [&pandas[..], polars, include_bytes!("../data/resaved.parquet")] {
        for name in ["t.parquet", "t.parquet.gzip", "t.parquet.zst", "t"] {
            assert_eq!(read(name, bytes, ""), Ok(Samples { x: x.clone(), y: vec![-1.0, 1.0, 1.0, -1.0] }));
        }
    }
    let faulty = include_bytes!("../data/faulty.parquet");
    says(read("t.parquet", faulty, ""), &["missing", "row 4, column `size`"]);
    says(read("t.parquet", faulty, "columns = ['wet']"), &["`wet`", "cast it"]);
    says(read("t.parquet", &pandas[..500], ""), &["cannot be read as Parquet"]);
}

#[test]
fn counts_of_a_unit_of_time_are_not_read_as_numbers() {
    for bytes in [&include_bytes!("../data/timed.parquet")[..], include_bytes!("../data/timed-polars.parquet")] {
        for name in ["wait", "month", "pair.left"] {
            says(read("t.parquet", bytes, &format!("columns = ['{name}']")), &[&format!("`{name}`"), "one unit"]);
        }
        assert_eq!(read("t.parquet", bytes, "columns = ['size', 'count']"), Ok(clean()));
    }
}

#[test]
fn a_parquet_folder_is_told_to_become_one_file() {
    let dir = TestDir::new();
    dir.write("t.parquet/part-0.parquet", include_bytes!("../data/polars.parquet"));
    dir.write("own.toml", "[data]\npath = 't.parquet'\n[train]\ntime = 1");
    dir.refuses("sgd own.toml", &["is a folder", "read_parquet(folder).to_parquet(file)"]);
}

#[test]
fn an_archive_may_hold_labels_that_are_words_and_anything_beside_them() {
    let x = ("x", npy("(4, 2)", clean().x.as_slice().unwrap()));
    let wide = |text: &str| npy_bytes("<U3", false, "(4,)", text.chars().flat_map(|it| u32::from(it).to_le_bytes()));
    let pickled = || npy_bytes("|O", false, "(4,)", *b"\x80\x04N.");
    let all = npz(&[("names", wide("abcdefghijkl")), x.clone(), ("y", npy("(4,)", &clean().y)), ("more", pickled())]);
    assert_eq!([read("t.npz", &all, ""), read("t", &all, "")], [Ok(clean()), Ok(clean())]);
    for y in [wide("ouiné\0né\0oui"), npy_bytes("|S3", false, "(4, 1)", *b"yesno\0no\0yes"), wide("+10+09+09+10")] {
        assert_eq!(read("t.npz", npz(&[x.clone(), ("y", y)]), "").unwrap().y, [1.0, -1.0, -1.0, 1.0]);
    }
    says(read("t.npz", npz(&[x, ("y", pickled())]), ""), &["`y`", "astype(str)"]);
}

#[test]
fn arrays_are_read_in_any_type_and_order() {
    let by_column = [1.5f32, -2.25, 0.5, 4.0, 3.0, 4.0, 7.0, 1.0].into_iter().flat_map(f32::to_le_bytes);
    let x = ("x", npy_bytes("<f4", true, "(4, 2)", by_column));
    assert_eq!(read("t.npz", npz(&[x.clone(), ("y", npy("(4, 1)", &clean().y))]), ""), Ok(clean()));
    says(read("t.npz", npz(&[x.clone(), ("y", npy("(3,)", &[1.0; 3]))]), ""), &["(4, 2)", "(3,)"]);
    says(read("t.npz", npz(&[x.clone(), ("y", npy("(4,)", &[1.0, f64::NAN, 2.0, 3.0]))]), ""), &["row 2, column `y`"]);
    says(read("t.npz", npz(&[x]), ""), &["no array `y`"]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn no_text_panics(
        length in any::<Index>(),
        edits in prop::collection::vec((any::<Index>(), 0..9usize, "[,;\t\"\n\r .0-2aé-]{0,4}"), 0..6),
    ) {
        let mut letters: Vec<char> = CLEAN.chars().take(1 + length.index(2 * CLEAN.len())).collect();
        for (place, cut, text) in edits {
            let start = place.index(letters.len() + 1);
            letters.splice(start..letters.len().min(start + cut), text.chars());
        }
        match read("t.csv", String::from_iter(letters), "") {
            Ok(Samples { x, y }) => prop_assert!(!x.is_empty() && y.len().is_multiple_of(x.nrows())),
            Err(message) => prop_assert!(message.contains("help: ")),
        }
    }
}
