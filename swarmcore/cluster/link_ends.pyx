"""The ends of links that a rank holds, as records that can travel."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from swarmcore.model.engine cimport PopulationData
from swarmcore.model.link_store cimport AgentRow, LinkEnd, LinkList, LinkStore
from swarmcore.model.table cimport Table, address

import numpy as np

ctypedef packed struct EndRecord:
    int64_t holder
    int64_t other
    double weight
    uint8_t population  # of the holder
    uint8_t other_population
    uint8_t layer
    uint8_t inward

END = np.dtype([
    ("holder", "i8"), ("other", "i8"), ("weight", "f8"), ("population", "u1"),
    ("other_population", "u1"), ("layer", "u1"), ("inward", "u1"),
])


def link_counts(LinkStore links not None):
    """For each layer, the number of links whose source is on this rank."""
    return [links.counts[layer] for layer in range(links.n_layers)]


cdef Py_ssize_t list_ends(PopulationData population, const int32_t[:] rows, bint foreign,
                          EndRecord* ends) noexcept:
    cdef LinkStore links = population.links
    cdef LinkList* held
    cdef LinkEnd* each
    cdef Py_ssize_t count = 0
    cdef int32_t row
    cdef int inward, k
    for row in rows:
        for inward in range(2):
            held = links.list_of(AgentRow(population.number, row), inward)
            for k in range(0 if held == NULL else held.count):
                each = &held.at[k]
                if each.row < 0 or (foreign and links.row_of(each) >= 0):
                    continue
                if ends != NULL:
                    ends[count] = EndRecord(
                        population.table.ids[row], each.id, each.weight, population.number,
                        each.population, each.layer, inward,
                    )
                count += 1
    return count


def ends_of(PopulationData population not None, rows, bint foreign=False):
    """The link ends of these rows; if `foreign`, only those that lead to another rank."""
    if population.links.slots[population.number] == NULL:
        return np.empty(0, END)
    rows = rows.astype(np.int32)
    ends = np.empty(list_ends(population, rows, foreign, NULL), END)
    list_ends(population, rows, foreign, <EndRecord*>address(ends.view(np.uint8)))
    return ends


def release(PopulationData population not None, rows):
    """Drop the link ends of rows that are leaving this rank. The opposite ends stay."""
    for row in rows.tolist() if population.links.slots[population.number] != NULL else ():
        population.links.release(AgentRow(population.number, row))


def change_ends(LinkStore links not None, ends, bint cut):
    """Make or cut those of these ends whose holder is here."""
    data = np.ascontiguousarray(ends, END).view(np.uint8)
    cdef const EndRecord* end = <EndRecord*>address(data)
    cdef AgentRow holder
    cdef Py_ssize_t _
    for _ in range(len(ends)):
        holder = AgentRow(end.population, (<Table>links.tables[end.population]).row_of(end.holder))
        if holder.row >= 0 and cut:
            links.remove_end(holder, end.inward, end.layer, end.other)
        elif holder.row >= 0:
            other = LinkEnd(end.other, end.weight, 0, end.other_population, end.layer)
            links.add_end(holder, end.inward, other)
        end += 1
