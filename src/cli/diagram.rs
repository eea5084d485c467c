//! Draws the bits of an encoding as a row of boxes.

use crate::model::extension::Piece;

fn numbers(Piece { high, low, .. }: &Piece, width: usize) -> String {
    let high_text = high.to_string();
    if high == low {
        format!("{high_text:^width$}")
    } else {
        format!("{high_text}{low:>rest$}", rest = width - high_text.len())
    }
}

fn least_width(piece: &Piece) -> usize {
    let numbers = if piece.high == piece.low {
        piece.high.to_string()
    } else {
        format!("{} {}", piece.high, piece.low)
    };
    piece.label.len().max(numbers.len())
}

fn row(cells: &[(&Piece, usize)]) -> String {
    let line = |left: &str, between: &str, right: &str, text: &dyn Fn(&Piece, usize) -> String| {
        let texts = Vec::from_iter(cells.iter().map(|(piece, width)| text(piece, *width)));
        format!("{left}{}{right}", texts.join(between)).trim_end().to_owned() + "\n"
    };
    let rule = |_: &Piece, width| "─".repeat(width);
    [
        line(" ", " ", "", &numbers),
        line("┌", "┬", "┐", &rule),
        line("│", "│", "│", &|piece, width| format!("{:^width$}", piece.label)),
        line("└", "┴", "┘", &rule),
    ]
    .concat()
}

/// A bit gets two columns if there is room, so that like formats look alike. An encoding that is
/// too long for `columns` goes on in another row.
pub fn draw(pieces: &[Piece], columns: usize) -> String {
    let to_scale =
        |piece: &Piece| least_width(piece).max(2 * usize::from(piece.high - piece.low) + 1);
    let fits = pieces.iter().map(|it| to_scale(it) + 1).sum::<usize>() < columns;
    let (mut rows, mut used) = (vec![Vec::new()], 1);
    for piece in pieces {
        let width = if fits { to_scale(piece) } else { least_width(piece) };
        if used + width + 1 > columns && used > 1 {
            rows.push(Vec::new());
            used = 1;
        }
        used += width + 1;
        if let Some(row) = rows.last_mut() {
            row.push((piece, width));
        }
    }
    rows.iter().map(|cells| row(cells)).collect()
}
