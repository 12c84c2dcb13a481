"""One agent, as its world holds it between phases."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from swarmcore.model.population.population import Population


class Member:
    """An agent's columns, as attributes. It may be kept, and raises once the agent is removed."""

    __slots__ = ("id", "population")
    id: int
    population: "Population"

    def __init__(self, population: "Population", id: int) -> None:
        object.__setattr__(self, "population", population)
        object.__setattr__(self, "id", id)

    @property
    def alive(self) -> bool:
        return self.id in self.population

    @property
    def position(self) -> Any:
        return self.population._core.store.place_of(self.id)

    @property
    def kind(self) -> str:
        """The name of its kind."""
        store = self.population._core.store
        return str(store.engine.kinds[store.get(self.id, "_kind")].name)

    @property
    def agent(self) -> Any:
        """The object that decides for it. A batch or compiled one serves its whole kind."""
        return self.population._core.store.agent(self.id)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not (
            name in self.population._core.data.fields or name in self.population.columns
        ):
            raise AttributeError(f"an agent of this population has no column {name!r}")
        core = self.population._core
        value, coding = core.store.get(self.id, name), core.coding(name)
        if coding is None or not coding.is_reference:
            return value if coding is None else coding.decode(value)
        homes = (each for each in core.context.populations.values() if value in each)
        return next((Member(each, value) for each in homes), None)

    def __setattr__(self, name: str, value: Any) -> None:
        core = self.population._core
        if (coding := core.coding(name)) is not None and coding.is_reference:
            core.encoded(name, coding.encode(value, name))  # which refuses an id not yet issued
        core.store.set(self.id, name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return Member, (self.population, self.id)

    def __deepcopy__(self, memo: object) -> "Member":
        return self

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Member):
            return NotImplemented
        return self.population is other.population and self.id == other.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"<agent {self.id} of {self.population.name!r}>"
