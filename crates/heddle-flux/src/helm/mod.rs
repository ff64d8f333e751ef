//! The objects that the charts of changed HelmReleases render.

mod causes;
mod chart;
mod probe;
mod program;
mod release;
mod target_path;
mod template;

use std::sync::Arc;
use std::time::Duration;

use causes::Causes;
use chart::Origin;
use heddle_engines::config::FluxSettings;
use heddle_engines::{Context, Progress};
use heddle_source::{Diagnostic, RepoPath};
use program::Program;
pub use release::Release;
use release::Values;
use template::Template;

use crate::build::Unbuilt;
use crate::cluster::Cluster;
use crate::diff::{Difference, compare};
use crate::object::{Object, leaves};
use crate::secrecy::{self, shown_id};
use crate::words::listed;

/// A release in its cluster, on one side of a change.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub release: &'a Release,
    pub cluster: &'a Cluster,
    pub settings: &'a FluxSettings,
}

pub struct Pair<'a> {
    pub before: Option<Target<'a>>,
    pub after: Option<Target<'a>>,
}

#[derive(Default)]
pub struct Findings {
    pub differences: Vec<Difference>,
    /// The releases that change in a way that `differences` does not cover.
    pub unseen: Vec<Difference>,
    pub notes: Vec<String>,
    pub errors: Vec<Diagnostic>,
}

pub struct Helm(Program);

/// One side of a release, rendered once.
struct Draft<'a> {
    template: Template<'a>,
    values: &'a Values,
    objects: Vec<Object>,
    with_crds: bool,
}

impl Helm {
    pub fn new(context: Arc<Context>) -> Self {
        Self(Program::new(context))
    }

    pub fn differences(
        &self,
        pairs: &[Pair],
        changed: &[RepoPath],
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Findings {
        let (mut findings, mut without_helm) = (Findings::default(), Vec::new());
        for pair in pairs {
            let Some(target) = pair.after.or(pair.before) else { continue };
            let name = shown_id(&target.release.object).to_string();
            let [before, after] = [pair.before, pair.after].map(|side| {
                side.map(|target| target.release.values().map(|values| (target, values)))
            });
            let (before, after) = match (before, after.transpose()) {
                (before, Ok(after)) => (before.and_then(Result::ok), after),
                (Some(Err(_)), Err(error)) => {
                    let reason = Unbuilt::from(error).reason();
                    findings.notes.push(format!("The chart of {name} is not rendered. {reason}"));
                    continue;
                }
                (_, Err(error)) => {
                    findings.errors.push(error);
                    continue;
                }
            };
            let both = before.as_ref().zip(after.as_ref());
            let earlier = both.map(|((then, _), _)| then.release);
            let is_suspended = |release: &Release| release.object.spec_flag("suspend");
            if earlier.is_some_and(is_suspended) && !is_suspended(target.release) {
                findings.notes.push(format!("{name} is resumed, so Flux also applies what changed while it was suspended, which is not shown."));
            }
            if after.is_none() && is_suspended(target.release) {
                findings.notes.push(format!("{name} is suspended, so Flux does not uninstall it."));
                continue;
            }
            let reinstall = earlier.and_then(|earlier| target.release.reinstalls(earlier));
            if both.is_some_and(|(before, after)| is_same(before, after)) {
                continue;
            }
            let causes = Causes::between(before.as_ref(), after.as_ref(), changed);
            let mut is_compared = false;
            match (&target.release.chart.origin, self.0.path()) {
                (Origin::Unbuilt(Unbuilt::Failed(errors)), _) if after.is_some() => {
                    findings.errors.extend(errors.iter().cloned())
                }
                _ if target.settings.helm == Some(false) => {}
                (_, None) => without_helm.push(name),
                _ => {
                    progress(Progress::Doing(&format!("rendering the chart of {name}")));
                    let sides = [before.as_ref(), after.as_ref()];
                    if let Some([old, new]) = self.objects(&name, sides, &mut findings) {
                        is_compared = true;
                        let (gone, kept) =
                            old.split_at(if reinstall.is_some() { old.len() } else { 0 });
                        let compared = [compare(gone, &[], changed), compare(kept, &new, changed)];
                        for mut difference in compared.into_iter().flatten() {
                            causes.assign(&mut difference);
                            difference.change.notes.insert(0, format!("From the chart of {name}."));
                            judge(&mut difference);
                            findings.differences.push(difference);
                        }
                    }
                }
            }
            let mut own = Difference::unseen(&target.release.object, causes.all(None));
            if both.is_some_and(|((_, old), (_, new))| !is_compared || !old.hides_the_same(new)) {
                let note =
                    "Its chart or values change; what that does to its objects is not shown.";
                own.change.notes.push(note.to_owned());
            }
            own.change.warnings.extend(reinstall.map(|what| format!("It has {what}, so Flux uninstalls the release, which deletes its objects, and installs it anew.")));
            if !own.change.notes.is_empty() || reinstall.is_some() {
                findings.unseen.push(own);
            }
        }
        if !without_helm.is_empty() {
            findings.notes.push(format!(
                "Install helm to see what the change does to the objects of {}.",
                listed(without_helm)
            ));
        }
        findings
    }

    /// What the chart renders on each side. If that cannot be told, `findings` says why.
    fn objects(
        &self,
        name: &str,
        sides: [Option<&(Target, Values)>; 2],
        findings: &mut Findings,
    ) -> Option<[Vec<Arc<Object>>; 2]> {
        let [before, after] = sides;
        let (target, values) = after.or(before)?;
        if values.is_pending {
            let why = "some of its values are known only after apply";
            findings.notes.push(format!("The chart of {name} is not rendered, as {why}."));
            return None;
        }
        let with_crds = after.is_some() && target.release.applies_crds(before.is_none());
        let [old, new] = sides.map(|side| {
            side.map(|(target, values)| self.draft(*target, values, with_crds)).transpose()
        });
        let drafts = match (old, new) {
            (Ok(old), Ok(new)) => [old, new],
            (Ok(_), Err(Unbuilt::Failed(errors))) if !values.are_partial() => {
                findings.errors.extend(errors);
                return None;
            }
            (Err(failed @ Unbuilt::Failed(_)), Ok(Some(new))) => {
                findings.notes.push(format!(
                    "The chart of {name} fails at the base only, so all its objects show as new. {}",
                    complaint(&failed)
                ));
                [None, Some(new)]
            }
            (_, Err(unbuilt)) | (Err(unbuilt), _) => {
                let reason = complaint(&unbuilt);
                findings.notes.push(format!("The chart of {name} is not rendered. {reason}"));
                if matches!(unbuilt, Unbuilt::Failed(_)) {
                    findings.notes.extend(caveats(name, before, after));
                }
                return None;
            }
        };
        findings.notes.extend(caveats(name, before, after));
        // A time shows itself as made up only if the clock has moved on by the second render.
        if drafts.iter().flatten().any(|draft| draft.template.reads_clock) {
            std::thread::sleep(Duration::from_secs(1));
        }
        Some(drafts.map(|draft| draft.map(|draft| self.finish(draft)).unwrap_or_default()))
    }

    fn draft<'a>(
        &'a self,
        target: Target<'a>,
        values: &'a Values,
        with_crds: bool,
    ) -> Result<Draft<'a>, Unbuilt> {
        for leaf in leaves(&values.node) {
            if values.marks.of(leaf).is_some_and(|mark| mark.secret && mark.unread.is_empty()) {
                secrecy::remember_unless_plain(
                    &self.0.context.secrets,
                    leaf.text().unwrap_or_default(),
                );
            }
        }
        let template = Template::new(&self.0, target)?;
        let mut objects = template.render(&values.node, with_crds);
        if let Err(Unbuilt::Failed(errors)) = &mut objects
            && let Some(other_values) = probe::with_other_secrets(values)
        {
            let other = template.render(&other_values, with_crds).err();
            let other = other.as_ref().map(complaint).unwrap_or_default();
            errors.iter_mut().for_each(|error| probe::hide_quoted(&mut error.detail, &other));
        }
        Ok(Draft { objects: objects?, template, values, with_crds })
    }

    fn finish(&self, draft: Draft) -> Vec<Arc<Object>> {
        let Draft { template, values, mut objects, with_crds } = draft;
        for secret in objects.iter().filter(|object| object.is_secret()) {
            secrecy::remember_secret(&self.0.context.secrets, secret);
        }
        let again = template.render(&values.node, with_crds).unwrap_or_default();
        probe::settle(&mut objects, &again);
        if let Some(other_values) = probe::with_other_secrets(values) {
            match [(); 2].map(|()| template.render(&other_values, with_crds)) {
                [Ok(mut other), Ok(again)] => {
                    probe::settle(&mut other, &again);
                    probe::hide_derived(&mut objects, &other);
                }
                _ => probe::hide_suspects(&mut objects, values),
            }
        }
        objects.into_iter().map(Arc::new).collect()
    }
}

fn is_same((then, old): &(Target, Values), (now, new): &(Target, Values)) -> bool {
    let asked = |target: &Target| {
        (target.settings.kube_version.clone(), target.settings.api_versions.clone())
    };
    old.node.same_value(&new.node)
        && old.hides_the_same(new)
        && then.release.same_settings(now.release)
        && asked(then) == asked(now)
        && then.release.chart.is_same(&now.release.chart)
}

/// In helm's own words, if it has any.
fn complaint(unbuilt: &Unbuilt) -> String {
    let errors = if let Unbuilt::Failed(errors) = unbuilt { &errors[..] } else { &[] };
    let said = errors.iter().map(|error| &error.detail).find(|detail| !detail.is_empty());
    said.cloned().unwrap_or_else(|| unbuilt.reason())
}

/// Where the cluster may do something else than what is shown.
fn caveats(
    name: &str,
    before: Option<&(Target, Values)>,
    after: Option<&(Target, Values)>,
) -> Vec<String> {
    let Some((Target { release, .. }, values)) = after else { return Vec::new() };
    let mut notes = Vec::new();
    if !values.unread.is_empty() {
        let sources =
            listed(values.unread.iter().map(|(id, _)| format!("{} {}", id.kind, id.name)));
        notes.push(format!("The chart of {name} is rendered without the values in {sources}, which only the cluster can read."));
    }
    if release.object.spec_flag("suspend") {
        notes.push(format!(
            "{name} is suspended, so Flux applies none of its chart until it is resumed."
        ));
    }
    if matches!(&release.chart.origin, Origin::Remote(address) if !address.is_exact()) {
        notes.push(format!("{name} follows a range of versions; the newest in it is rendered."));
    }
    let Some((Target { release: earlier, .. }, _)) = before else { return notes };
    let (old, new) = (&earlier.chart, &release.chart);
    if new.follows_version
        && new.version().is_some()
        && new.version() == old.version()
        && !old.is_same(new)
        && old.values_files == new.values_files
    {
        notes.push(format!("The chart of {name} changes but its version does not, so Flux keeps the old chart. Raise `version` in Chart.yaml, or set `reconcileStrategy: Revision`."));
    }
    notes
}

/// What Helm does with a difference.
fn judge(difference: &mut Difference) {
    let Some(object) = difference.after.clone().or(difference.before.clone()) else { return };
    let is_kept = object.annotation("helm.sh/resource-policy") == Some("keep");
    if let Some(hook) = object.annotation("helm.sh/hook") {
        let note = format!("It is a hook, run at {hook}.");
        return if difference.after.is_some() {
            difference.change.notes.push(note)
        } else {
            difference.forget(note)
        };
    }
    match difference.after {
        None if is_kept => difference
            .forget("Helm keeps it: it is marked `helm.sh/resource-policy: keep`.".to_owned()),
        None if object.is_permanent => {
            difference.forget("Helm never deletes what is in a chart's `crds`.".to_owned())
        }
        None => difference.delete(),
        Some(_) => {
            let fields = listed(difference.mark_immutable());
            if !fields.is_empty() {
                difference.refuse(format!(
                    "{fields} cannot be changed in place, so the upgrade will fail."
                ));
            }
        }
    }
}
