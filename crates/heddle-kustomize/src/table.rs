//! The format of the files under `data/`.

/// Unindented words, and the indented words that follow them.
#[derive(Default)]
pub struct Row {
    pub section: &'static str,
    pub heads: Vec<&'static str>,
    pub values: Vec<&'static str>,
}

pub fn rows(text: &'static str) -> Vec<Row> {
    let mut rows: Vec<Row> = Vec::new();
    let mut section = "";
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let words = line.split_ascii_whitespace();
        match (line.strip_prefix('['), rows.last_mut()) {
            (Some(title), _) => section = title.trim_end_matches(']'),
            (_, Some(row)) if line.starts_with(' ') => row.values.extend(words),
            (_, Some(row)) if row.values.is_empty() => row.heads.extend(words),
            _ => rows.push(Row { section, heads: words.collect(), values: Vec::new() }),
        }
    }
    rows
}

/// The pairs of apiVersion and kind in a word such as `v1:Node,Pod`.
pub fn kinds(word: &str) -> impl Iterator<Item = (&str, &str)> {
    (word.split_once(':').into_iter())
        .flat_map(|(api_version, kinds)| kinds.split(',').map(move |kind| (api_version, kind)))
}
