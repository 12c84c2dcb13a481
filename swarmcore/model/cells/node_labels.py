"""Labels of a graph's nodes where ids are usual: in moves, in fields and in stored states."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.arguments import by_position
from swarmcore.kernel.errors import InputError, OutOfMobilityFieldError
from swarmcore.spaces.discrete.graph import listed_ids
from swarmcore.spaces.discrete.graph_input import Nodes
from swarmcore.spaces.scalars import shown

IN_A_MOVE = 'give a cell, or say which it is with by="label" or by="id"'
IN_A_FIELD = "use field.values, which is by id, with graph.id_of(label)"
IDS_ARE_LABELS = "ids_are_labels"  # the key that marks a state as having the present ids


def node_id(nodes: Nodes | None, node: Any, by: Any, remedy: str) -> Any:
    """The id for a label. Anything else stays as it is. `by` says which a number is."""
    if by not in (None, "id", "label"):
        raise InputError(f'by is {shown(by)}; give "id", "label" or None')
    if nodes is None or by == "id":
        return node
    return nodes.id_of(node) if by == "label" else nodes.label_or_id(node, remedy)


def goal_of_move(nodes: Nodes | None, goal: Any, by: Any) -> Any:
    try:
        return node_id(nodes, goal, by, IN_A_MOVE)
    except InputError as error:
        raise OutOfMobilityFieldError(str(error)) from None


def goals_of_moves(nodes: Nodes | None, goals: Any, by: Any, chosen: Any, count: int) -> Any:
    """Ids for a batch, of which only the `chosen` move. An entry of -1 is nowhere."""
    if nodes is None or by not in (None, "label"):
        return goal_of_move(None, goals, by)
    if nodes.is_one(goals):
        return goal_of_move(nodes, goals, by)
    if by is None and _are_plain_ids(nodes, goals):
        return goals
    given = goals.tolist() if isinstance(goals, np.ndarray) else list(goals)
    if len(given) != count:
        raise InputError(f"there are {len(given)} cells; give one, or {count}")
    ids = [-1] * count
    for k in chosen.tolist():
        if nodes.find(given[k]) is not None or given[k] == given[k] != -1:  # NaN is nowhere too
            is_whole = isinstance(given[k], float) and given[k].is_integer()
            ids[k] = goal_of_move(nodes, int(given[k]) if is_whole else given[k], by)
            if not isinstance(ids[k], Integral):
                raise OutOfMobilityFieldError(f"there is no node {shown(given[k])}; give a label")
    return ids


def _are_plain_ids(nodes: Nodes, values: Any) -> bool:
    """Whether this is an array of ids or -1, none of which is another node's label."""
    if not (isinstance(values, np.ndarray) and values.ndim == 1):
        return False
    if not nodes.has_numbers or values.dtype.kind not in "iu":
        return not nodes.has_numbers and values.dtype.kind in "iuf"
    ids = values[values != -1] if nodes.find(-1) is None else values
    return bool(((ids >= 0) & (ids < nodes.count)).all() and not nodes.ambiguous[ids].any())


def index_in_field(nodes: Nodes | None, index: Any) -> Any:
    """An index of a field, with ids in place of labels."""
    index = by_position(index)
    if nodes is None or _are_plain_ids(nodes, index):
        return index
    if nodes.is_one(index):
        return nodes.label_or_id(index, IN_A_FIELD)
    if isinstance(index, list | np.ndarray) and len(index):
        items = index.tolist() if isinstance(index, np.ndarray) else index
        if not isinstance(items[0], bool | np.bool_):
            return np.array([nodes.label_or_id(item, IN_A_FIELD) for item in items])
    return index


def numbering_mark(*spaces: Any) -> dict[str, bool]:
    """For a state or a recording. It is empty wherever every version has given the same ids."""
    return {} if all(listed_ids(space) is None for space in spaces) else {IDS_ARE_LABELS: True}


def present_ids(space: Any, state: dict[str, Any], warn: bool = True) -> NDArray[np.int64] | None:
    """By id in a stored state or a manifest, that node's id now. None if they are the same."""
    if IDS_ARE_LABELS in state or (ids := listed_ids(space)) is None:
        return None
    if warn:
        warnings.warn(
            f"this state numbers the nodes of {space!r} in the order in which they were listed, "
            "but now their labels are their ids. Agents and fields stay on their nodes. Convert "
            "any ids of nodes that the model keeps in columns, attributes or journeys: the stored "
            "id k stands for the k-th node listed",
            stacklevel=2,
        )
    return ids
