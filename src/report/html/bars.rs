//! One figure for each contender, as bars on one linear scale.

use maud::{Markup, html};

use super::axis::percent;
use super::palette::Pen;

pub struct Bar {
    pub value: Option<f64>,
    pub text: String,
    /// Drawn faintly, as the figure that another is held against.
    pub is_base: bool,
}

/// Nothing, if no bar has a value.
pub fn bars(title: &str, rows: &[(&Pen, Vec<Bar>)]) -> Markup {
    let values = rows.iter().flat_map(|(_, bars)| bars).filter_map(|bar| bar.value);
    let Some(longest) = values.reduce(f64::max) else { return html! {} };
    html! {
        figure.card.bars {
            h3 { (title) }
            @for (pen, bars) in rows {
                div class=(pen.class) {
                    p { (pen.name) }
                    @for bar in bars {
                        .bar.base[bar.is_base] {
                            @if let Some(value) = bar.value.filter(|&value| value > 0.0) {
                                i style={ "width:" (percent(value / longest)) } {}
                            }
                            b { (bar.text) }
                        }
                    }
                }
            }
        }
    }
}
