"""The parts of a run on ranks that need no MPI, against obvious references."""

import math
from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import swarmcore as sc
from swarmcore.cluster.communicator import Packet, unpack
from swarmcore.cluster.partition import BoxPartition
from swarmcore.cluster.shard import Shard
from swarmcore.kernel.exact import exact_sum, merge_sums, partial_sum
from swarmcore.model.population.core import core_of
from swarmcore.runtime.simulation import internals_of


@given(st.lists(st.lists(st.floats()), min_size=1, max_size=4))
def test_merged_partial_sums_are_the_exact_sum(parts):
    merged = merge_sums([partial_sum(np.array(part, float)) for part in parts])
    np.testing.assert_equal(merged, exact_sum(np.array([x for part in parts for x in part], float)))


def test_a_parcel_brings_arrays_back_as_views():
    value = {"a": np.arange(5, dtype="i1"), "b": np.linspace(0, 1, 7), "c": ["text", None]}
    packet = Packet(value)
    packet.write(data := np.empty(packet.size, np.uint8))
    np.testing.assert_equal(unpack(data), value)
    assert np.shares_memory(unpack(data)["b"], data)


@given(st.lists(st.tuples(st.sets(st.integers(0, 40)), st.booleans()), max_size=8))
def test_rows_come_and_go_and_keep_their_values_and_id_order(rounds):
    with sc.Simulation("flock", agents={"bird": 0}) as sim:
        birds, present = sim.world.birds, set()
        shard = Shard(internals_of(sim).context.engine, core_of(birds).data)
        for ids, as_ghosts in rounds:
            shard.leave(np.sort(shard.rows_of(np.array([*(ids & present)], np.int64))))
            new = np.array([*(ids - present)], np.int64)[::-1]
            shard.arrive({"id": new, "vx": new / 2}, as_ghosts)
            assert birds.ids.tolist() == sorted(present ^ ids)
            shard.drop_ghosts()
            present = present - ids if as_ghosts else present ^ ids
            assert birds.ids.tolist() == sorted(present)
            assert (birds["vx"] == birds.ids / 2).all()


@given(st.integers(2, 9), st.integers(0, 99), st.floats(0, 12), st.tuples(*[st.booleans()] * 2))
def test_each_rank_is_sent_every_point_in_reach_of_its_own(ranks, seed, reach, wrap):
    low, size = np.array([-3, 2]), np.array([10, 7])
    points = low + size * np.random.default_rng(seed).random((60, 2)) ** 2
    comm = SimpleNamespace(size=ranks, rank=0, all=lambda value, what: [value])
    boxes = BoxPartition(comm, "xyz", low, size, wrap)
    boxes.cut([list(points.T)])
    owners = boxes.owners(list(points.T))
    assert np.bincount(owners).max() <= math.ceil(60 / ranks) + 1
    offsets = abs(points[:, None] - points)
    close = (
        np.linalg.norm(np.where(wrap, np.minimum(offsets, size - offsets), offsets), axis=2)
        <= reach
    )
    for comm.rank in range(ranks):
        own = np.flatnonzero(owners == comm.rank)
        assert set(boxes.outside(list(points.T))) == set(range(60)) - set(own)
        near = boxes.near(list(points[own].T), reach)
        for other in set(range(ranks)) - {comm.rank}:
            needed = np.flatnonzero(close[own][:, owners == other].any(axis=1))
            assert set(needed) <= set(near.get(other, ()))
