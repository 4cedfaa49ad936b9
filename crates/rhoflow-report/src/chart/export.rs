//! A figure as a file. All three formats come from the same SVG, and none needs a font from the system.

use super::{Figure, font};
use resvg::{tiny_skia, usvg};

const PIXELS_PER_INCH: f32 = 96.0;
/// A PNG has this many dots to a pixel, which is 384 to the inch.
const MAGNIFICATION: f32 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Svg,
    Pdf,
    Png,
}

impl Format {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Svg => "svg",
            Self::Pdf => "pdf",
            Self::Png => "png",
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot draw the figure `{figure}`: {reason}")]
pub struct RenderError {
    figure: String,
    reason: String,
}

impl Figure {
    pub fn render(&self, format: Format) -> Result<Vec<u8>, RenderError> {
        let bytes = match format {
            Format::Svg => Ok(self.svg(&format!("<style>{}</style>", font::font_faces())).into_bytes()),
            Format::Pdf => pdf(&self.svg("")),
            Format::Png => png(&self.svg("")),
        };
        bytes.map_err(|reason| RenderError { figure: self.name.clone(), reason })
    }
}

/// svg2pdf has its own version of the parser.
fn pdf(svg: &str) -> Result<Vec<u8>, String> {
    let mut options = svg2pdf::usvg::Options::default();
    font::FILES.iter().for_each(|file| options.fontdb_mut().load_font_data(file.to_vec()));
    let tree = svg2pdf::usvg::Tree::from_str(svg, &options).map_err(|error| error.to_string())?;
    let page = svg2pdf::PageOptions { dpi: PIXELS_PER_INCH };
    svg2pdf::to_pdf(&tree, svg2pdf::ConversionOptions::default(), page).map_err(|error| error.to_string())
}

fn png(svg: &str) -> Result<Vec<u8>, String> {
    raster(svg, MAGNIFICATION, None)?.encode_png().map_err(|error| error.to_string())
}

/// On white, in the middle of the bottom of an image that may have a `size` of its own.
pub(crate) fn raster(svg: &str, magnification: f32, size: Option<[u32; 2]>) -> Result<tiny_skia::Pixmap, String> {
    let mut fonts = usvg::fontdb::Database::new();
    font::FILES.iter().for_each(|file| fonts.load_font_data(file.to_vec()));
    let resolvers = usvg::Resolvers { font: &usvg::FontdbResolver::new(|| fonts), ..Default::default() };
    let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers).map_err(|error| error.to_string())?;
    let own = [tree.size().width(), tree.size().height()].map(|side| (side * magnification) as u32);
    let [width, height] = size.unwrap_or(own);
    let mut image = tiny_skia::Pixmap::new(width, height).ok_or("it is too large for an image")?;
    image.fill(tiny_skia::Color::WHITE);
    let [left, top] = [width.saturating_sub(own[0]) / 2, height.saturating_sub(own[1])].map(|room| room as f32);
    let transform = tiny_skia::Transform::from_scale(magnification, magnification).post_translate(left, top);
    resvg::render(&tree, transform, &mut image.as_mut());
    Ok(image)
}
