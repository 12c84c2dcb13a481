"""An epidemic in homes, schools and workplaces, after Covasim, with closures, tests and tracing."""

from typing import Literal, get_args

import numpy as np

import swarmcore as sc

Stage = Literal["susceptible", "exposed", "infectious", "recovered", "dead"]
CLOSENESS = {"household": 3.0, "school": 0.6, "work": 0.6}
SCHOOLS_CLOSE, LOCKDOWN, TESTING, REOPENING = 24, 31, 40, 61  # days


class Person(sc.State):
    stage: Stage = sc.visible("susceptible")
    age: int = sc.visible(0)
    isolated_until: int = sc.visible(0)
    household: int = 0
    school: int | None = None
    work: int | None = None
    days_left: int = 0  # in its stage
    symptoms: bool = False
    diagnosed: bool = False
    infector: sc.Ref | None = None


def fall_ill(me: Person) -> None:
    me.days_left = me.days_left or max(1, round(me.random.gamma(9, 0.5)))
    me.days_left -= 1
    if me.days_left == 0 and me.stage == "exposed":
        me.stage, me.days_left = "infectious", max(1, round(me.random.gamma(16, 0.5)))
        me.symptoms = me.random.chance(0.5 + 0.004 * me.age)
    elif me.days_left == 0:
        dies = me.symptoms and me.random.chance(0.0001 * 1.09**me.age)
        me.stage = "dead" if dies else "recovered"


def meet(me: Person) -> None:
    world = me.world
    for layer, closeness in CLOSENESS.items():
        for other in me.peers(layer).where("stage", "==", "susceptible"):
            risk = (
                world.params.beta * closeness * world.open[layer] * (1 if other.age > 14 else 0.5)
            )
            if layer != "household" and max(me.isolated_until, other.isolated_until) > world.steps:
                risk *= 0.2
            if me.random.chance(risk):
                other.stage, other.infector = "exposed", me


def seek_test(me: Person) -> None:
    if me.symptoms and not me.diagnosed and me.random.chance(me.world.params.testing):
        me.diagnosed, me.isolated_until = True, me.world.steps + 14
        for layer in CLOSENESS:
            for other in me.peers(layer):
                if me.random.chance(me.world.params.tracing):
                    other.isolated_until = me.isolated_until


def synthesize(count: int, random: np.random.Generator) -> dict[str, np.ndarray]:
    """A table of people. A census file, read with pandas or Polars, would serve as well."""
    age = random.integers(0, 85, count)
    pupils, workers = age < 18, (age >= 18) & (age < 65) & (random.random(count) < 0.68)
    return {
        "age": age,
        "household": np.repeat(np.arange(count), 1 + random.poisson(1.4, count))[:count],
        "school": np.ma.array(random.integers(0, 1 + pupils.sum() // 34, count), mask=~pupils),
        "work": np.ma.array(random.integers(0, 1 + workers.sum() // 12, count), mask=~workers),
    }


class Epidemic(sc.World):
    class Params(sc.Params):
        people: int = sc.Field(5000, ge=1)
        first_cases: float = sc.Field(0.004, ge=0, le=1, description="As a share of the people")
        beta: float = sc.Field(0.025, description="The daily risk of a contact of closeness 1")
        testing: float = sc.Field(0.15, description="The daily chance of a test, with symptoms")
        tracing: float = sc.Field(0.5, description="The chance that a contact is found")

    default_steps = 90

    def setup(self) -> None:
        self.people = self.add_population("people", Person, order="by_id")
        self.open = dict.fromkeys(CLOSENESS, 1.0)

    def populate(self) -> None:
        random = np.random.default_rng(self.random.integer(0, 2**32))
        self.people.add_table(synthesize(self.params.people, random))
        self.people["stage"][self.people.random.chance(self.params.first_cases)] = "exposed"

    def step(self) -> None:
        self.open["school"] = 0.0 if SCHOOLS_CLOSE <= self.steps < REOPENING else 1.0
        self.open["work"] = 0.4 if LOCKDOWN <= self.steps < REOPENING else 1.0
        stage = self.people["stage"]
        self.people.ask(fall_ill, where=(stage == "exposed") | (stage == "infectious"))
        infectious = self.people["stage"] == "infectious"
        self.people.ask(meet, where=infectious)
        if self.steps >= TESTING:
            self.people.ask(seek_test, where=infectious)

    def metrics(self) -> dict[str, float]:
        counts = {name: self.people.count(self.people["stage"] == name) for name in get_args(Stage)}
        return {**counts, "diagnosed": self.people.count("diagnosed")}


if __name__ == "__main__":
    print(sc.run(Epidemic, seed=1)["metrics"])
