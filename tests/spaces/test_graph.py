"""Graphs, their ranges and their builders, against NetworkX."""

import itertools
import pickle
from collections import Counter

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.kernel.random import Random
from swarmcore.spaces.discrete.graph import Graph
from swarmcore.spaces.discrete.ranges import Anywhere, Hops, Moore, Nothing, OwnCell
from swarmcore.spaces.discrete.stencils import HIT

SIZES = st.integers(0, 4) | st.just(2**31 - 1)
RANGES = st.builds(Hops, SIZES, st.booleans()) | st.sampled_from(
    [OwnCell(), Nothing(), Anywhere(), Anywhere(own=False)]
)
BUILDERS = {
    "uniform": Graph.uniform,
    "clustered": Graph.clustered,
    "small_world": lambda n, degree, random: Graph.small_world(n, degree, 0.5, random),
    "scale_free": Graph.scale_free,
}


@settings(max_examples=400)
@given(st.integers(1, 9), st.booleans(), RANGES, st.data())
def test_ranges_match_networkx(n, directed, reach, data):
    nodes = st.integers(0, n - 1)
    edges = data.draw(st.lists(st.tuples(nodes, nodes), max_size=20))
    blocked = data.draw(st.sets(nodes, max_size=3))
    size = data.draw(SIZES)
    graph = Graph(n, edges, directed=directed, blocked=blocked)
    edges = sorted({*edges, *([] if directed else [(b, a) for a, b in edges])})
    assert list(map(tuple, graph.edges.tolist())) == edges
    model = nx.empty_graph(n, nx.DiGraph)
    model.add_edges_from(edge for edge in edges if edge[1] not in blocked)
    limit = {Hops: size, Anywhere: n}.get(type(reach), 0)
    for centre in range(n):
        hops = dict.fromkeys(range(n), n) if isinstance(reach, Anywhere) else {}
        hops |= nx.single_source_shortest_path_length(model, centre, limit)
        ids = sorted(set(hops) - blocked - (set() if reach.own else {centre}))
        hits = np.frombuffer(graph._hits(centre, reach, size), HIT)
        assert hits["row"].tolist() == ids
        assert hits["d2"].tolist() == [hops[cell] ** 2 for cell in ids]
        assert not hits["offset"].any()
        assert [c for c in range(-1, n + 1) if graph._holds(centre, reach, size, c)] == ids


def test_wide_and_deep_searches():
    graph = Graph.scale_free(5000, 6, 1)
    near = nx.single_source_shortest_path_length(graph.to_networkx(), 7, 3)
    assert graph.around(7, 3).tolist() == sorted(near)
    assert np.array_equal(Graph.ring(300_000).around(5, 2**31 - 1), np.arange(300_000))


def test_labels_from_zero_are_ids_and_arrays_follow_the_list():
    options = {"capacity": [5, 6, 7], "blocked": [True, False, False]}
    made = Graph([2, 0, 1], [(2, 0)], positions=[(2, 2), (0, 0), (1, 1)], weights=[3], **options)
    for graph in (made, pickle.loads(pickle.dumps(made))):
        assert (graph.labels, graph.id_of(2), graph.edges.tolist()) == ((0, 1, 2), 2, [[2, 0]])
        assert (graph.capacity.tolist(), graph.blocked.tolist()) == ([6, 7, 5], [0, 0, 1])
        assert (graph.positions[:, 0].tolist(), graph.weights.tolist()) == ([0, 1, 2], [3])


def test_weights_come_from_networkx_and_go_back():
    model = nx.MultiGraph([("a", "b", {"weight": 2, "km": 7}), ("a", "b", {"weight": 3})])
    model.add_edge("b", "c")
    back = Graph.from_networkx(model).to_networkx()
    assert list(back.edges(data="weight")) == [("a", "b", 2), ("b", "c", 1)]
    assert Graph.from_networkx(nx.DiGraph([(0, 1, {"km": 7})]), weight="km").weights == [7]
    assert Graph.from_networkx(model, weight=None).weights is None
    with pytest.raises(InputError, match="no edge has the attribute 'miles'"):
        Graph.from_networkx(model, weight="miles")
    with pytest.raises(InputError, match=r"edge \(0, 1\) is 'far'; .* weight=None"):
        Graph.from_networkx(nx.Graph([(0, 1, {"weight": "far"})]))


def test_weights_come_from_a_table():
    ends = {"from": [1, 0], "to": [2, 1]}
    assert Graph(3, pa.table({"weight": [5, 4], **ends})).weights.tolist() == [4, 5]
    assert Graph(3, pa.table({**ends, "km": [5, 4]}), weights="km").weights.tolist() == [4, 5]
    for edges, weights, message in [
        (pa.table({**ends, "km": [5, 4]}), None, "as weights= says"),
        (pa.table(ends), "km", "'km'"),
        (pa.table({**ends, "weight": [5, None]}), None, "missing"),
        ([(0, 1)], [1, 2], "each of the 1 edges"),
        ([(0, 1)], [np.nan], "is nan"),
        ([(0, 1)], "km", "cannot be 'km'"),
    ]:
        with pytest.raises(InputError, match=message):
            Graph(3, edges, weights=weights)


def test_labels():
    roads, where = [("b", "a"), ("a", (1, 2))], {"a": (0, 1), "b": (2, 3), (1, 2): (4, 5)}
    made = Graph(["b", "a", (1, 2)], roads, blocked=[(1, 2)], capacity=[1, 2, 3], positions=where)
    for graph in (made, pickle.loads(pickle.dumps(made))):
        assert (graph.labels, graph.id_of("a"), graph.shape) == (("b", "a", (1, 2)), 1, (3,))
        assert graph.edges.tolist() == [[0, 1], [1, 2]]
        assert graph.around(0, 2).tolist() == [0, 1]
        assert graph.centres().tolist() == [[2, 3], [0, 1], [4, 5]]
        assert graph.capacity.tolist() == [1, 2, 3]
    assert Graph(2, []).centres() is None


@pytest.mark.parametrize(
    "model",
    [nx.grid_2d_graph(3, 4), nx.gn_graph(20, seed=1), nx.random_geometric_graph(20, 0.3, seed=1)],
)
def test_networkx_there_and_back(model):
    back = Graph.from_networkx(model).to_networkx()
    assert (type(back), list(back), back.adj) == (type(model), list(model), model.adj)
    assert dict(back.nodes("pos")) == {n: p and tuple(p) for n, p in model.nodes("pos")}


@pytest.mark.parametrize("name", BUILDERS)
@given(n=st.integers(3, 30), seed=st.integers(0, 2**64 - 1), data=st.data())
def test_builders_give_simple_graphs_of_the_degree(name, n, seed, data):
    half = data.draw(st.integers(name == "scale_free", (n - 1) // 2))
    edges = set(map(tuple, BUILDERS[name](n, 2 * half, seed).edges.tolist()))
    assert edges == {(b, a) for a, b in edges if a != b}
    assert len(edges) == 2 * half * n - (half * (half + 1) if name == "scale_free" else 0)


@pytest.mark.parametrize("build", BUILDERS.values(), ids=BUILDERS)
def test_builders_follow_the_seed(build):
    random = Random(5)
    assert np.array_equal(build(50, 4, random).edges, build(50, 4, 5).edges)
    assert not np.array_equal(build(50, 4, random).edges, build(50, 4, 5).edges)


@pytest.mark.parametrize("degree", [1, 4])
def test_uniform_favours_no_pair(degree):
    graphs = (Graph.uniform(6, degree, seed) for seed in range(1000))
    counts = Counter(tuple(edge) for graph in graphs for edge in graph.edges.tolist())
    assert list(counts.values()) == pytest.approx([200 * degree] * 30, abs=55)


def test_clustered_links_the_closest_pairs():
    graph = Graph.clustered(60, 4.5, 3)
    at = graph.positions
    pairs = sorted(
        itertools.combinations(range(60), 2), key=lambda p: np.hypot(*at[p[0]] - at[p[1]])
    )
    assert set(graph.to_networkx().edges) == set(pairs[:135])
    assert len(Graph.clustered(1, 0, 1)) == len(Graph.uniform(1, 0, 1)) == 1


def test_rewiring_a_ring_shortens_paths_and_keeps_clusters():
    ring = Graph.ring(400, 6).to_networkx()
    assert ring.adj == nx.circulant_graph(400, [1, 2, 3]).adj
    assert Graph.small_world(400, 6, 0, 1).to_networkx().adj == ring.adj
    small = Graph.small_world(400, 6, 0.1, 1).to_networkx()
    assert len(small.edges - ring.edges) == pytest.approx(120, abs=35)
    assert nx.average_clustering(small) == pytest.approx(0.6 * 0.9**3, abs=0.05)
    assert nx.average_shortest_path_length(small) < 7


def test_scale_free_degrees_follow_the_power_law():
    degrees = np.bincount(Graph.scale_free(50_000, 4, 1).edges[:, 0])
    for k in (2, 3, 5, 10, 20):
        assert np.mean(degrees >= k) == pytest.approx(6 / (k * (k + 1)), rel=0.1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Graph(0, []), "nodes is 0"),
        (lambda: Graph(2**31, []), "number of nodes"),
        (lambda: Graph(range(10**14), []), "GB"),
        (lambda: Graph(range(10**30), []), "too many"),
        (lambda: Graph(["a", "a"], []), "two nodes"),
        (lambda: Graph({"a", "b"}, []), "order"),
        (lambda: Graph([[1]], []), "hashed"),
        (lambda: Graph(3, [(0, 3)]), r"\(0, 3\) leads to a missing node"),
        (lambda: Graph(["a"], [("a", "b")]), "missing node: there is no node 'b'"),
        (lambda: Graph(["a"], [("a",)]), "not a pair"),
        (lambda: Graph(3, [(0, 1, 2)]), "pairs"),
        (lambda: Graph(3, [(0, 1.5)]), "pairs"),
        (lambda: Graph(3, None), "give a list"),
        (lambda: Graph(3, [], blocked=[3]), "node is 3"),
        (lambda: Graph(1, [], positions=[(0, np.nan)]), "nan"),
        (lambda: Graph(2, [], positions={0: (0, 0)}), "each of the 2"),
        (lambda: Graph(3, []).range(Moore()), "use Hops"),
        (lambda: Graph.from_networkx([]), "NetworkX"),
        (lambda: Graph.uniform(5, 5, 1), "0 to 4"),
        (lambda: Graph.uniform(5, np.nan, 1), "nan"),
        (lambda: Graph.uniform(5, 2, None), "seed"),
        (lambda: Graph.uniform(10**9, 10**6, 1), "GB"),
        (lambda: Graph.ring(9, 3), "even"),
        (lambda: Graph.small_world(9, 2, 1.5, 1), "rewire"),
        (lambda: Graph.scale_free(9, 0, 1), "degree is 0"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_graph_is_made_exactly_once():
    with pytest.raises(StateError):
        Graph(1, []).__init__(2, [])
    with pytest.raises(StateError):
        pickle.dumps(Graph.__new__(Graph))
