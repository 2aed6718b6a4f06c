//! Finds the nearest of the 256 colours, for a terminal that has no others.

use ratatui::style::Color;

/// One of the 256 colours.
struct PaletteColour {
    index: u8,
    rgb: [u8; 3],
}

pub fn nearest_of_256(colour: Color) -> Color {
    let Color::Rgb(red, green, blue) = colour else { return colour };
    let wanted = [red, green, blue];
    let grey = nearest_grey(wanted);
    let in_cube = nearest_in_colour_cube(wanted);
    let grey_is_nearer = squared_distance(wanted, grey.rgb) < squared_distance(wanted, in_cube.rgb);
    let nearest = if grey_is_nearer { grey } else { in_cube };
    Color::Indexed(nearest.index)
}

/// The palette has a colour for each mix of six levels of red, green and blue.
fn nearest_in_colour_cube(wanted: [u8; 3]) -> PaletteColour {
    const FIRST_INDEX: u8 = 16;
    const LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];
    // The bounds lie halfway between the levels, which are 40 apart after the first.
    let steps = wanted.map(|value| match value {
        ..48 => 0,
        48..115 => 1,
        115.. => (value - 35) / 40,
    });
    let [red, green, blue] = steps;
    PaletteColour { index: FIRST_INDEX + 36 * red + 6 * green + blue, rgb: steps.map(|step| LEVELS[usize::from(step)]) }
}

/// The palette ends with 24 evenly spaced greys.
fn nearest_grey(wanted: [u8; 3]) -> PaletteColour {
    const FIRST_INDEX: u8 = 232;
    const LAST_STEP: u8 = 23;
    const DARKEST: u8 = 8;
    const SPACING: u8 = 10;
    let sum: u16 = wanted.into_iter().map(u16::from).sum();
    let mean = (sum / 3) as u8;
    let rounded_step = mean.saturating_sub(DARKEST - SPACING / 2) / SPACING;
    let step = rounded_step.min(LAST_STEP);
    PaletteColour { index: FIRST_INDEX + step, rgb: [DARKEST + SPACING * step; 3] }
}

fn squared_distance(first: [u8; 3], second: [u8; 3]) -> u32 {
    let differences = first.into_iter().zip(second).map(|(one, other)| u32::from(one.abs_diff(other)));
    differences.map(|difference| difference.pow(2)).sum()
}
