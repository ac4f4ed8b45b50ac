//! Schemes by name, chosen at run time.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::files::{Loaded, Loader, is_scheme_file};
use super::{Acks, Learner, Memory, Options, Parameter, Parameters, Rule, Scope, SettingError, Settings, Situation};
use crate::node::router::{Blueprint, SchemeTraits};
use crate::node::stack::Wrapped;
use crate::schemes::{BOUND, CEILING, Direct};
use crate::{ContactPlan, NodeId, Tag, Time, suggest};

/// Calls the function that makes a whole run, once, with whatever a scheme needs around it, such as an interpreter.
/// It is told the run's seed.
pub type Host = fn(seed: u64, run: &mut dyn FnMut());

/// A scheme with its parameters and options settled: what a node runs. Clones are cheap.
#[derive(Clone)]
pub struct Protocol {
    name: Arc<str>,
    family: Arc<str>,
    fingerprint: Arc<str>,
    file: Option<Arc<str>>,
    host: Option<Host>,
    parameters: Arc<[Parameter]>,
    pub(crate) blueprint: Arc<dyn Blueprint>,
    is_wrapper: bool,
    /// That of the one node that runs this clone, if the scheme [looks around](Self::looks_around).
    pub situation: Option<Arc<dyn Situation>>,
    keeps_answers: bool,
    shares_fairly: bool,
    pub(crate) plan: Option<Arc<ContactPlan>>,
    /// The options that apply to every scheme.
    pub options: Options,
}

impl Protocol {
    /// A scheme that is used directly, with no registry.
    pub fn new(name: &str, scheme: impl Rule, options: Options) -> Self {
        Self {
            name: name.into(),
            family: name.into(),
            is_wrapper: false,
            situation: None,
            fingerprint: "".into(),
            file: None,
            host: None,
            parameters: Arc::new([]),
            blueprint: Arc::new(scheme),
            keeps_answers: true,
            shares_fairly: false,
            plan: None,
            options,
        }
    }

    /// What stands for the ceiling in a list of schemes. It is a bound on them all, which no node can run.
    pub fn ceiling() -> Self {
        Self::new(CEILING, Direct, Options::default())
    }

    /// What stands for the bound that respects rates and buffers, likewise.
    pub fn bound() -> Self {
        Self::new(BOUND, Direct, Options::default())
    }

    /// The [ceiling](Self::ceiling) or the [bound](Self::bound), if this is its name in any letter case.
    pub fn yardstick(name: &str) -> Option<Self> {
        [Self::ceiling(), Self::bound()].into_iter().find(|it| it.name.eq_ignore_ascii_case(name))
    }

    /// Whether this is the [ceiling](Self::ceiling).
    pub fn is_ceiling(&self) -> bool {
        &*self.name == CEILING
    }

    /// Whether this is the [bound](Self::bound).
    pub fn is_bound(&self) -> bool {
        &*self.name == BOUND
    }

    /// Whether it is either, and so nothing that a node can run.
    pub fn is_yardstick(&self) -> bool {
        self.is_ceiling() || self.is_bound()
    }

    /// The scheme's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Tags and notes cross between the schemes of one family.
    pub fn family(&self) -> &str {
        &self.family
    }

    /// The same scheme inside another, which learns and is told all that it is.
    ///
    /// The wrapper is asked about each relay that the scheme wants, with the tag 0. It may skip it or make it a
    /// hand-over, and its rank comes before the scheme's. Its order of drops or of deliveries, if it has one, replaces
    /// the scheme's. It may refuse offers, and [lie](super::Knowledge::lie).
    pub fn within(&self, wrapper: impl Rule) -> Self {
        let blueprint = Arc::new(Wrapped::new(Arc::new(wrapper), self.blueprint.clone()));
        Self { blueprint, is_wrapper: true, ..self.clone() }
    }

    /// See [`Estimator::looks_around`](super::Estimator::looks_around).
    pub fn looks_around(&self) -> bool {
        self.blueprint.looks_around()
    }

    /// See [`Estimator::learner`](super::Estimator::learner).
    pub fn learner(&self) -> Option<&dyn Learner> {
        self.blueprint.learner()
    }

    /// Whether it wraps another scheme, refuses offers or acts on events. Only the simulator runs those parts.
    pub fn goes_beyond_its_rule(&self) -> bool {
        self.is_wrapper
            || self.traits().is_choosy
            || self.blueprint.clone().start(NodeId(0), Time::ZERO, None).listens()
    }

    /// What settings must call it: its file if it was loaded from one, or else its name.
    pub fn reference(&self) -> &str {
        self.file.as_deref().unwrap_or(&self.name)
    }

    /// See [`SchemeInfo::host`].
    pub fn host(&self) -> Option<Host> {
        self.host
    }

    /// See [`SchemeInfo::fingerprint`].
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Every parameter and option that was read from the settings, with its value.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// The files that its results depend on: its parameters that are paths, and those that it is
    /// [known to have read](super::Estimator::files_read).
    pub fn files(&self) -> Vec<PathBuf> {
        let paths = self.parameters.iter().filter(|it| it.is_path && !it.value.is_empty());
        paths.map(|it| PathBuf::from(&it.value)).chain(self.blueprint.files_read()).collect()
    }

    /// The same options under a scheme that learns and relays nothing, as a sink runs.
    pub fn passive(&self) -> Self {
        Self::new("direct", Direct, self.options)
    }

    /// The same scheme, asked afresh at every decision as under [`Scope::Moment`]. That is slower, and gives the same
    /// run unless the scheme changes an answer without saying that it is [revised](super::Revised).
    pub fn asked_afresh(&self) -> Self {
        Self { keeps_answers: false, ..self.clone() }
    }

    /// The same scheme with sources that take turns, as under [`Rule::shares_fairly`].
    pub fn sharing_fairly(&self) -> Self {
        Self { shares_fairly: true, ..self.clone() }
    }

    /// See [`Estimator::wants_plan`](super::Estimator::wants_plan).
    pub fn wants_plan(&self) -> bool {
        self.blueprint.traits().wants_plan
    }

    /// The same scheme, whose nodes are given this plan if it [wants](Self::wants_plan) one.
    pub fn with_plan(&self, plan: Arc<ContactPlan>) -> Self {
        Self { plan: Some(plan), ..self.clone() }
    }

    pub(crate) fn traits(&self) -> SchemeTraits {
        let mut traits = self.blueprint.traits();
        traits.shares_fairly |= self.shares_fairly;
        if !self.keeps_answers {
            (traits.scope, traits.keeps_drop_order) = (Scope::Moment, false);
        }
        traits
    }

    /// The verdicts that the rule can be given, in words. A verdict is chosen by its position here.
    pub fn verdicts(&self) -> Vec<String> {
        self.blueprint.verdicts()
    }

    /// See [`Rule::memory`].
    pub fn memory(&self) -> Memory {
        self.blueprint.traits().memory
    }

    /// See [`Rule::last_tag`].
    pub fn last_tag(&self) -> Tag {
        self.blueprint.traits().last_tag
    }

    /// See [`Rule::shuffles_links`].
    pub fn shuffles_links(&self) -> bool {
        self.blueprint.traits().shuffles_links
    }
}

impl fmt::Debug for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Protocol").field("name", &self.name).field("options", &self.options).finish_non_exhaustive()
    }
}

pub(super) type Build = dyn Fn(&mut Parameters) -> Result<Arc<dyn Blueprint>, SettingError> + Send + Sync;

/// A scheme in a registry.
#[derive(Clone)]
pub struct SchemeInfo {
    /// What users call it.
    pub name: String,
    /// What it does, in a line.
    pub about: String,
    /// For a scheme that is loaded at run time, text that changes whenever its code does, such as a hash of its file.
    /// A study then runs it again. One that is compiled in needs none.
    pub fingerprint: String,
    /// What its runs are made within. A run has one host, that of the first node to want one.
    pub host: Option<Host>,
    /// Its [family](Protocol::family), if that is not itself alone.
    pub family: Option<String>,
    file: Option<String>,
    acks: Acks,
    pub(super) build: Arc<Build>,
    /// Every key of every run's settings is looked up in these.
    parameters: OnceLock<Arc<[Parameter]>>,
}

impl SchemeInfo {
    /// A scheme with its default for `acks`, and the function that makes it from its parameters.
    pub fn new<S: Rule>(
        name: &str,
        about: &str,
        acks: Acks,
        build: impl Fn(&mut Parameters) -> Result<S, SettingError> + Send + Sync + 'static,
    ) -> Self {
        let build = Arc::new(move |parameters: &mut Parameters| Ok(Arc::new(build(parameters)?) as Arc<dyn Blueprint>));
        let (name, about, parameters) = (name.to_owned(), about.to_owned(), OnceLock::new());
        Self { name, about, fingerprint: String::new(), host: None, family: None, file: None, acks, build, parameters }
    }

    /// The scheme under the settings that apply to it.
    pub fn configure(&self, settings: &Settings) -> Result<Protocol, SettingError> {
        let mut parameters = Parameters::new(&self.name, settings);
        let mut blueprint = (self.build)(&mut parameters)?;
        let (mut acks, mut family) = (self.acks, self.family.as_deref().unwrap_or(&self.name).into());
        let is_wrapper = parameters.wrapped.is_some();
        if let Some((info, inner)) = parameters.wrapped.take() {
            (blueprint, family) = (Arc::new(Wrapped::new(blueprint, inner)), info.name.as_str().into());
            acks = if acks == Acks::None { info.acks } else { acks };
        }
        let options = Options::read(&mut parameters, acks)?;
        let (name, fingerprint) = (self.name.as_str().into(), self.fingerprint.as_str().into());
        Ok(Protocol {
            name,
            family,
            is_wrapper,
            situation: None,
            fingerprint,
            file: self.file.as_deref().map(Arc::from),
            host: self.host,
            parameters: parameters.declared.into(),
            blueprint,
            keeps_answers: true,
            shares_fairly: false,
            plan: None,
            options,
        })
    }

    /// Its own parameters, then the options that every scheme has.
    pub fn parameters(&self) -> Result<&[Parameter], SettingError> {
        if let Some(known) = self.parameters.get() {
            return Ok(known);
        }
        // Not within the cell, where a thread that holds an interpreter's lock could wait for one that needs it.
        let declared = self.configure(&Settings::new())?.parameters;
        Ok(self.parameters.get_or_init(|| declared))
    }
}

/// The schemes that a program offers. [`Registry::default`] has the built-in ones.
#[derive(Clone)]
pub struct Registry {
    schemes: Vec<SchemeInfo>,
    loader: Option<Arc<Loader>>,
    loaded: Loaded,
}

impl Default for Registry {
    fn default() -> Self {
        Self { schemes: crate::schemes::built_in(), loader: None, loaded: Loaded::default() }
    }
}

impl Registry {
    /// Adds a scheme. Its name must be new, so that a result never passes for another scheme's.
    pub fn add(&mut self, scheme: SchemeInfo) -> Result<(), SettingError> {
        self.check_is_new(&scheme)?;
        self.schemes.push(scheme);
        Ok(())
    }

    fn check_is_new(&self, scheme: &SchemeInfo) -> Result<(), SettingError> {
        if self.named(&scheme.name).is_some() || Protocol::yardstick(&scheme.name).is_some() {
            let problem = format!("there is already a scheme called `{}`", scheme.name);
            return Err(SettingError { problem, remedy: "give yours another name".to_owned() });
        }
        Ok(())
    }

    /// Lets [`find`](Self::find) take the [file of a scheme](is_scheme_file), which `loader` is then given, once.
    pub fn load_files_with(
        &mut self,
        loader: impl Fn(&str) -> Result<SchemeInfo, SettingError> + Send + Sync + 'static,
    ) {
        self.loader = Some(Arc::new(loader));
    }

    /// Every scheme that was added, in that order.
    pub fn schemes(&self) -> &[SchemeInfo] {
        &self.schemes
    }

    /// Those, and then the ones that have been loaded from files so far.
    pub fn known(&self) -> impl Iterator<Item = &SchemeInfo> {
        self.schemes.iter().chain(self.loaded.iter())
    }

    fn named(&self, name: &str) -> Option<&SchemeInfo> {
        self.known().find(|scheme| scheme.name.eq_ignore_ascii_case(name) || scheme.file.as_deref() == Some(name))
    }

    /// The scheme of this name, in any letter case, or of this file. Its parameters are known from then on.
    pub fn find(&self, name: &str) -> Result<&SchemeInfo, SettingError> {
        match (self.named(name), is_scheme_file(name), &self.loader) {
            (Some(scheme), ..) => Ok(scheme),
            (None, true, Some(loader)) => {
                let scheme = SchemeInfo { file: Some(name.to_owned()), ..loader(name)? };
                // One file may be reached by two paths.
                let same = self.named(&scheme.name).filter(|known| known.fingerprint == scheme.fingerprint);
                same.map_or_else(|| self.check_is_new(&scheme).map(|()| self.loaded.push(scheme)), Ok)
            }
            (None, true, None) => Err(SettingError {
                problem: format!("`{name}` is a Python scheme, which this program cannot load"),
                remedy: "run it with `python -m muletrain`".to_owned(),
            }),
            (None, false, _) if Protocol::yardstick(name).is_some() => Err(SettingError {
                problem: format!("the {} needs to know the future, so no node can run it", name.to_lowercase()),
                remedy: format!("name a scheme; `run` and `study` show the {}", name.to_lowercase()),
            }),
            (None, false, _) => Err(SettingError {
                problem: format!("there is no scheme called `{name}`"),
                remedy: suggest::remedy(name, self.known().map(|scheme| scheme.name.as_str())),
            }),
        }
    }

    /// Checks that every setting names a parameter of some scheme.
    pub fn check(&self, settings: &Settings) -> Result<(), SettingError> {
        for key in settings.keys() {
            let (schemes, prefix) = match key.rsplit_once('.') {
                Some((name, _)) => self.find(name).map(|one| (vec![one], format!("{}.", one.name)))?,
                None => (self.known().collect(), String::new()),
            };
            let declared = schemes.iter().map(|scheme| scheme.parameters()).collect::<Result<Vec<_>, _>>()?;
            let names = || declared.iter().copied().flatten().map(|parameter| parameter.name.as_str());
            if !names().any(|name| key.strip_prefix(&prefix) == Some(name)) {
                let mut known: Vec<_> = names().map(|name| format!("{prefix}{name}")).collect();
                known.sort();
                known.dedup();
                // The paper's φ and α go by their letters' names, so its ω is looked for under that too.
                let meant = key.replace("omega", "window");
                let remedy = suggest::remedy(&meant, known.iter().map(String::as_str));
                return Err(SettingError { problem: format!("there is no parameter called `{key}`"), remedy });
            }
            // A bad value is refused even if its scheme is not among those that are run.
            if !prefix.is_empty() {
                schemes[0].configure(settings)?;
            }
        }
        Ok(())
    }

    /// The scheme of this name under the settings, which are [checked](Self::check) first.
    pub fn configure(&self, name: &str, settings: &Settings) -> Result<Protocol, SettingError> {
        let scheme = self.find(name)?;
        self.check(settings)?;
        scheme.configure(settings)
    }
}
