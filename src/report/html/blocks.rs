//! Words and tables, each within a budget of bytes.

use maud::{Markup, PreEscaped, html};

use crate::report::outline::{Row, Table, Tone};
use crate::words::{count, printable};

const SENTENCE_CHARS: usize = 1_000;
const CELL_CHARS: usize = 200;
const LIST_BYTES: usize = 20_000;

/// One line of a user's text.
pub fn clip(text: &str, most_chars: usize) -> String {
    printable(&shorten(text, most_chars))
}

pub fn shorten(text: &str, most_chars: usize) -> String {
    match text.char_indices().nth(most_chars) {
        Some((end, _)) => format!("{}… (cut short here; the JSON has it all)", &text[..end]),
        None => text.to_owned(),
    }
}

/// As many of the items as fit, and a note of how many did not.
fn within(bytes: usize, items: impl ExactSizeIterator<Item = Markup>) -> (Markup, Markup) {
    let (mut shown, mut left_out) = (String::new(), items.len());
    for item in items {
        if shown.len() + item.0.len() > bytes {
            break;
        }
        shown += &item.0;
        left_out -= 1;
    }
    let note = html! {
        @if left_out > 0 { p.note { (count(left_out as f64)) " more are left out here. The text report has them all." } }
    };
    (PreEscaped(shown), note)
}

/// No line breaks between a number and its milliseconds.
pub fn sentence(text: &str) -> String {
    clip(text, SENTENCE_CHARS).replace(" ms", "\u{a0}ms")
}

pub fn prose(texts: &[String]) -> Markup {
    let (shown, note) = within(LIST_BYTES, texts.iter().map(|text| html! { p { (sentence(text)) } }));
    html! { (shown) (note) }
}

pub fn notes(texts: &[String]) -> Markup {
    html! { @if !texts.is_empty() { .note { (prose(texts)) } } }
}

pub fn warnings(texts: &[String]) -> Markup {
    html! { @if !texts.is_empty() { .banner.warning role="alert" { (prose(texts)) } } }
}

pub fn list(texts: &[String]) -> Markup {
    items("card", texts.iter().map(|text| html! { li { (sentence(text)) } }))
}

pub fn items(class: &str, items: impl ExactSizeIterator<Item = Markup>) -> Markup {
    let (shown, note) = within(LIST_BYTES, items);
    html! { @if !shown.0.is_empty() { ul class=(class) { (shown) } } (note) }
}

/// If the rows do not all fit in `bytes`, the bad ones come first.
pub fn table(table: &Table, bytes: usize) -> Markup {
    let row = |row: &&Row| {
        let tone = match row.tone {
            Tone::Plain => None,
            Tone::Good => Some("good"),
            Tone::Bad => Some("bad"),
        };
        html! { tr class=[tone] { (cells(&row.cells, table.labels, false)) } }
    };
    let mut rows: Vec<&Row> = table.rows.iter().collect();
    let (mut body, mut note) = within(bytes, rows.iter().map(row));
    if !note.0.is_empty() {
        rows.sort_by_key(|row| row.tone != Tone::Bad);
        (body, note) = within(bytes, rows.iter().map(row));
    }
    html! {
        @if !rows.is_empty() {
            .card.scroll.rows tabindex="0" {
                table { thead { tr { (cells(&table.header, table.labels, true)) } } tbody { (body) } }
            }
            (note)
        }
    }
}

fn cells(texts: &[String], labels: usize, is_header: bool) -> Markup {
    html! {
        @for (column, text) in texts.iter().enumerate() {
            @let (text, is_label) = (clip(text, CELL_CHARS), column < labels);
            @if is_header { th.label[is_label] { (text) } } @else if is_label { td.label { (text) } } @else { td { (text) } }
        }
    }
}
