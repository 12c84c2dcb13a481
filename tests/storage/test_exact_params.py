"""Parameters come back exactly from a checkpoint, a fork and a recording."""

import enum
import functools
import ipaddress
import json
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import numpy as np
import pandas
import pydantic
import pytest

import swarmcore as sc
from swarmcore.model.snapshot.equality import difference
from swarmcore.render.replay import Replay


def halve(x):
    return x / 2


def make_world():
    class Shift(enum.Enum):
        DAY, NIGHT = 1, 2

    class Ward(sc.Params):
        beds: Annotated[int, pydantic.AfterValidator(lambda n: 2 * n)] = sc.Field(1, alias="Beds")
        shift: Shift = Shift.NIGHT

    class Hospital(sc.World):
        class Params(sc.Params):
            lam: float = sc.Field(1.0, alias="lambda")
            share: Annotated[float, pydantic.AfterValidator(lambda x: x / 100)] = 50
            sizes: Annotated[tuple, pydantic.BeforeValidator(lambda t: t.split(","))] = "1,2"
            rates: dict = {1: 0.5, (2, 3): {4}}
            hidden: int = sc.Field(0, exclude=True)
            data: Any = None
            wards: list[Ward] = [{}]
            host: ipaddress.IPv4Address = "127.0.0.1"
            usual: Callable = lambda x: x
            twice: float | None = None
            _made: list = pydantic.PrivateAttr(default_factory=list)

            @pydantic.computed_field
            @property
            def mean(self) -> float:
                return 1 / self.lam

            @functools.cached_property
            def cached(self):
                return self.lam + 1

            @pydantic.model_validator(mode="before")
            @classmethod
            def derive(cls, given):
                return {"twice": 2 * given.get("lambda", 1)} | given

        def step(self):
            self.seen = self.params.cached

    return Hospital


GIVEN = {"lambda": 4, "share": 10, "sizes": "7,8", "hidden": 3, "wards": [{"Beds": 5}]}
DATA = [np.eye(3, order="F"), pandas.DataFrame({1: ["a"], "b": [0.5]}), halve, {0: (1, 2)}]


@pytest.mark.parametrize("data", DATA, ids=lambda data: type(data).__name__)
def test_they_come_back_exactly(data, tmp_path):
    world = make_world()
    make_world()  # a later namesake of its classes
    sim = sc.Simulation(world, params=GIVEN | {"data": data, "host": "127.0.0.2"})
    sim.params._made.append(1)
    with sim.record(tmp_path / "recording"):
        sim.run(steps=2)
    sim.save(tmp_path / "a")
    restored = sc.Simulation(world)
    restored.restore(sim.state())
    for other in sc.load(tmp_path / "a", world=world), sim.fork(), restored:
        assert difference(other.params, sim.params) is None
        assert (other.params.share, other.params.wards[0].beds) == (0.1, 10)
    registry = sc.Registry()
    registry.add_world("Hospital", world)
    assert Replay(tmp_path / "recording", registry).note is None
    shown = json.loads((tmp_path / "recording/manifest.json").read_text())["params"]
    assert shown["share"] == 0.1 and "hidden" not in shown


def test_a_change_is_validated_once_and_the_others_not_again(tmp_path):
    world = make_world()
    sim = sc.Simulation(world, params=GIVEN)
    sim.run(steps=1)
    sim.save(tmp_path / "a")
    sc.load(tmp_path / "a", world=world, params={"lambda": 8}).save(tmp_path / "b")
    changes = {"share": 30, "wards.0.Beds": 7}
    params = sc.load(tmp_path / "b", world=world, params=changes).params
    wanted = world.Params(**GIVEN | {"lambda": 8, "share": 30, "wards": [{"Beds": 7}]})
    assert difference(params, wanted) is None and (params.twice, params.cached) == (16, 9)
    with pytest.raises(sc.InputError, match="did you mean 'lambda'"):
        sc.load(tmp_path / "a", world=world, params={"lamda": 1})


@pytest.mark.parametrize("data", [lambda: 0, np.mean, pydantic.SecretStr("word")])
def test_one_without_a_stored_form_is_named_but_can_be_forked_and_recorded(data, tmp_path):
    sim = sc.Simulation(make_world(), params={"data": data})
    with pytest.raises(sc.StateError, match=r"params\.data"):
        sim.save(tmp_path / "a")
    sim.record(tmp_path / "recording").close()
    assert sim.fork().params.data is data and not (tmp_path / "a").exists()
    assert "word" not in (tmp_path / "recording/manifest.json").read_text()


def test_a_stored_state_names_no_function_of_a_library():
    sim = sc.Simulation(make_world(), params={"data": halve})
    state = sim.state()
    state["params"][state["params"].index("data", 3) + 1] = ["definition", "shutil", "rmtree"]
    with pytest.raises(sc.InputError, match="shutil:rmtree"):
        sim.restore(state)


def test_a_model_may_gain_a_parameter(tmp_path):
    class Old(sc.World):
        class Params(sc.Params):
            share: Annotated[float, pydantic.AfterValidator(lambda x: x / 100)] = 50

    sc.Simulation(Old, params={"share": 10}).save(tmp_path / "a")

    class New(sc.World):
        class Params(Old.Params):
            sizes: tuple[int, ...] = [1]

    params = sc.load(tmp_path / "a", world=New).params
    assert (params.share, params.sizes) == (0.1, (1,))


def test_an_iterator_is_not_used_up(tmp_path):
    class Arriving(sc.World):
        class Params(sc.Params):
            times: Iterable[int] = ()

    sim = sc.Simulation(Arriving, params={"times": [1, 2]})
    sim.record(tmp_path / "recording").close(), sim.fork()
    with pytest.raises(sc.StateError, match="times"):
        sim.save(tmp_path / "a")
    assert list(sim.params.times) == [1, 2]
