//! Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.

pub const BLUE: &str = "#0072b2";
pub const VERMILION: &str = "#d55e00";
pub const GREEN: &str = "#009e73";
pub const PURPLE: &str = "#cc79a7";
pub const ORANGE: &str = "#e69f00";
pub const SKY: &str = "#56b4e9";
pub const BLACK: &str = "#1a1a1a";
pub const GREY: &str = "#8c8c8c";
pub const CYCLE: [&str; 8] = [BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, BLACK, GREY];
