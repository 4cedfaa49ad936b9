use super::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn of_u(text: &str) -> Expr {
    Expr::parse_function(text, "u").unwrap()
}

#[test]
fn reads_as_mathematics() {
    for (text, value) in [
        ("-u^2", -9.0),
        ("2^3^2", 512.0),
        ("u**2 / 2*4", 18.0),
        ("1e-3*u + .5", 0.503),
        ("u^-1 − 1", -2.0 / 3.0),
        ("cos(pi)", -1.0),
        ("he2(u) + he3(u) + he0(u)", 27.0),
        ("ramp(u, 0, 1, 2, 5, 4, 0)", 2.5),
        ("ramp(-u, 0, 1, 2, 5)", 1.0),
        ("clamp(u, -1, 2) + max(1, u, 2)", 5.0),
        ("gelu", 1.5 * libm::erfc(-3.0 / 2f64.sqrt())),
        ("silu", 3.0 / (1.0 + (-3f64).exp())),
    ] {
        assert!((of_u(text).at(&[3.0]) - value).abs() < 1e-13, "{text}");
    }
}

#[test]
fn errors_point_at_the_place() {
    for (text, place, words) in [
        ("u + tahn(u)", "tahn", "tanh"),
        ("2u", "u", "2*u"),
        ("(u + 1", "(", "add `)`"),
        ("u + * 2", "*", "a number"),
        ("u + 1/0", "1/0", "divisor"),
        ("u + log(0)", "log(0)", "finite"),
        ("clamp(u, 1)", "clamp(u, 1)", "lo, hi"),
        ("ramp(u, 1, 0, 0, 1)", "ramp(u, 1, 0, 0, 1)", "x1 < x2"),
    ] {
        let error = Expr::parse(text, &["u"]).unwrap_err();
        assert_eq!(&text[error.span], place);
        assert!(error.remedy.contains(words), "{text}: {}", error.remedy);
    }
    assert!(Expr::parse(&"(".repeat(1000), &["u"]).unwrap_err().message.contains("nests"));
    assert!(Expr::parse(&"u+".repeat(MAX_LENGTH), &["u"]).unwrap_err().message.contains("limit"));
}

#[test]
fn spelling_does_not_matter() {
    for pair in
        [["max(0, u)", "relu"], ["log(1 + exp(u))", "softplus"], ["1/(1 + exp(-u))", "sigmoid"], ["sqrt(u^2)", "abs"]]
    {
        for u in [-1000.0, 0.0, 0.3, 1000.0] {
            let [spelt, named] = pair.map(of_u).map(|f| (f.at(&[u]), f.derivative(0).at(&[u]), f.switches().len()));
            assert_eq!(spelt, named, "{pair:?} at {u}");
        }
    }
}

#[test]
fn derivatives_match_finite_differences() {
    for text in [
        "gelu",
        "silu",
        "he7",
        "tanh(u)*sin(2*u)/(2 + cos(u))",
        "softplus(u)^1.7 + 2^u + (1 + u^2)^u",
        "sqrt(relu(u)) + abs(u - 1) + sign(u)",
        "log(1 + u^2) - min(exp(u), 2) + erf(u)^-2",
    ] {
        let f = of_u(text);
        for u in [-1.3, -0.2, 0.4, 1.9] {
            let slope = (f.at(&[u + 1e-6]) - f.at(&[u - 1e-6])) / 2e-6;
            assert!((f.derivative(0).at(&[u]) - slope).abs() < 1e-6 * (1.0 + slope.abs()), "{text} at {u}");
        }
    }
}

#[test]
fn finds_degrees_and_kinks() {
    assert_eq!(of_u("he3(u)*u/2").degree(|_| true), Some(4));
    assert_eq!(of_u("relu(u)^2").degree(|_| true), None);
    assert_eq!(of_u("relu(u)^2 + sign(u)").piecewise_degree(), Some(2));
    assert_eq!(of_u("abs(abs(u - 0.5) - 0.125)").kinks(&[-2.0, 2.0]), [0.375, 0.5, 0.625]);
}

/// Found by fuzzing: each term added half as many kinks again, without end.
#[test]
fn the_search_for_kinks_ends_when_they_multiply() {
    let terms: Vec<String> = (1..=60).map(|index| format!("relu(cos({index}.3e9*u))")).collect();
    let grid: Vec<f64> = (0..=256).map(|index| f64::from(index) / 256.0).collect();
    assert!((1025..21_000).contains(&of_u(&terms.join("+")).kinks(&grid).len()));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn simd_loops_match_plain_evaluation(us in prop::collection::vec(-6.0..6.0f64, 1..300)) {
        let f = of_u("gelu(u) + softplus(u)*sin(u) - tanh(u)/(2 + cos(u)) + log(1 + abs(u))^1.5 + clamp(u, -1, 2)");
        let slope = f.derivative(0);
        let columns = Tape::new(1, &[&f, &slope]).columns(us.len(), &[&us]);
        for (i, &u) in us.iter().enumerate() {
            prop_assert!((columns[0][i] - f.at(&[u])).abs() < 1e-13);
            prop_assert!((columns[1][i] - slope.at(&[u])).abs() < 1e-13);
        }
    }

    #[test]
    fn no_text_panics(text in "(u|pi|he12|ramp|max|exp|[0-9.e]{1,4}|[-+*/^(), ]|\\(|\\PC){0,30}") {
        match Expr::parse(&text, &["u"]) {
            Ok(expr) => prop_assert!(expr.derivative(0).arity() <= 1),
            Err(error) => prop_assert!(text.get(error.span).is_some()),
        }
    }
}
