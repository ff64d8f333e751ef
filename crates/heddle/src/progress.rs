//! On a terminal, a live row for each running stack; elsewhere, plain lines.

use std::collections::{BTreeMap, BTreeSet};
use std::io::IsTerminal;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use heddle_model::StackId;
use heddle_run::Event;
use heddle_source::locked;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::{log, terminal};

pub struct Progress {
    verbose: bool,
    /// All the rows, and the last one, which counts the stacks that wait.
    live: Option<(MultiProgress, ProgressBar)>,
    stacks: Mutex<Stacks>,
}

#[derive(Default)]
struct Stacks {
    waiting: BTreeSet<StackId>,
    running: BTreeMap<StackId, (Instant, Option<ProgressBar>)>,
    width: usize,
}

fn row(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    ProgressBar::hidden().with_style(style)
}

impl Progress {
    /// With `lines_only`, a terminal gets plain lines too.
    pub fn new(verbose: bool, lines_only: bool) -> Self {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let rows = MultiProgress::new();
        let is_live = std::io::stderr().is_terminal() && !is_set("CI") && !rows.is_hidden();
        let is_live = is_live && !lines_only && log::may_be_live();
        let live = is_live.then(|| (rows.clone(), rows.add(row("{wide_msg:.dim}"))));
        Self { verbose, live, stacks: Mutex::default() }
    }

    pub fn say(&self, line: &str) {
        match &self.live {
            Some((rows, _)) => rows.suspend(|| terminal::say(line)),
            None => terminal::say(line),
        }
    }

    pub fn show(&self, id: &StackId, event: Event) {
        let mut stacks = locked(&self.stacks);
        let name = format!("{:1$}", terminal::plain(id.as_str()), stacks.width);
        match event {
            Event::Queued => {
                stacks.width = stacks.width.max(id.as_str().chars().count().min(48));
                stacks.waiting.insert(id.clone());
            }
            Event::Doing(doing) => {
                stacks.waiting.remove(id);
                let start = || (Instant::now(), self.new_row(&name));
                match &stacks.running.entry(id.clone()).or_insert_with(start).1 {
                    Some(row) => row.set_message(terminal::plain(doing)),
                    None => self.say(&format!("{name}  {}", terminal::plain(doing))),
                }
            }
            Event::Finished(how) => {
                stacks.waiting.remove(id);
                let running = stacks.running.remove(id);
                running.iter().flat_map(|(_, row)| row).for_each(ProgressBar::finish_and_clear);
                let seconds = running.map_or(0, |(start, _)| start.elapsed().as_secs());
                let time = if seconds == 0 { String::new() } else { format!(" ({seconds}s)") };
                self.say(&format!("{name}  {how}{time}"));
            }
            Event::Log(log) => {
                for line in log.lines().filter(|line| !line.is_empty()) {
                    let line = format!("{name} | {}", terminal::plain(line));
                    if self.verbose { self.say(&line) } else { log::line("debug", &line, false) }
                }
            }
        }
        if let Some((_, footer)) = &self.live {
            let count = stacks.waiting.len();
            footer.set_message(if count == 0 { String::new() } else { format!("{count} waiting") });
        }
    }

    fn new_row(&self, name: &str) -> Option<ProgressBar> {
        let (rows, footer) = self.live.as_ref()?;
        let row = rows
            .insert_before(footer, row("{prefix}  {spinner:.cyan} {elapsed:>3.dim} {wide_msg}"));
        row.set_prefix(name.to_owned());
        row.enable_steady_tick(Duration::from_millis(120));
        Some(row)
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((rows, footer)) = &self.live {
            footer.finish_and_clear();
            let _ = rows.clear();
        }
    }
}
