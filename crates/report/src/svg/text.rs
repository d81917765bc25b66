//! Text whose size is known without a font.

/// XML allows no control characters, even escaped.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
}

pub fn escaped(text: &str) -> String {
    let Ok(text) = askama::filters::escape(printable(text), askama::filters::Html);
    text.to_string()
}

/// A little more than the width of ordinary text in Helvetica or Arial.
pub fn text_width(text: &str) -> f64 {
    let width = |c| match c {
        'i' | 'j' | 'l' | '\'' => 2.9,
        ' ' | '.' | ',' | ':' | 'f' | 't' | 'r' | 'I' | '(' | ')' | '-' | '/' => 3.8,
        'm' | 'w' | 'M' | 'W' | '%' => 10.5,
        'A'..='Z' => 8.6,
        '\u{2e80}'.. => 12.5,
        _ => 6.8,
    };
    text.chars().map(width).sum()
}

pub fn widest<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> f64 {
    texts.into_iter().map(|text| text_width(text.as_ref())).fold(0.0, f64::max)
}

pub fn wrap(text: &str, width: f64) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if text_width(line) + text_width(word) + 4.0 <= width => {
                *line = format!("{line} {word}");
            }
            _ => lines.push(shortened(word, width)),
        }
    }
    lines
}

pub fn shortened(text: &str, width: f64) -> String {
    if text_width(text) <= width {
        return text.into();
    }
    let mut room = width - 12.0;
    let fits = |c: &char| {
        room -= text_width(c.encode_utf8(&mut [0; 4]));
        room > 0.0
    };
    text.chars().take_while(fits).chain(['…']).collect()
}
