"""The cheapest route from a place to a goal.

Every search runs backwards from the goal. A route then takes, at each node, the first edge that
lies on a cheapest way. So it is the same whether its search was plain, was guided by landmarks
(A* with the triangle inequality), or covered the whole network and is shared. Landmarks and shared
searches are made once the searches without them have cost as much.
"""

from cpython.pythread cimport WAIT_LOCK, PyThread_acquire_lock, PyThread_release_lock
from libc.stdint cimport uint8_t
from libc.stdlib cimport free, malloc

from swarmcore.kernel.platform cimport is_set
from swarmcore_maps.roads.costs cimport Tree
from swarmcore_maps.roads.network cimport LANDMARKS
from swarmcore_maps.roads.search cimport NO_WAY, clear, improve, settle

# Steps that are no exit of their node.
cdef enum:
    IS_THERE = -1
    ONTO_EDGE = -2  # onto the edge of the goal
    ONTO_TWIN = -3
    IS_LOST = -4
    MOST_EXITS = 251  # that a tree's byte can tell from those

# A node next to the start or the goal, and the cost between the two.
ctypedef struct End:
    int32_t node
    int64_t cost

# The two ends of the start's road and of the goal's: by its edge, and by the twin of that.
ctypedef struct Ends:
    End starts[2]
    End goals[2]


cdef inline Spot turned(Costs costs, Spot spot) noexcept nogil:
    return Spot(costs.network.twin[spot.edge], costs.network.length[spot.edge] - spot.along)


cdef inline bint may_turn(Costs costs, int64_t edge) noexcept nogil:
    """Onto a closed edge only from a closed one, so that nobody is trapped on a closed road."""
    cdef int32_t twin = costs.network.twin[edge]
    return twin >= 0 and (costs.barriers.seen[edge] or not costs.barriers.seen[twin])


cdef void find_ends(Costs costs, Spot start, const Goal* goal, Ends* ends) noexcept nogil:
    cdef int32_t edge = <int32_t>start.edge
    cdef Spot spot
    cdef int k
    for k in range(2):
        ends.starts[k] = ends.goals[k] = End(0, NO_WAY)
    if start.along == 0:
        ends.starts[0] = End(costs.network.start[edge], 0)
    elif start.along == costs.network.length[edge]:
        ends.starts[0] = End(costs.network.end[edge], 0)
    else:
        ends.starts[0] = End(
            costs.network.end[edge], costs.units(edge, costs.network.length[edge] - start.along)
        )
        if may_turn(costs, edge):
            ends.starts[1] = End(
                costs.network.start[edge], costs.units(costs.network.twin[edge], start.along)
            )
    for k in range(0 if goal.n_nodes else 2):
        spot = turned(costs, goal.spot) if k else goal.spot
        if spot.edge >= 0 and not costs.barriers.seen[spot.edge]:
            ends.goals[k] = End(
                costs.network.start[spot.edge], costs.units(<int32_t>spot.edge, spot.along)
            )


cdef inline int64_t estimate(const int64_t* marks, int32_t start, int32_t node) noexcept nogil:
    """No way from `start` to `node` costs less."""
    cdef int64_t least = 0
    cdef int k
    for k in range(0 if marks == NULL else 2 * LANDMARKS):
        least = max(
            least,
            marks[2 * LANDMARKS * <Py_ssize_t>node + k]
            - marks[2 * LANDMARKS * <Py_ssize_t>start + k],
        )
    return least


cdef inline void offer(Search* search, const int64_t* marks, int32_t start, int32_t node,
                       int64_t cost) noexcept nogil:
    if cost < search.labels[node].cost:
        if search.labels[node].cost == NO_WAY:
            search.labels[node].estimate = estimate(marks, start, node)
        improve(search, node, cost)


cdef void begin(Search* search, const int64_t* marks, const Goal* goal,
                const Ends* ends) noexcept nogil:
    cdef Py_ssize_t k
    cdef int32_t start = ends.starts[0].node
    for k in range(goal.n_nodes):
        offer(search, marks, start, goal.key if goal.nodes == NULL else goal.nodes[k], 0)
    for k in range(2):
        offer(search, marks, start, ends.goals[k].node, ends.goals[k].cost)


cdef Py_ssize_t search_back(Costs costs, Search* search, const Goal* goal,
                            const Ends* ends) noexcept nogil:
    """Settle every node that lies on a cheapest way. Returns how many were settled."""
    cdef const int64_t* marks = costs.marks if is_set(&costs.is_guided) else NULL
    cdef const int32_t* first = &costs.network.first_entry[0]
    cdef int32_t k, start = ends.starts[0].node
    cdef int64_t limit = 2 * NO_WAY, total
    # How far the keys of the nodes on a way may lie above its whole cost.
    cdef int64_t margin = -ends.starts[0].cost
    if ends.starts[1].cost != NO_WAY:
        margin = max(margin, estimate(marks, start, ends.starts[1].node) - ends.starts[1].cost)
    cdef Py_ssize_t settled = 0
    begin(search, marks, goal, ends)
    cdef int32_t node = settle(search, limit)
    while node >= 0:
        settled += 1
        for k in range(2):
            total = search.labels[node].cost + ends.starts[k].cost
            if node == ends.starts[k].node and total < NO_WAY:
                limit = min(limit, total + margin)
        for k in range(first[node], first[node + 1]):
            offer(search, marks, start, costs.network.entry_starts[k],
                  search.labels[node].cost + costs.by_entry[k])
        node = settle(search, limit)
    return settled


cdef inline int step_from(Costs costs, const Search* search, const Ends* ends,
                          int32_t node) noexcept nogil:
    """The place of an edge among the node's exits, or one of the steps above."""
    cdef int64_t cost = search.labels[node].cost
    cdef int32_t k
    if cost == NO_WAY or cost == 0:
        return IS_LOST if cost else IS_THERE
    for k in range(2):
        if ends.goals[k].node == node and ends.goals[k].cost == cost:
            return ONTO_TWIN if k else ONTO_EDGE
    for k in range(costs.network.first_exit[node], costs.network.first_exit[node + 1]):
        if costs.by_exit[k] + search.labels[costs.network.exit_ends[k]].cost == cost:
            return k - costs.network.first_exit[node]
    return IS_LOST


cdef const uint8_t* shared_steps(Costs costs, const Goal* goal, bint* deserves) noexcept nogil:
    """Those of the goal's tree. If it has none, `deserves` says whether to make one."""
    cdef const uint8_t* steps = NULL
    cdef Tree* tree
    deserves[0] = False
    PyThread_acquire_lock(costs.lock, WAIT_LOCK)
    if costs.tree_at[goal.key]:
        tree = &costs.trees[costs.tree_at[goal.key] - 1]
        if tree.along == goal.spot.along:
            steps, tree.is_used = tree.steps, True
    elif costs.efforts[goal.key] >= costs.network.node_count:
        costs.efforts[goal.key] = 0
        costs.lacks_room |= costs.n_trees == costs.most_trees
        deserves[0] = not costs.lacks_room and costs.network.most_exits <= MOST_EXITS
    PyThread_release_lock(costs.lock)
    return steps


cdef void share(Costs costs, const Search* search, const Goal* goal,
                const Ends* ends) noexcept nogil:
    """Keep the steps of a search that has covered the network, if there is room."""
    cdef int32_t node
    cdef uint8_t* steps = <uint8_t*>malloc(costs.network.node_count)
    if steps == NULL:
        return
    for node in range(costs.network.node_count):
        steps[node] = <uint8_t>(step_from(costs, search, ends, node) - IS_LOST)
    PyThread_acquire_lock(costs.lock, WAIT_LOCK)
    if costs.n_trees < costs.most_trees and not costs.tree_at[goal.key]:
        costs.trees[costs.n_trees] = Tree(steps, goal.key, goal.spot.along, True)
        costs.n_trees += 1
        costs.tree_at[goal.key], steps = <int32_t>costs.n_trees, NULL
    PyThread_release_lock(costs.lock)
    free(steps)


cdef const uint8_t* look_for(Costs costs, Search* search, const Goal* goal,
                             const Ends* ends) noexcept nogil:
    """The steps of a shared search; or NULL, and then `search` has the costs."""
    cdef bint deserves
    cdef Py_ssize_t settled = 0, nodes = costs.network.node_count
    cdef const uint8_t* steps = shared_steps(costs, goal, &deserves)
    if steps != NULL:
        return steps
    if deserves:
        begin(search, NULL, goal, ends)
        costs.spread(search, True)
        share(costs, search, goal, ends)
    else:
        settled = search_back(costs, search, goal, ends)
    PyThread_acquire_lock(costs.lock, WAIT_LOCK)
    costs.efforts[goal.key] = <int32_t>min(costs.efforts[goal.key] + settled, nodes)
    costs.effort += settled
    costs.searches += 1
    PyThread_release_lock(costs.lock)
    return NULL


cdef int64_t follow(Costs costs, Search* search, const uint8_t* steps, const Goal* goal,
                    const Ends* ends, int32_t node, Way* way) noexcept nogil:
    """List the edges from a node to the goal. Returns their cost."""
    cdef int64_t cost = 0
    cdef int step
    cdef Spot last
    way.edges, way.count, way.stop = search.path, 0, -1
    while True:
        step = step_from(costs, search, ends, node) if steps == NULL else steps[node] + IS_LOST
        if step < 0:
            break
        step += costs.network.first_exit[node]
        way.edges[way.count], node = costs.network.exits[step], costs.network.exit_ends[step]
        cost, way.count = cost + costs.by_exit[step], way.count + 1
    if step == IS_LOST or step == IS_THERE:
        return NO_WAY if step == IS_LOST else cost
    last = goal.spot if step == ONTO_EDGE else turned(costs, goal.spot)
    way.edges[way.count], way.stop = <int32_t>last.edge, last.along
    way.count += 1
    return cost + ends.goals[step == ONTO_TWIN].cost


cdef int64_t stay_on_road(Costs costs, Spot start, const Goal* goal, Way* way) noexcept nogil:
    """The cost of the way that passes no node, if start and goal are on one road."""
    cdef Spot spot = goal.spot
    if goal.n_nodes or not 0 < start.along < costs.network.length[start.edge]:
        return NO_WAY
    if spot.edge != start.edge:
        spot = turned(costs, spot)
    if spot.edge != start.edge:
        return NO_WAY
    if spot.along < start.along:
        if not may_turn(costs, start.edge):
            return NO_WAY
        start, spot = turned(costs, start), turned(costs, spot)
    way.start, way.edges, way.count, way.stop = start, NULL, 0, spot.along
    if spot.along == start.along:
        return 0
    return costs.units(<int32_t>start.edge, spot.along - start.along)


cdef bint find_way(Costs costs, Search* search, Spot start, const Goal* goal,
                   Way* way) noexcept nogil:
    cdef Ends ends
    cdef Way direct
    cdef int64_t totals[2]
    cdef int k
    if costs.effort >= 2 * LANDMARKS * <Py_ssize_t>costs.network.node_count and not is_set(
        &costs.is_guided
    ):
        costs.guide(search)
    find_ends(costs, start, goal, &ends)
    cdef const uint8_t* steps = look_for(costs, search, goal, &ends)
    for k in range(1, -1, -1):
        totals[k] = ends.starts[k].cost
        if totals[k] != NO_WAY:
            totals[k] += follow(costs, search, steps, goal, &ends, ends.starts[k].node, way)
    cdef bint turns = totals[1] < totals[0]
    if turns and totals[1] < NO_WAY:
        follow(costs, search, steps, goal, &ends, ends.starts[1].node, way)
    clear(search)
    cdef int64_t staying = stay_on_road(costs, start, goal, &direct)
    if min(staying, totals[turns]) >= NO_WAY:
        return False
    if staying <= totals[turns]:
        way[0] = direct
        return True
    way.start = turned(costs, start) if turns else start
    if start.along == 0 and way.count == 0:
        way.stop = 0
    elif start.along == 0:
        way.start.edge, way.edges, way.count = way.edges[0], way.edges + 1, way.count - 1
    if way.stop < 0:
        way.stop = costs.network.length[way.edges[way.count - 1] if way.count else way.start.edge]
    return True


cdef double cost_of_way(Costs costs, const Way* way) noexcept nogil:
    cdef double begin = way.start.along, end, length, total = 0
    cdef Py_ssize_t k
    cdef int32_t edge
    for k in range(-1, way.count):
        edge = <int32_t>way.start.edge if k < 0 else way.edges[k]
        length = costs.network.length[edge]
        end = way.stop if k == way.count - 1 else length
        if end > begin:
            total += costs.cost_of(edge) * ((end - begin) / length)
        begin = 0
    return total
