"""The ends of links that a rank holds, as records that can travel."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from swarmcore.model.bonds cimport Agent, Bond, BondList, Bonds
from swarmcore.model.engine cimport Cohort
from swarmcore.model.table cimport Table, address

import numpy as np

ctypedef packed struct End:
    int64_t holder
    int64_t other
    double weight
    uint8_t cohort  # of the holder
    uint8_t other_cohort
    uint8_t layer
    uint8_t inward

END = np.dtype([
    ("holder", "i8"), ("other", "i8"), ("weight", "f8"), ("cohort", "u1"), ("other_cohort", "u1"),
    ("layer", "u1"), ("inward", "u1"),
])


def link_counts(Bonds bonds not None):
    """By layer, of the links whose source is here."""
    return [bonds.counts[layer] for layer in range(bonds.n_layers)]


cdef Py_ssize_t list_ends(Cohort cohort, const int32_t[:] rows, bint foreign, End* ends) noexcept:
    cdef Bonds bonds = cohort.bonds
    cdef BondList* held
    cdef Bond* bond
    cdef Py_ssize_t count = 0
    cdef int32_t row
    cdef int inward, k
    for row in rows:
        for inward in range(2):
            held = bonds.list_of(Agent(cohort.number, row), inward)
            for k in range(0 if held == NULL else held.count):
                bond = &held.at[k]
                if bond.row < 0 or (foreign and bonds.row_of(bond) >= 0):
                    continue
                if ends != NULL:
                    ends[count] = End(cohort.table.ids[row], bond.id, bond.weight, cohort.number,
                                      bond.cohort, bond.layer, inward)
                count += 1
    return count


def ends_of(Cohort cohort not None, rows, bint foreign=False):
    """What these rows hold; if `foreign`, only of links whose other end is on another rank."""
    if cohort.bonds.slots[cohort.number] == NULL:
        return np.empty(0, END)
    rows = rows.astype(np.int32)
    ends = np.empty(list_ends(cohort, rows, foreign, NULL), END)
    list_ends(cohort, rows, foreign, <End*>address(ends.view(np.uint8)))
    return ends


def release(Cohort cohort not None, rows):
    """Forget what these rows hold, and leave the other ends as they are."""
    for row in rows.tolist() if cohort.bonds.slots[cohort.number] != NULL else ():
        cohort.bonds.release(Agent(cohort.number, row))


def change_ends(Bonds bonds not None, ends, bint cut):
    """Make or cut those of these ends whose holder is here."""
    data = np.ascontiguousarray(ends, END).view(np.uint8)
    cdef const End* end = <End*>address(data)
    cdef Agent holder
    cdef Py_ssize_t _
    for _ in range(len(ends)):
        holder = Agent(end.cohort, (<Table>bonds.tables[end.cohort]).row_of(end.holder))
        if holder.row >= 0 and cut:
            bonds.let_go(holder, end.inward, end.layer, end.other)
        elif holder.row >= 0:
            bonds.hold(
                holder, end.inward, Bond(end.other, end.weight, 0, end.other_cohort, end.layer)
            )
        end += 1
