//! Turns a page of the docs into a man page, so that the two cannot disagree.

use std::mem::take;

use clap_mangen::roff::{Inline, Roff, bold, italic, roman};
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

/// The man page `name(section)`. Each table row becomes a tagged paragraph, which fits any width.
pub fn to_man(name: &str, section: &str, summary: &str, markdown: &str) -> String {
    let mut page = Roff::new();
    page.control(
        "TH",
        [&name.to_uppercase(), section, "\"\"", "pam_keystroke"],
    );
    page.control("SH", ["NAME"])
        .text([roman(format!("{name} - {summary}"))]);

    let mut words: Vec<Inline> = Vec::new();
    let mut cells: Vec<Vec<Inline>> = Vec::new();
    let mut headings: Vec<Vec<Inline>> = Vec::new();
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Text(text) | Event::InlineHtml(text) => words.push(roman(&*text)),
            Event::Code(code) => words.push(bold(&*code)),
            Event::SoftBreak | Event::HardBreak => words.push(roman(" ")),
            Event::End(TagEnd::Heading(level)) => {
                let title = plain(&take(&mut words));
                match level {
                    HeadingLevel::H1 => page.control("SH", ["DESCRIPTION"]),
                    HeadingLevel::H2 => page.control("SH", [title.to_uppercase().as_str()]),
                    _ => page.control("SS", [title.as_str()]),
                };
            }
            Event::End(TagEnd::Paragraph) => {
                page.control("PP", []).text(take(&mut words));
            }
            Event::End(TagEnd::Item) | Event::Start(Tag::List(_)) if !words.is_empty() => {
                page.control("IP", ["\\(bu", "2"]).text(take(&mut words));
            }
            Event::End(TagEnd::CodeBlock) => {
                page.control("IP", ["\"\"", "4"]).control("nf", []);
                page.text([roman(plain(&take(&mut words)).trim_end())])
                    .control("fi", []);
            }
            Event::End(TagEnd::TableCell) => cells.push(take(&mut words)),
            Event::End(TagEnd::TableHead) => headings = take(&mut cells),
            Event::End(TagEnd::TableRow) => table_row(&mut page, &headings, take(&mut cells)),
            _ => {}
        }
    }
    page.render()
}

/// The first cell is the tag and the last the text. Those between are labelled with their heading.
fn table_row(page: &mut Roff, headings: &[Vec<Inline>], cells: Vec<Vec<Inline>>) {
    page.control("TP", []);
    let last = cells.len() - 1;
    for (column, (heading, cell)) in headings.iter().zip(cells).enumerate() {
        if column == 0 || column == last {
            page.text(cell);
        } else if !cell.is_empty() {
            page.text([vec![italic(plain(heading)), roman(": ")], cell].concat())
                .control("br", []);
        }
    }
}

fn plain(words: &[Inline]) -> String {
    let text = |word| match word {
        &Inline::Roman(ref text) | &Inline::Bold(ref text) | &Inline::Italic(ref text) => {
            text.as_str()
        }
        _ => " ",
    };
    words.iter().map(text).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_table_row_becomes_a_tagged_paragraph() {
        let markdown =
            "# Title\n\n| Key | Default | Meaning |\n|-|-|-|\n| `mode` | on | What it does |";
        let page = super::to_man("x", "5", "y", markdown);
        let row = ".SH DESCRIPTION\n.TP\n\\fBmode\\fR\n\\fIDefault\\fR: on\n.br\nWhat it does\n";
        assert!(page.ends_with(row), "{page}");
    }
}
