//! The keys that exist, and what to say of one that does not.

use super::fault::Fault;
use super::key::Key;
use crate::error::{nearest, suggest};
use toml::{Table, Value};

/// Each table's keys, in the order in which they are written. `*` is any entry of a list.
const TABLES: [(&str, &str); 18] = [
    ("", "data network init train output solver limit"),
    (
        "data",
        "kind dim target directions covariance noise classes blocks samples seed order path label columns test standardize missing categories x y",
    ),
    ("network", "activation width scale linearized"),
    ("init", "a b w paired from"),
    (
        "train",
        "time steps epochs step batch loss optimizer momentum betas epsilon rate schedule temperature weight_decay sphere seed precision reduced stages until",
    ),
    ("output", "times points spacing start observe keep measure"),
    ("solver", "tolerance relative_tolerance effort method finite_step"),
    ("limit", "dim data"),
    ("data.target", "network activation"),
    ("data.test", "x y"),
    ("data.classes.*", "label weight mean std covariance"),
    ("init.a", "normal uniform values"),
    ("init.b", "normal uniform values"),
    ("init.w", "normal sphere"),
    ("train.rate", "a b w"),
    (
        "train.stages.*",
        "time steps epochs step batch loss optimizer momentum betas epsilon rate schedule temperature weight_decay sphere precision target",
    ),
    ("train.stages.*.rate", "a b w"),
    ("train.stages.*.target", "network activation"),
];

/// What other tools call our keys.
const SYNONYMS: [(&str, &str); 5] = [
    ("eps", "train.epsilon"),
    ("lr learning_rate h", "train.step"),
    ("d", "data.dim"),
    ("neurons hidden", "network.width"),
    ("horizon", "train.time"),
];

/// Within a table, groups of keys that state the same thing, so that only one group may be there.
const RIVALS: [(&str, &[&str]); 8] = [
    ("data", &["path", "x y"]),
    ("data.classes.*", &["std", "covariance"]),
    ("train", &["time", "steps", "epochs", "stages"]),
    ("train.stages.*", &["time", "steps", "epochs"]),
    ("output", &["times", "points spacing start"]),
    ("init.a", &["normal", "uniform", "values"]),
    ("init.b", &["normal", "uniform", "values"]),
    ("init.w", &["normal", "sphere"]),
];

/// The keys that name an array file, and the name of its copy in a run folder.
pub const ARRAY_FILES: [(&str, &str); 10] = [
    ("data.directions", "directions.npy"),
    ("data.target.network", "teacher.npz"),
    ("init.from", "init.npz"),
    ("data.x", "x.npy"),
    ("data.y", "y.npy"),
    ("data.test.x", "test-x.npy"),
    ("data.test.y", "test-y.npy"),
    ("data.covariance", "covariance.npy"),
    ("data.classes.*.covariance", "covariance-*.npy"),
    ("train.stages.*.target.network", "teacher-*.npz"),
];

/// The key with `*` for each index.
fn pattern(key: &[String]) -> String {
    Vec::from_iter(key.iter().map(|part| if part.parse::<usize>().is_ok() { "*" } else { part })).join(".")
}

pub fn array_file(key: &str) -> Option<String> {
    let key = Key::parse(key);
    let (_, file) = ARRAY_FILES.into_iter().find(|&(known, _)| known == pattern(&key))?;
    Some(file.replace('*', key.iter().find(|part| part.parse::<usize>().is_ok()).map_or("", String::as_str)))
}

/// The keys that may name an array file in these settings.
pub fn array_keys(table: &Table) -> impl Iterator<Item = String> {
    ARRAY_FILES.into_iter().flat_map(|(key, _)| {
        let entries = |(list, _)| Key::parse(list).find(table).and_then(Value::as_array).map_or(0, Vec::len);
        (0..key.split_once(".*").map_or(1, entries)).map(move |index| key.replace('*', &index.to_string()))
    })
}

/// The keys of a table, unless they are the user's to choose.
pub fn names(table: &[String]) -> Option<Vec<&'static str>> {
    let path = pattern(table);
    TABLES.iter().find(|(known, _)| *known == path).map(|(_, names)| names.split(' ').collect())
}

/// The keys that cannot stand beside `key`.
pub fn rivals(key: &Key) -> impl Iterator<Item = Key> {
    let has_key = |group: &str| group.split(' ').any(|name| name == key.name());
    let groups = RIVALS
        .into_iter()
        .filter(move |(table, groups)| *table == pattern(&key.parent()) && groups.iter().any(|group| has_key(group)));
    let others = groups.flat_map(|(_, groups)| groups).filter(move |group| !has_key(group));
    others.flat_map(|group| group.split(' ')).map(|name| key.parent().join(name))
}

/// Refuses unknown keys, and rivals side by side.
pub fn check(table: &Table) -> Result<(), Fault> {
    for (name, value) in table {
        let key = Key::default().join(name);
        check_tree(&key, value, table)?;
        if !value.is_table() {
            return Err(Fault::at_name(&key, "must be a section", format!("write `[{name}]`, and its keys below")));
        }
    }
    Ok(())
}

fn check_tree(key: &Key, value: &Value, root: &Table) -> Result<(), Fault> {
    check_name(key)?;
    if let Some(rival) = rivals(key).find(|rival| rival.find(root).is_some()) {
        return Err(Fault::at_name(key, format!("cannot stand beside `{rival}`"), "keep one of them"));
    }
    match value {
        Value::Table(table) => table.iter().try_for_each(|(name, value)| check_tree(&key.join(name), value, root)),
        Value::Array(list) => (list.iter().enumerate().filter(|(_, value)| value.is_table()))
            .try_for_each(|(index, value)| check_tree(&key.join(index), value, root)),
        _ => Ok(()),
    }
}

/// Refuses a key of which some part is unknown.
pub fn check_name(key: &Key) -> Result<(), Fault> {
    const DEEPEST: usize = 6;
    if key.len() > DEEPEST {
        return Err(Fault::at_name(key, "unknown key", format!("no key has more than {DEEPEST} parts")));
    }
    key.iter().try_fold(Key::default(), |table, name| match names(&table) {
        Some(known) if !known.contains(&name.as_str()) => {
            Err(Fault::at_name(&table.join(name), "unknown key", remedy(&table, name, &known)))
        }
        _ => Ok(table.join(name)),
    })?;
    Ok(())
}

fn remedy(table: &Key, name: &str, known: &[&str]) -> String {
    let in_sections = |matches: &dyn Fn(&'static str) -> Option<&'static str>| {
        let sections = TABLES.iter().filter(|(section, _)| !section.is_empty() && !section.contains('.'));
        let keys = sections.filter_map(|(section, names)| Some(format!("`{section}.{}`", matches(names)?)));
        Some(keys.collect::<Vec<_>>().join(" or ")).filter(|keys| !keys.is_empty() && table.len() <= 1)
    };
    let synonym = SYNONYMS.iter().find(|(words, _)| table.len() <= 1 && words.split(' ').any(|word| word == name));
    let elsewhere = synonym
        .map(|(_, key)| format!("`{key}`"))
        .or_else(|| in_sections(&|names| names.split(' ').find(|&known| known == name)))
        .or_else(|| match nearest(name, known.iter().copied()) {
            None => in_sections(&|names| nearest(name, names.split(' '))),
            Some(_) => None,
        });
    elsewhere.map_or_else(|| suggest(name, known), |keys| format!("did you mean {keys}?"))
}
