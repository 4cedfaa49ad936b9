//! The exit statuses.

pub const DONE: u8 = 0;
pub const SYSTEM_FAILED: u8 = 1;
pub const BAD_INPUT: u8 = 2;
pub const FELL_SHORT: u8 = 3;
pub const INTERRUPTED: u8 = 130;
