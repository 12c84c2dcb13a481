"""Small worlds for the tests of regions, rasters and the atlas."""

import numpy as np
import shapely
import shapely.affinity

import swarmcore as sc
import swarmcore_maps as maps

X, Y = 630_000.0, 4_830_000.0  # in Toronto
UTM = "EPSG:32617"


def simulate(setup, **methods):
    """A simulation of a world that has this setup()."""
    return sc.Simulation(type("Place", (sc.World,), {"setup": setup, **methods}), seed=1)


def made(cls, source, **options):
    """A layer in a world of its own."""

    def setup(self):
        self.layer = cls(self, source, **options)

    return simulate(setup).world.layer


def region_map(shapes, **columns):
    return maps.RegionMap(np.array(shapes, object), {k: np.array(v) for k, v in columns.items()})


def squares(width, height, side=100.0, x=X, y=Y):
    """By column, and then by row."""
    return [
        shapely.box(x + i * side, y + j * side, x + (i + 1) * side, y + (j + 1) * side)
        for i in range(width)
        for j in range(height)
    ]


def hill():
    values = np.add.outer(np.arange(12.0), np.arange(8.0) / 10)
    values[3, 2:5] = np.nan
    return maps.RasterMap(values, X, Y, 25.0)


def districts():
    """Three by two squares, turned so that no border is level."""
    shapes = [shapely.affinity.rotate(each, 10, (X + 150, Y + 100)) for each in squares(3, 2)]
    return region_map(shapes, people=np.arange(6) * 10, name=np.array(list("abcdef"), object))


class Person(sc.State):
    total: float = 0
    district: int = -1


def look_down(me):
    world, here = me.world, me.position
    height, district = world.elevation.at(here), world.districts.at(here)
    if height == height:
        me.total += height + world.water.at(here)
    if district is not None:
        me.district = district
        me.total += world.districts.fields["people"].at(here) + world.districts.centre(district)[0]
    me.total += world.is_wet.at(here) + world.water.at(here, 0)
    me.total += world.elevation.cell_at(here) or 0
    me.move(me.random.direction())


def hop(me):
    me.total += me.location.people
    me.move_to(me.random.choice(me.mobility_field()))


def climb(me):
    world = me.world
    me.total += me.location.elevation + (
        world.districts.at(world.elevation.centre(me.location_id)) or 0
    )
    me.add(me.location, water=0.5)
    me.move_to(me.random.choice(me.mobility_field()))


class Valley(sc.World):
    """Agents in continuous space, on regions and on a raster."""

    class Params(sc.Params):
        walkers: int = 60
        rain: float = 1.0

    def setup(self):
        self.districts = maps.Regions(self, districts(), name="districts")
        self.elevation = maps.Raster(self, hill(), name="elevation")
        self.water = self.add_field("water", self.elevation)
        self.is_wet = self.add_field("is_wet", self.districts, bool)
        self.walkers = self.add_population("walkers", Person, self.districts.plane(), max_speed=1)
        own = {"perception": sc.OwnCell(), "mobility": 1}
        self.hoppers = self.add_population("hoppers", Person, self.districts, **own)
        self.climbers = self.add_population("climbers", Person, self.elevation, **own)

    def populate(self):
        count = self.params.walkers
        self.walkers.add(count, at=self.districts.random_points(self.random, count=count))
        self.hoppers.add(30)
        self.climbers.add(10)

    def step(self):
        self.water.values += self.params.rain * (self.elevation.values < self.steps)
        self.is_wet[self.steps % 6] = True
        self.districts["people"] += 1
        self.walkers.ask(look_down)
        self.hoppers.ask(hop)
        self.climbers.ask(climb)

    def metrics(self):
        return {"total": self.walkers["total"].sum(), "water": self.water.sum()}
