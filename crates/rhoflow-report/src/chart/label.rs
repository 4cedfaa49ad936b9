//! Text with italic symbols, subscripts and superscripts, for SVG and for HTML.

use super::font;

/// The size of a subscript or superscript, relative to the text.
const SMALL: f64 = 0.74;

/// `From<&str>` reads markup: between dollar signs a lone letter is italic, and `_` and `^` lower and raise the next
/// character or a `{group}`. Users' text goes through [`Label::plain`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Label(Vec<Span>);

#[derive(Clone, Debug, PartialEq)]
struct Span {
    text: String,
    italic: bool,
    level: Level,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Level {
    Base,
    Sub,
    Sup,
}

impl Level {
    /// The relative size of the letters, and how far they are lowered.
    fn metrics(self) -> (f64, f64) {
        match self {
            Self::Base => (1.0, 0.0),
            Self::Sub => (SMALL, 0.22 * font::SIZE),
            Self::Sup => (SMALL, -0.38 * font::SIZE),
        }
    }
}

impl<T: AsRef<str>> From<T> for Label {
    fn from(markup: T) -> Self {
        let mut label = Self::default();
        for (index, part) in markup.as_ref().split('$').enumerate() {
            if index % 2 == 0 { label.push(part, false, Level::Base) } else { label.push_formula(part) }
        }
        label
    }
}

impl Label {
    pub fn plain(text: &str) -> Self {
        let mut label = Self::default();
        label.push(text, false, Level::Base);
        label
    }

    /// `value` to three significant digits, with a power of ten if it is very large or small.
    pub fn number(value: f64) -> Self {
        if !value.is_finite() {
            return Self::plain(if value == f64::INFINITY { "∞" } else { "not finite" });
        }
        let scientific = format!("{value:.2e}");
        match scientific.parse::<f64>() {
            Ok(rounded) if rounded == 0.0 || (1e-3..1e5).contains(&rounded.abs()) => {
                Self::decimal(&rounded.to_string())
            }
            _ => Self::scientific(&scientific),
        }
    }

    pub(super) fn decimal(digits: &str) -> Self {
        Self::plain(&digits.replace('-', "−"))
    }

    /// From digits such as `2.50e-4`.
    pub(super) fn scientific(digits: &str) -> Self {
        let (mantissa, exponent) = digits.split_once('e').unwrap_or((digits, "0"));
        let mantissa =
            if mantissa.contains('.') { mantissa.trim_end_matches('0').trim_end_matches('.') } else { mantissa };
        let factor = if mantissa == "1" { String::new() } else { format!("{mantissa}×") };
        format!("${factor}10^{{{exponent}}}$").replace('-', "−").into()
    }

    pub fn then(mut self, more: impl Into<Self>) -> Self {
        self.0.extend(more.into().0);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn push(&mut self, text: &str, italic: bool, level: Level) {
        match self.0.last_mut() {
            Some(last) if (last.italic, last.level) == (italic, level) => last.text += text,
            _ if text.is_empty() => {}
            _ => self.0.push(Span { text: text.into(), italic, level }),
        }
    }

    fn push_formula(&mut self, mut formula: &str) {
        while let Some(at) = formula.find(['_', '^']) {
            self.push_symbols(&formula[..at], Level::Base);
            let level = if formula[at..].starts_with('_') { Level::Sub } else { Level::Sup };
            let rest = &formula[at + 1..];
            let group = rest.strip_prefix('{').and_then(|group| group.split_once('}'));
            let (script, after) = group.unwrap_or_else(|| rest.split_at(rest.ceil_char_boundary(1)));
            self.push_symbols(script, level);
            formula = after;
        }
        self.push_symbols(formula, Level::Base);
    }

    fn push_symbols(&mut self, symbols: &str, level: Level) {
        let letters: Vec<char> = symbols.chars().collect();
        for run in letters.chunk_by(|left, right| left.is_alphabetic() == right.is_alphabetic()) {
            let italic = matches!(run, [letter] if letter.is_ascii_alphabetic() || ('α'..='ω').contains(letter));
            self.push(&String::from_iter(run), italic, level);
        }
    }

    pub(super) fn width(&self) -> f64 {
        self.0.iter().map(|span| font::advance(&span.text, span.italic) * span.level.metrics().0 * font::SIZE).sum()
    }

    /// The label, cut short with an ellipsis if it is wider than `width`.
    pub(super) fn fitted(&self, width: f64) -> Self {
        if self.width() <= width {
            return self.clone();
        }
        let mut short = Self::default();
        for (span, letter) in self.0.iter().flat_map(|span| span.text.chars().map(move |letter| (span, letter))) {
            if short.width() + 2.0 * font::SIZE > width {
                break;
            }
            short.push(&letter.to_string(), span.italic, span.level);
        }
        short.then("…")
    }

    /// A `<text>` whose baseline is at `y`, and whose `anchor` (start, middle or end) is at `x`.
    pub(super) fn svg(&self, x: f64, y: f64, anchor: &str) -> String {
        let mut svg = format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">"#);
        let mut lowered = 0.0;
        for span in &self.0 {
            let (size, drop) = span.level.metrics();
            let style = if span.italic { r#" font-style="italic""# } else { "" };
            let size = if size < 1.0 { format!(r#" font-size="{:.1}""#, size * font::SIZE) } else { String::new() };
            let shift = if drop == lowered { String::new() } else { format!(r#" dy="{:.1}""#, drop - lowered) };
            svg += &format!("<tspan{style}{size}{shift}>{}</tspan>", escape(&span.text));
            lowered = drop;
        }
        svg + "</text>"
    }

    /// As plain text, in which `^` raises.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for run in self.0.chunk_by(|left, right| left.level == right.level) {
            text += if run[0].level == Level::Sup { "^" } else { "" };
            text.extend(run.iter().map(|span| &*span.text));
        }
        text
    }

    pub fn html(&self) -> String {
        let span = |span: &Span| {
            let text = if span.italic { format!("<i>{}</i>", escape(&span.text)) } else { escape(&span.text) };
            match span.level {
                Level::Base => text,
                Level::Sub => format!("<sub>{text}</sub>"),
                Level::Sup => format!("<sup>{text}</sup>"),
            }
        };
        self.0.iter().map(span).collect()
    }
}

/// `text` as the content of an HTML or XML element, or of an attribute in double quotes.
pub fn escape(text: &str) -> String {
    let forbidden = |letter: char| (letter < ' ' && !"\t\n\r".contains(letter)) || "\u{fffe}\u{ffff}".contains(letter);
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace(forbidden, "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_sets_symbols_and_plain_text_has_none() {
        assert_eq!(Label::from("a $s_1^{−k} log$").html(), "a <i>s</i><sub>1</sub><sup>−</sup><sup><i>k</i></sup> log");
        assert_eq!(Label::plain("$s_1$ <b>").html(), "$s_1$ &lt;b&gt;");
    }

    #[test]
    fn numbers_have_three_digits() {
        let shown = [0.0, 0.123_456, -1234.5, 1e-4, 2.504e-7, 99_999.9, f64::INFINITY].map(|x| Label::number(x).html());
        assert_eq!(shown, ["0", "0.123", "−1230", "10<sup>−4</sup>", "2.5×10<sup>−7</sup>", "10<sup>5</sup>", "∞"]);
    }
}
