//! The one form in which summaries and knowledge leave a node, so that no scheme translates ids or clocks itself.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Failure, Outcome};
use crate::{NodeId, Span, Time};

/// One value in a [`Table`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cell {
    /// A node, by this node's handle for it.
    Node(NodeId),
    /// An instant on this node's clock.
    Time(Time),
    /// A finite number.
    Number(f64),
}

/// Rows of cells, in a layout that each scheme chooses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table(pub Vec<Vec<Cell>>);

/// One value in a [`WireTable`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum WireCell {
    /// A position in the table's names.
    Name(u32),
    /// How long ago.
    Age(Span),
    /// A finite number.
    Number(f64),
}

/// A table that means the same at any node: it holds names and ages, never handles or instants.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WireTable {
    /// The nodes that the rows mention.
    pub names: Vec<String>,
    /// The rows.
    pub rows: Vec<Vec<WireCell>>,
}

impl Table {
    /// The failure for a row that does not have the layout that its scheme writes.
    pub fn misshapen(row: &[Cell]) -> Failure {
        format!("routing state has a row that its scheme does not write: {:?}", &row[..row.len().min(8)]).into()
    }

    /// The table as it is sent at `now`.
    pub fn to_wire(&self, now: Time, name_of: impl FnMut(NodeId) -> String) -> WireTable {
        self.clone().into_wire(now, name_of)
    }

    /// The same, in this table's own memory.
    pub fn into_wire(self, now: Time, mut name_of: impl FnMut(NodeId) -> String) -> WireTable {
        let mut names = Vec::with_capacity(self.0.len());
        let mut positions = FxHashMap::with_capacity_and_hasher(self.0.len(), Default::default());
        let mut translate = |cell: Cell| match cell {
            Cell::Node(node) => WireCell::Name(*positions.entry(node).or_insert_with(|| {
                names.push(name_of(node));
                names.len() as u32 - 1
            })),
            Cell::Time(time) => WireCell::Age(now - time),
            Cell::Number(number) => WireCell::Number(number),
        };
        let rows = self.0.into_iter().map(|row| row.into_iter().map(&mut translate).collect()).collect();
        WireTable { names, rows }
    }
}

impl WireTable {
    /// The table as it is read at `now`. `handle_of` may make handles for names that are new.
    pub fn to_local(&self, now: Time, mut handle_of: impl FnMut(&str) -> NodeId) -> Outcome<Table> {
        let handles: Vec<NodeId> = self.names.iter().map(|name| handle_of(name)).collect();
        let translate = |cell: &WireCell| match *cell {
            WireCell::Name(position) if (position as usize) < handles.len() => {
                Ok(Cell::Node(handles[position as usize]))
            }
            WireCell::Age(age) if age.0.unsigned_abs() <= Span::LIMIT.0 as u64 => Ok(Cell::Time(now - age)),
            WireCell::Number(number) if number.is_finite() => Ok(Cell::Number(number)),
            cell => Err(Failure::from(format!("routing state holds a value that is out of range: {cell:?}"))),
        };
        self.rows.iter().map(|row| row.iter().map(translate).collect()).collect::<Outcome<_>>().map(Table)
    }
}
