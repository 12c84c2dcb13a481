"""A layer of links, as its world reads and changes it."""

from libc.stdint cimport int32_t, int64_t

from swarmcore.model.engine cimport Engine, PopulationData
from swarmcore.model.link_store cimport MOST, AgentRow, LinkList, LinkStore
from swarmcore.model.phase.global_lookup cimport locate
from swarmcore.spaces.cell_list cimport Hit

import numpy as np

from swarmcore.kernel.arguments import all_present, whole_numbers
from swarmcore.kernel.errors import InputError, StateError
from swarmcore.spaces.tables import columns_of, ends_and_weights, is_table


cdef tuple read_table(table, weight):
    if not is_table(table):
        raise InputError(
            f"{table!r:.80} is no table of links; give targets too, or a table with the columns "
            '"source" and "target"'
        )
    return ends_and_weights(table, weight, "links", "weight")


cdef class Links:
    """Weighted links between agents of any populations. Made by `World.add_links`."""

    cdef Engine engine
    cdef LinkStore links
    cdef readonly int _number
    cdef readonly str name

    def __cinit__(self, Engine engine not None, str name not None, bint directed=True):
        self.engine, self.links, self.name = engine, engine.links, name
        self._number = self.links.n_layers
        if self._number >= MOST:
            raise InputError(f"a simulation has at most {MOST} layers of links; use fewer")
        self.links.layers[name] = self._number
        self.links.n_layers += 1
        self.links.mutual[self._number] = not directed

    @property
    def directed(self):
        return not self.links.mutual[self._number]

    def __len__(self):
        """An undirected link counts once."""
        return self._arrows() >> self.links.mutual[self._number]

    def _arrows(self):
        return self.links.counts[self._number]

    def __repr__(self):
        return f"<{len(self)} links of layer {self.name!r}>"

    cdef AgentRow find(self, int64_t id) except *:
        cdef Hit hit
        if locate(self.engine, id, &hit):
            return AgentRow(hit.source, hit.row)
        raise StateError(f"there is no agent {id}: it was removed, or never existed")

    def _read(self, sources, targets, weights):
        """Three flat arrays, by source and then target, so that every list grows at its end."""
        sources, targets = whole_numbers(sources), whole_numbers(targets)
        given = [sources, targets, 0.0 if weights is None else weights]
        given = [np.asarray(all_present(each)) for each in given]
        if any([ids.size and ids.dtype.kind not in "iu" for ids in given[:2]]):
            raise InputError(f"the ends are {sources!r:.60} and {targets!r:.60}; give agents' ids")
        try:
            given = [values.ravel() for values in np.broadcast_arrays(*given)]
        except ValueError:
            raise InputError(
                f"the sources, targets and weights have shapes {[a.shape for a in given]}; give "
                "one of each, or as many as of the others"
            ) from None
        for id in given[0][given[0] == given[1]][:1]:
            raise InputError(f"agent {id} cannot be linked to itself; leave that link out")
        if not np.isfinite(given[2]).all():
            raise InputError("a link's weight is not finite; give real numbers")
        self.engine.check_idle()
        if not self.directed:  # add each reverse beside it, so both get the last weight
            twins = given[1], given[0], given[2]
            given = [np.column_stack(pair).ravel() for pair in zip(given, twins)]
        order = np.lexsort((given[1], given[0]))
        return given[0][order].astype(np.int64), given[1][order].astype(np.int64), given[2][order]

    def _change(self, sources, targets, weights):
        """Make links, or cut them if there are no weights. A bad one changes nothing."""
        cdef const int64_t[:] source, target
        cdef const double[:] weight
        cdef Py_ssize_t k
        source, target, weight = self._read(sources, targets, weights)
        for k in range(len(source)):
            self.find(source[k])
            self.find(target[k])
        for k in range(len(source)):
            if weights is None:
                self.links.cut(self.find(source[k]), self.find(target[k]), self._number)
            else:
                self.links.link(self.find(source[k]), self.find(target[k]), self._number, weight[k])

    def add(self, sources, targets=None, weight=None):
        """Link ids to ids: one of each, arrays, or a table of `source`, `target` and `weight`.

        The weight is 1 unless given. A link that is there gets the new weight.
        """
        if targets is None:
            sources, targets, weight = read_table(sources, weight)
        weight = 1.0 if weight is None else weight
        self._change(sources, targets, np.asarray(all_present(weight), float))

    def remove(self, sources, targets=None):
        """Cut links between living agents, where there are any. It takes a table too."""
        if targets is None:
            has_weights = is_table(sources) and "weight" in dict(columns_of(sources))
            sources, targets, _ = read_table(sources, "weight" if has_weights else 1.0)
        self._change(sources, targets, None)

    def _ends(self, int64_t id, bint inward):
        self.engine.check_idle()
        cdef LinkList* links = self.links.list_of(self.find(id), inward)
        cdef int k
        return np.array([
            links.at[k].id for k in range(0 if links == NULL else links.count)
            if links.at[k].layer == self._number and links.at[k].row >= 0
        ], np.int64)

    def out_of(self, id):
        """The ids that this one links to."""
        return self._ends(id, False)

    def into(self, id):
        """The ids that link to this one."""
        return self._ends(id, True)

    def table(self):
        """Arrays of each link's `source`, `target` and `weight`, by source and then target.

        An undirected link has a row for each way.
        """
        cdef PopulationData population
        cdef LinkList* links
        cdef Py_ssize_t count = 0, k
        cdef int32_t row
        sources, targets = np.empty((2, self.links.counts[self._number]), np.int64)
        weights = np.empty(len(sources))
        cdef int64_t[:] source = sources, target = targets
        cdef double[:] weight = weights
        self.engine.check_idle()
        for population in self.engine.populations:
            for row in range(population.table.rows if self.links.slots[population.number] else 0):
                links = self.links.list_of(AgentRow(population.number, row), False)
                for k in range(0 if links == NULL else links.count):
                    if links.at[k].layer == self._number and links.at[k].row >= 0:
                        source[count], target[count] = population.table.ids[row], links.at[k].id
                        weight[count] = links.at[k].weight
                        count += 1
        order = np.argsort(sources, kind="stable")
        return {"source": sources[order], "target": targets[order], "weight": weights[order]}

    def to_networkx(self):
        """A graph of all living agents, with their columns as attributes, and these links."""
        import networkx

        graph = (networkx.DiGraph if self.directed else networkx.Graph)(name=self.name)
        for population in self.engine.world.populations.values():
            columns = {name: values.tolist() for name, values in population.table().items()}
            graph.add_nodes_from(
                [(row[0], dict(zip(columns, row))) for row in zip(*columns.values())]
            )
        graph.add_weighted_edges_from(zip(*[values.tolist() for values in self.table().values()]))
        return graph

    def state(self):
        return self.table()

    def restore(self, state):
        self.add(state["source"], state["target"], state["weight"])
