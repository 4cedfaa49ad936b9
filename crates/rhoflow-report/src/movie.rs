//! The neurons over time, as an animated GIF.

use crate::Subject;
use crate::chart::{Figure, raster};
use crate::figures;
use rayon::prelude::*;
use std::io::{self, Write};

const MAGNIFICATION: f32 = 1.5;
/// In hundredths of a second: the whole movie, the shortest and the longest frame, and the rest at the end.
const LENGTH: usize = 600;
const FRAME: (usize, usize) = (4, 60);
const REST: u16 = 150;
/// The palette is chosen from one pixel in so many.
const SAMPLING: i32 = 10;
/// The frames that are drawn side by side.
const AT_ONCE: usize = 16;

pub struct Movie(Vec<Figure>);

impl Movie {
    /// With a frame for each snapshot. `None` if there is none to draw.
    pub fn of(subject: Subject) -> Option<Self> {
        Some(Self(figures::frames(subject))).filter(|movie| !movie.0.is_empty())
    }

    pub fn write(&self, sink: impl Write) -> io::Result<()> {
        let largest = |side: usize| self.0.iter().map(|frame| frame.drawn("").1[side]).fold(0.0, f64::max);
        let size @ [width, height] = [0, 1].map(|side| (largest(side) as f32 * MAGNIFICATION).ceil() as u16);
        let mut encoder = gif::Encoder::new(sink, width, height, &[]).map_err(io::Error::other)?;
        encoder.set_repeat(gif::Repeat::Infinite).map_err(io::Error::other)?;
        let delay = (LENGTH / self.0.len()).clamp(FRAME.0, FRAME.1) as u16;
        let draw = |figure: &Figure| {
            let mut image = raster(&figure.svg(""), MAGNIFICATION, Some(size.map(u32::from)))?;
            let is_last = self.0.last().is_some_and(|last| std::ptr::eq(last, figure));
            let frame = gif::Frame::from_rgba_speed(width, height, image.data_mut(), SAMPLING);
            Ok(gif::Frame { delay: if is_last { REST } else { delay }, ..frame })
        };
        for figures in self.0.chunks(AT_ONCE) {
            let frames: Result<Vec<_>, String> = figures.par_iter().map(draw).collect();
            frames
                .map_err(io::Error::other)?
                .iter()
                .try_for_each(|frame| encoder.write_frame(frame))
                .map_err(io::Error::other)?;
        }
        encoder.into_inner().map(drop).map_err(io::Error::other)
    }
}
