//! Numbers and columns as the terminal shows them.

/// Columns of equal length, each with its heading.
pub fn lay_out(columns: Vec<(String, Vec<String>)>) -> String {
    let mut lines = vec![String::new(); columns.first().map_or(0, |(_, cells)| cells.len() + 2)];
    for (heading, mut cells) in columns {
        let width = cells.iter().chain([&heading]).map(|cell| cell.chars().count()).max().unwrap_or(0);
        cells.splice(..0, [heading, "─".repeat(width)]);
        lines.iter_mut().zip(cells).for_each(|(line, cell)| *line += &format!("  {cell:>width$}"));
    }
    lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
}

/// `value` to so many significant digits, with an exponent if it is very small or large.
pub fn significant(value: f64, digits: usize) -> String {
    let scientific = format!("{value:.*e}", digits - 1);
    match scientific.split_once('e').and_then(|(_, exponent)| exponent.parse::<i32>().ok()) {
        _ if value == 0.0 => "0".into(),
        Some(exponent @ -3..=5) if digits > 1 => format!("{value:.*}", (digits as i32 - 1 - exponent).max(0) as usize),
        _ => scientific,
    }
}
