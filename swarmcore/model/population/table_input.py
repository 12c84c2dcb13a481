"""`Population.add_table`. Every column is converted and checked before any agent is added."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.errors import InputError
from swarmcore.model.agents.cast import Role
from swarmcore.model.agents.codings import Categories, Encoded, Reference
from swarmcore.model.distributed import Distributed
from swarmcore.model.population.core import core_of
from swarmcore.model.population.schema import misfit
from swarmcore.model.population.table_cells import TableColumn, plain_label
from swarmcore.model.population.table_names import NamedColumns
from swarmcore.model.population.table_places import TablePlaces
from swarmcore.spaces.tables import is_column, is_table, plain_name

if TYPE_CHECKING:
    from swarmcore.model.population.population import Population

NOBODY = -1  # in a column of references


def add_table(
    population: "Population", table: Any, agent: Any, at: Any, wake: Any, keywords: dict[str, Any]
) -> NDArray[np.int64]:
    if is_table(agent) and not is_table(table):
        table, agent = agent, table
    return TableInput(population, table).add(agent, at, wake, keywords)


class TableInput:
    def __init__(self, population: "Population", table: Any) -> None:
        self.population, self.core = population, core_of(population)
        self.fields = self.core.data.fields
        self.table = NamedColumns(table, self.fields)
        self.first_id = self.core.context.engine.next_id
        #: It has the form of `Population.table()` and of a recording's table.
        self.is_ours = (
            isinstance(table, Mapping)
            and {"id", "kind"} <= table.keys()
            and all(isinstance(values, np.ndarray | Distributed) for values in table.values())
        )

    def add(self, agent: Any, at: Any, wake: Any, keywords: dict[str, Any]) -> NDArray[np.int64]:
        table = self.table
        if not table.columns:
            return np.empty(0, np.int64)
        self._check_one_frame()
        has_more = any(map(is_column, [at, wake, *keywords.values()]))
        for name, values in keywords.items():
            if is_column(values):
                table.check_length(name, len(values))
        places = TablePlaces(self.core, table, at, keywords)
        columns = {
            name: self._keyword(name, values)
            for name, values in keywords.items()
            if name not in places.keywords
        }
        found = {n: table.take(n) for n in self.fields if n not in columns and n in table}
        if isinstance(wake, str):
            delays = TableColumn(*table.take(wake, "wake"))
            delays.check_present()
            wake = delays.floats()
        agents = self._agents(agent)
        table.check_spelling([n for n in self.fields if n not in columns and n not in table])
        if not (table.used or has_more or any(name in table for name in keywords)):
            raise self._no_match()
        for name, (spelling, values) in found.items():
            columns[name] = self._stored(name, spelling, values, is_keyword=False)
        try:
            if len(agents) > 1:
                return self._add_kinds(agents, places.at, wake, columns)
            if not agents:
                return np.empty(0, np.int64)
            return self.population.add(agents[0][0], table.rows, at=places.at, wake=wake, **columns)
        except InputError:
            places.name_bad_row()
            raise

    def _no_match(self) -> InputError:
        names = self.table.names()
        is_unsplit = len(names) == 1 and any(mark in names[0] for mark in ";,\t|")
        remedy = (
            "read the file with its separator, as with sep=';'"
            if is_unsplit
            else "rename them, check that the file's first line is its header, or use add(count=)"
        )
        return InputError(
            f"the table has the columns {names!r:.200}, and none is a column of "
            f"{self.population.name!r}, which has {list(self.fields)!r:.200}; {remedy}"
        )

    def _check_one_frame(self) -> None:
        if self.is_ours and "time" in self.table and "time" not in self.fields:
            columns = dict(self.table.columns)
            if "step" in columns and len(np.unique(np.asarray(columns["id"]))) < self.table.rows:
                raise InputError(
                    "the table has the agents of several frames of a recording; choose one, as in "
                    "table(name, step=10)"
                )

    # Kinds

    def _agents(self, agent: Any) -> list[tuple[Any, Any]]:
        """Each sort of agent, and its rows."""
        if self.population.passive and agent is not None and agent is not self.core.schema.state:
            raise InputError(
                f"{self.population.name!r} has no Actions for {agent!r:.80}; give the table alone"
            )
        if self.population.passive or not (agent is None or isinstance(agent, Mapping)):
            return [(agent, None)]
        if "kind" not in self.table and self.table.rows == 0:
            return []
        if "kind" not in self.table:
            raise InputError(
                f"{self.population.name!r} offers Actions, so add_table() needs an agent or its "
                "class, or a column `kind` with the names of agents"
            )
        column = TableColumn(*self.table.take("kind"))
        column.check_present()
        names, firsts, places = np.unique(
            np.arange(len(column.values)) if column.values.dtype == object else column.values,
            return_index=True,
            return_inverse=True,
        )
        roles, by_row = [], column.cells.by_row(places)
        for first in firsts.tolist():
            try:
                roles.append(self._role(column.values.item(first), agent))
            except InputError as error:
                raise column.error(first, str(error)) from None
        rows = [np.flatnonzero(by_row == k) for k in range(len(names))]
        return sorted(zip(roles, rows, strict=True), key=lambda pair: pair[1][0])

    def _role(self, name: Any, agents: Mapping[Any, Any] | None) -> Role:
        roles = self.core.context.roles
        name = name.strip() if isinstance(name, str) else name
        if agents is not None:
            if not isinstance(name, Hashable) or name not in agents:
                raise InputError(f"but `agent` has only {list(agents)!r:.200}; add it there")
            role = roles.role(agents[name])
        else:
            try:
                role = roles.role(str(name))
            except InputError as error:
                raise InputError(
                    f"which names no agent ({error}); or give agent={{{name!r:.80}: ItsClass, ...}}"
                ) from None
        if not self.population.accepts(role.cls):
            where = f"population {self.population.name!r}"
            raise InputError(f"but {misfit(role, where, self.core.schema.actions)}")
        return role

    def _add_kinds(
        self, roles: list[tuple[Role, Any]], at: Any, wake: Any, columns: dict[str, Any]
    ) -> NDArray[np.int64]:
        """As `Population.add`, for rows of several kinds in any order."""
        population, count, ticks = self.population, self.table.rows, None
        columns = {name: self.core.encoded(name, each, count) for name, each in columns.items()}
        if population.self_timed or wake is not None:
            ticks = population._wake_ticks(0 if wake is None else wake, count)  # noqa: SLF001
        kinds = [(self.core.schema.kind(r, population.order), r, rows) for r, rows in roles]
        ids = self.core.store.add_kinds(kinds, count, at, columns, ticks)
        self.core.after_change()
        return ids

    # Columns

    def _keyword(self, name: str, values: Any) -> Any:
        if not is_column(values) or name not in self.fields:
            return values  # for add() to check
        return self._stored(name, name, values, is_keyword=True)

    def _stored(self, name: str, spelling: object, values: Any, is_keyword: bool) -> Any:
        coding, dtype = self.fields[name].coding, self.fields[name].dtype
        is_ours = self.is_ours and not is_keyword and not np.ma.isMaskedArray(values)
        if is_ours and dtype == values.dtype == np.float64:
            return np.asarray(values)  # where NaN is what the column held
        column = TableColumn(spelling, values, coding)
        if coding is None or coding.none is None:
            can_be_optional = dtype == np.int64
            column.check_present(", or add `| None` to the column's type" * can_be_optional)
        if coding is None:
            if dtype == np.int64:
                return column.cells.by_row(column.whole_values(labels=True))
            return column.booleans() if dtype == np.bool_ else column.floats()
        if isinstance(coding, Categories):
            return Encoded(column.categories(coding))
        if coding.is_reference:
            return Encoded(column.cells.by_row(self._references(column, is_keyword), NOBODY))
        whole = column.whole_values(labels=True)
        column.refuse(whole == coding.none, "which is too low for `int | None`; use a higher one")
        return Encoded(column.cells.by_row(whole, coding.none))

    # References

    def _references(self, column: TableColumn, is_keyword: bool) -> NDArray[np.int64]:
        """The id for each of the column's values."""
        if "id" in self.table and not is_keyword:
            return self._ids_of_rows(column)

        def id_of(value: Any) -> int:
            try:
                return Reference().encode(plain_label(value), "")
            except InputError:
                raise InputError(NO_AGENT) from None

        is_plain = column.values.dtype.kind in "iuf"
        ids = column.whole_values() if is_plain else column.each(id_of, np.int64)
        # Numbers from the first new id up might be meant as rows, unless the two are the same.
        may_be_new = is_keyword or self.first_id == 0
        end = self.first_id + self.table.rows * may_be_new
        column.refuse((ids < NOBODY) | (ids >= end), NO_AGENT)
        return ids

    def _ids_of_rows(self, column: TableColumn) -> NDArray[np.int64]:
        """For each of the column's values, the new id of the row that has it as its `id`."""
        labels = TableColumn(*self.table.take("id"))
        labels.check_present()
        known, wanted = _comparable(labels, column)
        known = labels.cells.by_row(known)
        order = np.argsort(known, kind="stable")
        ascending = known[order]
        for k in np.flatnonzero(ascending[1:] == ascending[:-1])[:1]:
            raise InputError(
                f"column {labels.name!r} has the same value in rows {order[k]} and {order[k + 1]}, "
                f"so {column.name!r} cannot refer to them; give each row its own"
            )
        rows = order[np.searchsorted(ascending, wanted).clip(max=len(known) - 1)]
        is_found = known[rows] == wanted
        ids = np.where(is_found, self.first_id + rows, NOBODY)
        is_outside = ~is_found & (wanted != NOBODY)
        if self.is_ours and is_outside.any():
            if self._has_our_ids(known):
                is_earlier = is_outside & (wanted >= 0) & (wanted < self.first_id)
                ids[is_earlier], is_outside = wanted[is_earlier], is_outside & ~is_earlier
            if len(self.core.context.populations) == 1:
                return ids  # the others were gone when the table was made, or are left out of it
        column.refuse(
            is_outside,
            f"which no row has as its {labels.name!r}; clear it, or if it means agents outside "
            f"the table, give their ids as the keyword {plain_name(column.name)}=",
        )
        return ids

    def _has_our_ids(self, ids: NDArray[np.int64]) -> bool:
        """Whether the table is from this simulation, or from one that is numbered alike so far."""
        return bool(
            ids.min() == self.first_id or np.isin(ids, np.asarray(self.population.ids)).all()
        )


NO_AGENT = (
    "which is no agent's id; give ids that add() returned, or give the table a column `id` to "
    "refer to its own rows"
)


def _comparable(*columns: TableColumn) -> list[NDArray[np.int64]]:
    """Numbers that are equal where the columns' values are. Ids stay as they are."""
    if all(column.values.dtype != object for column in columns):
        return [column.whole_values() for column in columns]
    numbers: dict[Any, int] = {NOBODY: NOBODY}

    def number_of(value: Any) -> int:
        label = plain_label(value)
        if isinstance(label, int | float | np.integer) and 0 <= label < 2**63 and label % 1 == 0:
            return int(label)
        try:
            return numbers.setdefault(label, -1 - len(numbers))
        except TypeError:
            raise InputError("which cannot name a row; give a number or text") from None

    return [column.each(number_of, np.int64) for column in columns]
