"""Worlds of one population with a State alone, for the tests of rules."""

import swarmcore as sc


def town(state, *rules, space=None, count=4, at=None, columns=None, setup=None, **options):
    """Each step runs the rules in order, for `world.folk`."""

    class Town(sc.World):
        def setup(self):
            self.folk = self.add_population("folk", state, space, **options)
            if setup is not None:
                setup(self)

        def populate(self):
            self.folk.add(count=count if at is None else len(at), at=at, **(columns or {}))

        def step(self):
            for rule in rules:
                self.folk.ask(rule)

    return Town


def after(world, steps=1, *, seed=1, compile=None):
    """The simulation after those steps. By default it is run both ways, which must agree."""
    sims = [
        sc.Simulation(world, seed=seed, compile=how, threads=1, registry=sc.Registry())
        for how in ([False, True] if compile is None else [compile])
    ]
    for sim in sims:
        sim.run(steps=steps)
    assert (sims[0].digest(), sims[0].failed) == (sims[-1].digest(), sims[-1].failed)
    return sims[-1]


def column(sim, name):
    return sim.table()[name].tolist()
