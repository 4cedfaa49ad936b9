//! Reads an expression as mathematics: `-u^2` is −(u²), and `2^3^2` is 512.

use super::Expr;
use super::graph::{Binary, Graph, Id, Node, Unary};
use std::ops::Range;

/// The longest expression, in bytes.
pub const MAX_LENGTH: usize = 4000;
/// The deepest nesting of brackets, signs and powers.
pub const MAX_DEPTH: usize = 64;

const UNARY: [(&str, Unary); 11] = [
    ("abs", Unary::Abs),
    ("sign", Unary::Sign),
    ("sqrt", Unary::Sqrt),
    ("exp", Unary::Exp),
    ("log", Unary::Log),
    ("sin", Unary::Sin),
    ("cos", Unary::Cos),
    ("tanh", Unary::Tanh),
    ("erf", Unary::Erf),
    ("sigmoid", Unary::Sigmoid),
    ("softplus", Unary::Softplus),
];
const COMPOSED: [&str; 3] = ["relu", "gelu", "silu"];
const HERMITE: [&str; 13] =
    ["he0", "he1", "he2", "he3", "he4", "he5", "he6", "he7", "he8", "he9", "he10", "he11", "he12"];
const SEVERAL_ARGUMENTS: [&str; 4] = ["min", "max", "clamp", "ramp"];

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ParseError {
    /// The bytes of the text that are at fault.
    pub span: Range<usize>,
    pub message: String,
    pub remedy: String,
}

type Parsed = Result<Id, ParseError>;

fn fault<T>(span: Range<usize>, message: impl Into<String>, remedy: impl Into<String>) -> Result<T, ParseError> {
    Err(ParseError { span, message: message.into(), remedy: remedy.into() })
}

fn one_argument_functions() -> impl Iterator<Item = &'static str> {
    COMPOSED.into_iter().chain(UNARY.map(|(name, _)| name)).chain(HERMITE)
}

pub fn takes_one_argument(name: &str) -> bool {
    one_argument_functions().any(|known| known == name)
}

pub fn parse(text: &str, variables: &[&str]) -> Result<Expr, ParseError> {
    if text.len() > MAX_LENGTH {
        let message = format!("the expression has {} bytes, and the limit is {MAX_LENGTH}", text.len());
        return fault(0..0, message, "shorten it");
    }
    let mut parser = Parser { text, variables, at: 0, depth: 0, arity: 0, graph: Graph::default() };
    let root = parser.sum()?;
    match parser.peek() {
        None => Ok(parser.graph.extract(root, parser.arity)),
        Some(')') => fault(parser.here(), "this `)` closes nothing", "remove it, or add its `(`"),
        Some(other) => fault(
            parser.here(),
            format!("expected an operator before `{other}`"),
            "the operators are + - * / and ^; write a product as `2*u`, and a decimal as `0.5`",
        ),
    }
}

struct Parser<'a> {
    text: &'a str,
    variables: &'a [&'a str],
    at: usize,
    depth: usize,
    arity: usize,
    graph: Graph,
}

impl<'a> Parser<'a> {
    /// Skips spaces, and gives the next character.
    fn peek(&mut self) -> Option<char> {
        self.take_while(char::is_whitespace);
        self.text[self.at..].chars().next()
    }

    fn here(&mut self) -> Range<usize> {
        let length = self.peek().map_or(0, char::len_utf8);
        self.at..self.at + length
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = &self.text[self.at..];
        let taken = &rest[..rest.find(|c| !wanted(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    fn eat(&mut self, token: &str) -> bool {
        self.peek();
        let found = self.text[self.at..].starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    /// A minus, typed or pasted from a paper.
    fn eat_minus(&mut self) -> bool {
        self.eat("-") || self.eat("−")
    }

    /// Refuses a part that folds to a number that is not finite.
    fn finite(&self, id: Id, start: usize) -> Parsed {
        match self.graph.value(id) {
            Some(value) if !value.is_finite() => {
                fault(start..self.at, format!("this part is {value}"), "every constant must be a finite number")
            }
            _ => Ok(id),
        }
    }

    fn sum(&mut self) -> Parsed {
        let start = self.here().start;
        let mut left = self.product()?;
        loop {
            let op = match () {
                () if self.eat("+") => Binary::Add,
                () if self.eat_minus() => Binary::Sub,
                () => return self.finite(left, start),
            };
            let right = self.product()?;
            left = self.graph.binary(op, left, right);
        }
    }

    fn product(&mut self) -> Parsed {
        let start = self.here().start;
        let mut left = self.signed()?;
        loop {
            self.finite(left, start)?;
            let op = match () {
                () if self.eat("*") => Binary::Mul,
                () if self.eat("/") => Binary::Div,
                () => return Ok(left),
            };
            let right = self.signed()?;
            if op == Binary::Div && self.graph.value(right) == Some(0.0) {
                return fault(start..self.at, "this divides by zero", "change the divisor");
            }
            left = self.graph.binary(op, left, right);
        }
    }

    fn signed(&mut self) -> Parsed {
        let start = self.here();
        if self.depth == MAX_DEPTH {
            return fault(start, format!("the expression nests more than {MAX_DEPTH} deep"), "flatten it");
        }
        self.depth += 1;
        let id = match () {
            () if self.eat_minus() => self.signed().map(|x| self.graph.unary(Unary::Neg, x)),
            () if self.eat("+") => self.signed(),
            () => self.power(),
        }?;
        self.depth -= 1;
        self.finite(id, start.start)
    }

    fn power(&mut self) -> Parsed {
        let start = self.here().start;
        let base = self.atom()?;
        self.finite(base, start)?;
        if self.eat("^") || self.eat("**") {
            return self.signed().map(|exponent| self.graph.binary(Binary::Pow, base, exponent));
        }
        Ok(base)
    }

    fn atom(&mut self) -> Parsed {
        let start = self.here();
        let remedy = "put a number, a variable, a function or `(` here";
        match self.peek() {
            Some('0'..='9' | '.') => self.number(),
            Some(c) if c.is_alphabetic() => self.name(),
            _ if self.eat("(") => {
                let inner = self.sum()?;
                self.close(start).map(|()| inner)
            }
            Some(other) => fault(start, format!("expected a value, but found `{other}`"), remedy),
            None => fault(start, "the expression ends where a value should follow", remedy),
        }
    }

    fn close(&mut self, opening: Range<usize>) -> Result<(), ParseError> {
        match self.peek() {
            _ if self.eat(")") => Ok(()),
            None => fault(opening, "this `(` is never closed", "add `)`"),
            Some(other) => fault(
                self.here(),
                format!("expected an operator or `)` before `{other}`"),
                "write a product as `2*u`, and a decimal as `0.5`",
            ),
        }
    }

    fn number(&mut self) -> Parsed {
        let start = self.at;
        self.take_while(|c| c.is_ascii_digit() || c == '.');
        let exponent = self.text[self.at..].strip_prefix(['e', 'E']).map(|e| e.strip_prefix(['+', '-']).unwrap_or(e));
        if let Some(digits) = exponent.filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) {
            self.at = self.text.len() - digits.len();
            self.take_while(|c| c.is_ascii_digit());
        }
        let text = &self.text[start..self.at];
        match text.parse() {
            Ok(value) => Ok(self.graph.number(value)),
            Err(_) => fault(start..self.at, format!("`{text}` is not a number"), "write it like `0.5` or `1e-3`"),
        }
    }

    fn name(&mut self) -> Parsed {
        let start = self.at;
        let name = self.take_while(|c| c.is_alphanumeric() || c == '_');
        let span = start..self.at;
        if let Some(index) = self.variables.iter().position(|&variable| variable == name) {
            self.arity = self.arity.max(index + 1);
            return Ok(self.graph.insert(Node::Variable(index)));
        }
        if name == "pi" {
            return Ok(self.graph.number(std::f64::consts::PI));
        }
        if !takes_one_argument(name) && !SEVERAL_ARGUMENTS.contains(&name) {
            return fault(span, format!("`{name}` is not a known name"), self.suggestion(name));
        }
        let opening = self.here();
        if !self.eat("(") {
            return fault(span, format!("`{name}` is a function"), format!("give its argument: `{name}(…)`"));
        }
        let mut arguments = vec![self.sum()?];
        while self.eat(",") {
            arguments.push(self.sum()?);
        }
        self.close(opening)?;
        call(&mut self.graph, name, &arguments)
            .or_else(|usage| fault(start..self.at, format!("`{name}` has the wrong arguments"), usage))
    }

    fn suggestion(&self, name: &str) -> String {
        let variables = match self.variables {
            [] => "there are no variables here".to_owned(),
            [first, _, _, _, _, _, _, _, .., last] => format!("the variables here are {first} to {last}"),
            few => format!("the variables here are: {}", few.join(", ")),
        };
        let known =
            self.variables.iter().copied().chain(one_argument_functions().chain(SEVERAL_ARGUMENTS).map(|f| f as &str));
        let nearest = known.map(|known| (strsim::damerau_levenshtein(&name.to_lowercase(), known), known));
        match nearest.min_by_key(|&(distance, _)| distance) {
            Some((distance, known)) if 2 * distance <= name.len() => format!("did you mean `{known}`? ({variables})"),
            _ => {
                let functions: Vec<_> = one_argument_functions().filter(|f| !HERMITE.contains(f)).collect();
                let (one, several) = (functions.join(" "), SEVERAL_ARGUMENTS.join(" "));
                format!("{variables}; the functions are: {one} {several} and he0 to he12")
            }
        }
    }
}

/// Applies a known function, or says how it is used.
fn call(graph: &mut Graph, name: &str, arguments: &[Id]) -> Result<Id, String> {
    use Binary::*;
    Ok(match (name, arguments) {
        (_, &[x]) if let Some(&(_, op)) = UNARY.iter().find(|(known, _)| *known == name) => graph.unary(op, x),
        (_, &[x]) if let Some(degree) = HERMITE.iter().position(|&known| known == name) => hermite(graph, degree, x),
        ("relu", &[x]) => graph.with_number(Max, x, 0.0),
        ("silu", &[x]) => {
            let gate = graph.unary(Unary::Sigmoid, x);
            graph.binary(Mul, x, gate)
        }
        ("gelu", &[x]) => {
            let scaled = graph.scaled(std::f64::consts::FRAC_1_SQRT_2, x);
            let erf = graph.unary(Unary::Erf, scaled);
            let (gate, half) = (graph.with_number(Add, erf, 1.0), graph.scaled(0.5, x));
            graph.binary(Mul, half, gate)
        }
        ("max" | "min", &[first, ref rest @ ..]) if !rest.is_empty() => {
            rest.iter().fold(first, |best, &x| graph.binary(if name == "max" { Max } else { Min }, best, x))
        }
        ("max" | "min", _) => return Err(format!("write `{name}(x, y)`")),
        ("clamp", &[x, low, high]) if graph.value(low).zip(graph.value(high)).is_none_or(|(l, h)| l <= h) => {
            clamp(graph, x, low, high)
        }
        ("clamp", _) => return Err("write `clamp(x, lo, hi)`, with lo ≤ hi".into()),
        ("ramp", _) => ramp(graph, arguments).ok_or("write `ramp(u, x1, y1, x2, y2, …)`, with numbers x1 < x2 < …")?,
        _ => return Err(format!("write `{name}(x)`, with one argument")),
    })
}

fn clamp(graph: &mut Graph, x: Id, low: Id, high: Id) -> Id {
    let raised = graph.binary(Binary::Max, x, low);
    graph.binary(Binary::Min, raised, high)
}

/// Heₙ₊₁ = x·Heₙ − n·Heₙ₋₁.
fn hermite(graph: &mut Graph, degree: usize, x: Id) -> Id {
    let (mut previous, mut current) = (graph.number(0.0), graph.number(1.0));
    for n in 0..degree {
        let (raised, lowered) = (graph.binary(Binary::Mul, x, current), graph.scaled(n as f64, previous));
        (previous, current) = (current, graph.binary(Binary::Sub, raised, lowered));
    }
    current
}

/// y₁ + Σ slopeᵢ·(clamp(u, xᵢ, xᵢ₊₁) − xᵢ).
fn ramp(graph: &mut Graph, arguments: &[Id]) -> Option<Id> {
    let numbers: Vec<f64> = arguments[1..].iter().map(|&id| graph.value(id)).collect::<Option<_>>()?;
    let (points, []) = numbers.as_chunks::<2>() else { return None };
    let mut sum = graph.number(points.first().filter(|_| points.len() > 1)?[1]);
    for &[[x1, y1], [x2, y2]] in points.array_windows() {
        let slope = Some((y2 - y1) / (x2 - x1)).filter(|slope| x1 < x2 && slope.is_finite())?;
        let (low, high) = (graph.number(x1), graph.number(x2));
        let inside = clamp(graph, arguments[0], low, high);
        let run = graph.binary(Binary::Sub, inside, low);
        let rise = graph.scaled(slope, run);
        sum = graph.binary(Binary::Add, sum, rise);
    }
    Some(sum)
}

impl Expr {
    /// Reads `text`, in which `variables[i]` is variable i.
    pub fn parse(text: &str, variables: &[impl AsRef<str>]) -> Result<Self, ParseError> {
        parse(text, &variables.iter().map(AsRef::as_ref).collect::<Vec<_>>())
    }

    /// Reads a function of one variable, which may be given by its bare name: `tanh` is `tanh(u)`.
    pub fn parse_function(text: &str, variable: &str) -> Result<Self, ParseError> {
        match text.trim() {
            name if takes_one_argument(name) => Self::parse(&format!("{name}({variable})"), &[variable]),
            _ => Self::parse(text, &[variable]),
        }
    }
}
