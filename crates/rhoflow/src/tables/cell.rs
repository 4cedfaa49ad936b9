//! What the text of one cell means.

/// No number is larger than this, so that its square is finite.
pub const LARGEST: f64 = 1e30;

/// Without the spaces around it, or the quotes that such spaces hide from the CSV parser.
pub fn text(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim();
    text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text).trim().to_owned()
}

/// A number with a decimal point or a decimal comma.
#[inline]
pub fn number(bytes: &[u8]) -> Option<f64> {
    match bytes {
        // Most cells of images and of indicator columns.
        &[digit @ b'0'..=b'9'] => Some((digit - b'0').into()),
        _ => fast_float2::parse(bytes.trim_ascii()).ok().or_else(|| respelt(bytes)),
    }
}

fn respelt(bytes: &[u8]) -> Option<f64> {
    let mut buffer = [0; 40];
    let quick = buffer.get_mut(..bytes.len()).and_then(|buffer| {
        buffer.iter_mut().zip(bytes).for_each(|(to, &byte)| *to = if byte == b',' { b'.' } else { byte });
        fast_float2::parse(buffer.trim_ascii()).ok()
    });
    quick.or_else(|| text(bytes).replace(',', ".").replace('−', "-").parse().ok())
}

/// Whether the point or comma of a number might separate thousands, as in 1,234 and 12.500.
pub fn may_be_grouped(text: &str) -> bool {
    text.trim_start_matches(['-', '+', '−']).split_once(['.', ',']).is_some_and(|(whole, rest)| {
        let digits = rest.bytes().all(|byte| byte.is_ascii_digit());
        (1..=3).contains(&whole.len()) && !whole.starts_with('0') && rest.len() == 3 && digits
    })
}

pub fn is_missing(word: &str) -> bool {
    ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "?"].iter().any(|mark| word.eq_ignore_ascii_case(mark))
}

pub fn truth(word: &str) -> Option<bool> {
    word.to_ascii_lowercase().parse().ok()
}

/// Whether a word is a number with a unit, a currency or separators of thousands, as `12 kg` and `$1,200.50` are.
pub fn is_quantity(word: &str) -> bool {
    let digits =
        word.trim_start_matches(['$', '€', '£', '¥']).trim_end_matches(|letter: char| !letter.is_ascii_digit());
    number(digits.replace([',', ' ', '\'', '\u{a0}', '\u{202f}'], "").as_bytes()).is_some()
}
