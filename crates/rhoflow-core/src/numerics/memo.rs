//! Values that are dear to compute, and are asked for again.

use std::collections::BTreeMap;
use std::sync::Mutex;

pub struct Memo<K, V>(Mutex<BTreeMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Ord + Clone, V: Clone> Memo<K, V> {
    /// No lock is held during `compute`, which may itself wait for other threads.
    pub fn get(&self, key: &K, compute: impl FnOnce() -> V) -> V {
        let known = || self.0.lock().expect("no holder panics");
        let found = known().get(key).cloned();
        found.unwrap_or_else(|| {
            let value = compute();
            known().entry(key.clone()).or_insert(value).clone()
        })
    }
}
