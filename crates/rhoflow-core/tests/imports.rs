//! In every crate, no files import each other in a circle. In the core, none imports from a folder above its own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

const LAYERS: [&str; 11] = [
    "numerics",
    "stats",
    "refine",
    "model",
    "outcome",
    "potential",
    "solver",
    "measure",
    "driver",
    "coupling",
    "study",
];

type Module = Vec<String>;

/// For each module, the full path of each name that it uses, and whether it exports that name again.
#[derive(Default)]
struct Imports(BTreeMap<Module, Vec<(Module, bool)>>);

/// `a::{b, c::{d, e}}` as `a::b`, `a::c::d` and `a::c::e`.
fn expand(tree: &str) -> Vec<Module> {
    let (mut stems, mut word, mut paths) = (vec![String::new()], String::new(), Vec::new());
    for letter in tree.chars().chain([',']) {
        if !"{,}".contains(letter) {
            word.push(letter);
            continue;
        }
        let name = std::mem::take(&mut word);
        let path = stems[stems.len() - 1].clone() + name.split_whitespace().next().unwrap_or("");
        if letter == '{' {
            stems.push(path);
            continue;
        }
        paths.extend((!name.trim().is_empty()).then(|| path.split("::").map(String::from).collect()));
        stems.truncate(stems.len() - usize::from(letter == '}'));
    }
    paths
}

impl Imports {
    fn of(folder: &Path) -> Self {
        let mut imports = Self::default();
        imports.read(folder, &[]);
        imports
    }

    fn read(&mut self, folder: &Path, parent: &[String]) {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let stem = path.file_stem().unwrap().to_str().unwrap().to_owned();
            let module = if stem == "mod" || stem == "lib" {
                parent.to_vec()
            } else {
                [parent, std::slice::from_ref(&stem)].concat()
            };
            if path.is_dir() {
                self.read(&path, &module);
            } else if path.extension().is_some_and(|extension| extension == "rs") && stem != "tests" {
                let text = std::fs::read_to_string(&path).unwrap();
                let statements = [("\nuse ", false), ("\npub use ", true), ("\npub(crate) use ", true)];
                let used = statements.into_iter().flat_map(|(start, is_export)| {
                    let paths = text.split(start).skip(1).flat_map(|rest| expand(rest.split(';').next().unwrap()));
                    paths.map(move |path| (path, is_export))
                });
                self.0.insert(
                    module.clone(),
                    used.map(|(path, is_export)| (absolute(&module, &path), is_export)).collect(),
                );
            }
        }
    }

    /// The module that defines what a path names. `None` for another crate's.
    fn definer(&self, path: &[String]) -> Option<Module> {
        let depth = (0..=path.len()).rev().find(|&depth| self.0.contains_key(&path[..depth]))?;
        let (module, name) = (&path[..depth], path.get(depth).filter(|name| *name != "self" && *name != "*"));
        let Some(name) = name else { return Some(module.to_vec()) };
        let exports = || self.0[module].iter().filter(|(_, is_export)| *is_export).map(|(path, _)| path);
        let by_glob = |glob: &Module| [&glob[..glob.len() - 1], std::slice::from_ref(name)].concat();
        let source = exports().find(|path| path.last() == Some(name)).cloned();
        match source.or_else(|| exports().find(|path| path[path.len() - 1] == "*").map(by_glob)) {
            Some(source) if source != path => self.definer(&source),
            _ => (depth + 1 == path.len() && !module.is_empty()).then(|| module.to_vec()),
        }
    }

    fn sources(&self, module: &Module) -> BTreeSet<Module> {
        let used = self.0[module].iter().filter(|(_, is_export)| !is_export);
        used.filter_map(|(path, _)| self.definer(path)).filter(|source| source != module).collect()
    }

    /// What is left when modules that import nothing, or that nothing imports, are taken away again and again.
    fn circles(&self) -> Vec<String> {
        let mut graph: BTreeMap<_, _> = self.0.keys().map(|module| (module.clone(), self.sources(module))).collect();
        loop {
            let before = graph.clone();
            graph.retain(|module, sources| {
                sources.iter().any(|source| before.contains_key(source))
                    && before.values().any(|others| others.contains(module))
            });
            if graph.len() == before.len() {
                return graph.keys().map(|module| module.join("::")).collect();
            }
        }
    }
}

fn absolute(module: &[String], path: &[String]) -> Module {
    match &*path[0] {
        "crate" => path[1..].to_vec(),
        "super" => absolute(&module[..module.len() - 1], &path[1..]),
        _ => [module, path].concat(),
    }
}

#[test]
fn no_files_import_each_other() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().read_dir().unwrap();
    let circles: Vec<_> = crates.map(|entry| Imports::of(&entry.unwrap().path().join("src")).circles()).collect();
    assert!(circles.iter().all(Vec::is_empty), "{circles:#?}");
}

#[test]
fn no_file_imports_from_above() {
    let imports = Imports::of(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let layer = |module: &Module| LAYERS.iter().position(|layer| module.first().is_some_and(|first| first == layer));
    let plan = ["study", "plan"].map(String::from).to_vec();
    assert!(imports.sources(&plan).contains(&["model", "data", "population"].map(String::from)[..]));
    for module in imports.0.keys() {
        let above: Vec<_> =
            imports.sources(module).into_iter().filter(|source| layer(source) > layer(module)).collect();
        assert!(above.is_empty(), "{module:?} imports {above:?}");
    }
}
