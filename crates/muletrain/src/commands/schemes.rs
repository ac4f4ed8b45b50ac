//! `muletrain schemes`: the schemes, with their parameters and defaults.

use clap::Args;
use muletrain_core::Registry;
use muletrain_core::scheme::{Parameter, SettingError};
use muletrain_files::Error;
use serde_json::{Value, json};

use crate::{Caller, CommandFailure, CommandOutput, show};

/// List the schemes, with their parameters and defaults
#[derive(Args, Debug)]
#[command(after_help = "Examples:
  muletrain schemes
  muletrain schemes ubs --json")]
pub struct SchemesCommand {
    /// Only these schemes
    #[arg(value_delimiter = ',', value_name = "SCHEME")]
    only: Vec<String>,
    /// Print one JSON object for each scheme
    #[arg(long)]
    json: bool,
}

impl SchemesCommand {
    pub(crate) fn run(
        self,
        super::CommandContext { registry, out }: super::CommandContext,
    ) -> Result<(), CommandFailure> {
        self.answer(registry, &Caller::default())?.print(out, self.json)
    }

    /// A row for each scheme.
    pub fn answer(&self, registry: &Registry, _: &Caller) -> Result<CommandOutput<Value>, CommandFailure> {
        let refused = |cause: SettingError| Error::new(cause.problem, cause.remedy);
        let only = self.only.iter().map(|name| Ok(&registry.find(name)?.name));
        let only = only.collect::<Result<Vec<_>, _>>().map_err(refused)?;
        let all = registry.known().map(|scheme| Ok((scheme, scheme.parameters()?)));
        let all = all.collect::<Result<Vec<_>, _>>().map_err(refused)?;
        // What every scheme has with the same default is shown once.
        let is_common = |parameter: &&Parameter| all.iter().all(|(_, parameters)| parameters.contains(parameter));
        let line = |p: &Parameter| vec![format!("  {}={}", p.name, p.default), format!("{} ({})", p.about, p.values)];

        let (mut rows, mut objects) = (Vec::new(), Vec::new());
        for (scheme, parameters) in all.iter().filter(|(scheme, _)| only.is_empty() || only.contains(&&scheme.name)) {
            let entry =
                |p: &Parameter| json!({"name": p.name, "default": p.default, "values": p.values, "about": p.about});
            let entries: Vec<_> = parameters.iter().map(entry).collect();
            objects.push(json!({"scheme": scheme.name, "about": scheme.about, "parameters": entries}));
            rows.push(vec![scheme.name.clone(), scheme.about.clone()]);
            rows.extend(parameters.iter().filter(|parameter| !is_common(parameter)).map(line));
            rows.push(Vec::new());
        }
        CommandOutput::new(objects, |out| {
            rows.push(vec!["every scheme".to_owned()]);
            rows.extend(all.iter().take(1).flat_map(|(_, parameters)| *parameters).filter(is_common).map(line));
            show::table(out, 2, &rows)?;
            writeln!(
                out,
                "\n--set window=20 changes a parameter wherever it is found, and --set ubs.window=20 in one scheme."
            )
        })
    }
}
