//! Schemes by name, chosen at run time.

use std::fmt;
use std::sync::Arc;

use super::{Acks, Memory, Options, Parameter, Parameters, Rule, Scope, SettingError, Settings};
use crate::node::router::{Blueprint, Traits};
use crate::schemes::Direct;
use crate::{Tag, suggest};

/// A scheme with its parameters and options settled: what a node runs. Clones are cheap.
#[derive(Clone)]
pub struct Protocol {
    name: Arc<str>,
    fingerprint: Arc<str>,
    parameters: Arc<[Parameter]>,
    pub(crate) blueprint: Arc<dyn Blueprint>,
    keeps_answers: bool,
    /// The options that apply to every scheme.
    pub options: Options,
}

impl Protocol {
    /// A scheme that is used directly, with no registry.
    pub fn new(name: &str, scheme: impl Rule, options: Options) -> Self {
        Self {
            name: name.into(),
            fingerprint: "".into(),
            parameters: Arc::new([]),
            blueprint: Arc::new(scheme),
            keeps_answers: true,
            options,
        }
    }

    /// The scheme's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// See [`SchemeInfo::fingerprint`].
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Every parameter and option that was read from the settings, with its value.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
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

    pub(crate) fn traits(&self) -> Traits {
        let mut traits = self.blueprint.traits();
        if !self.keeps_answers {
            traits.scope = Scope::Moment;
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

type Build = dyn Fn(&mut Parameters) -> Result<Arc<dyn Blueprint>, SettingError> + Send + Sync;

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
    acks: Acks,
    build: Arc<Build>,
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
        Self { name: name.to_owned(), about: about.to_owned(), fingerprint: String::new(), acks, build }
    }

    /// The scheme under the settings that apply to it.
    pub fn configure(&self, settings: &Settings) -> Result<Protocol, SettingError> {
        let mut parameters = Parameters::new(&self.name, settings);
        let blueprint = (self.build)(&mut parameters)?;
        let options = Options::read(&mut parameters, self.acks)?;
        let (name, fingerprint) = (self.name.as_str().into(), self.fingerprint.as_str().into());
        Ok(Protocol {
            name,
            fingerprint,
            parameters: parameters.declared.into(),
            blueprint,
            keeps_answers: true,
            options,
        })
    }

    /// Its own parameters, then the options that every scheme has.
    pub fn parameters(&self) -> Result<Vec<Parameter>, SettingError> {
        Ok(self.configure(&Settings::new())?.parameters.to_vec())
    }
}

/// The schemes that a program offers. [`Registry::default`] has the built-in ones.
#[derive(Clone)]
pub struct Registry {
    schemes: Vec<SchemeInfo>,
}

impl Default for Registry {
    fn default() -> Self {
        Self { schemes: crate::schemes::built_in() }
    }
}

impl Registry {
    /// Adds a scheme. Its name must be new, so that a result never passes for another scheme's.
    pub fn add(&mut self, scheme: SchemeInfo) -> Result<(), SettingError> {
        if self.find(&scheme.name).is_ok() {
            let problem = format!("there is already a scheme called `{}`", scheme.name);
            return Err(SettingError { problem, remedy: "give yours another name".to_owned() });
        }
        self.schemes.push(scheme);
        Ok(())
    }

    /// Every scheme, in the order of adding.
    pub fn schemes(&self) -> &[SchemeInfo] {
        &self.schemes
    }

    /// The scheme of this name, in any letter case.
    pub fn find(&self, name: &str) -> Result<&SchemeInfo, SettingError> {
        self.schemes.iter().find(|scheme| scheme.name.eq_ignore_ascii_case(name)).ok_or_else(|| SettingError {
            problem: format!("there is no scheme called `{name}`"),
            remedy: suggest::remedy(name, self.schemes.iter().map(|scheme| scheme.name.as_str())),
        })
    }

    /// Checks that every setting names a parameter of some scheme.
    pub fn check(&self, settings: &Settings) -> Result<(), SettingError> {
        for key in settings.keys() {
            let (schemes, prefix) = match key.rsplit_once('.') {
                Some((name, _)) => self.find(name).map(|one| (std::slice::from_ref(one), format!("{}.", one.name)))?,
                None => (self.schemes(), String::new()),
            };
            let mut known = Vec::new();
            for scheme in schemes {
                known.extend(scheme.parameters()?.iter().map(|parameter| format!("{prefix}{}", parameter.name)));
            }
            if !known.contains(key) {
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
