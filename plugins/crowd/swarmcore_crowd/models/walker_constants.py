"""The walker's constants. `benchmarks/fit_walker.py` fits them to the experiments."""

from typing import NamedTuple

USUAL_SPEEDS = 1.34, 0.8, 0.71  # m/s on the level, and along the incline of a stair, down and up
STANDING_WEIGHT = 2.5  # in the price of a route, somebody who stands counts as so many who walk


class WalkerConstants(NamedTuple):
    """Lengths are in m, for the default radius. Pushes are relative to the wish, which is 1."""

    time_gap: float = 0.525  # s; the default of the parameter
    file_gap: float = 1.921  # multiplies that where there is room for only a single file
    push: float = 10.243  # from another person
    push_range: float = 0.565
    wall_push: float = 12.5
    wall_range: float = 0.262
    corner_push: float = 9.511  # from each of the two walls that meet there
    corner_range: float = 0.237
    sidestep: float = 0.5  # the strength of the turn away from the more crowded side
    lane: float = 0.935  # others slow it if less far aside than this times both radii
    creep_speed: float = 0.218  # m/s, the least speed behind somebody over whom it has priority
    density_scale: float = 1.13  # from the density that it sees ahead to that of the corridor law
    density_offset: float = 0.23  # /m², added to that
    wall_share: float = 0.8  # how much a wall beside it counts as more of the crowd
    oncoming: float = 1.638  # somebody who comes the other way counts as so many
    # With a crowd behind it and room ahead, as in a door:
    jostling: float = 1.244  # how much its time gap grows, in the open
    urge: float = 1.067  # how much that shrinks, in a single file
    hurry: float = 3.975  # how much of the density ahead it disregards, if no wall is near
    free_density: float = 0.6  # /m², up to which a crowd does not make a route dearer
    crowd_price: float = 0.08  # times x (2 + x) is added to a metre, at x /m² more
    least_saving: float = 0.3  # the share of the delay ahead that a detour in a crowd must avoid
    base_delay: float = 10.0  # m that are added to that delay, so that small savings do not count
    stream_width: float = 4.2  # m, for each person a metre in the stream before a corner
    corner_power: float = 0.48  # with which the price of a crowded corner falls off
    corner_worth: float = 2.896  # how soon that price makes every detour worth taking


FITTED = WalkerConstants()
