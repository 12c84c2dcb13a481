"""What a person senses and can do, written once for compiled and Python movement models."""

cimport cython
from cpython.object cimport PyObject
from libc.math cimport INFINITY, isfinite, sqrt
from libc.stdlib cimport free, malloc

cimport swarmcore.model.continuous as continuous
from swarmcore.model.agents.handle cimport Handle, turn_of
from swarmcore.model.agents.neighbors cimport neighbors_in
from swarmcore.model.continuous.index cimport ContinuousIndex, set_position
from swarmcore.model.engine cimport PopulationData, check_ghost_range
from swarmcore.model.space_index cimport limit_of
from swarmcore.model.table cimport FLOAT
from swarmcore.model.turn cimport OK
from swarmcore.spaces.routing.routes cimport Route
from swarmcore_crowd.floors.level_map cimport LevelRow, height_at, level_at
from swarmcore_crowd.floors.sheet_route cimport SheetRoute
from swarmcore_crowd.flows.thresholds cimport Passer, Threshold
from swarmcore_crowd.portals cimport portals_of
from swarmcore_crowd.wayfinding.travel_times cimport Detours

import numpy as np

cdef extern from "Python.h":
    # The list of routes does not change during a phase, so it can be read without the GIL.
    Py_ssize_t list_size "PyList_GET_SIZE" (PyObject* list) nogil
    PyObject* list_item "PyList_GET_ITEM" (PyObject* list, Py_ssize_t k) nogil

cdef double AIM_PERIOD = 0.049  # s between route look-ups; just under the default dt
cdef double FAR_PERIOD = 0.199  # s between them with detours or portals, while the bend is FAR
cdef double FAR = 1.5           # m
cdef double CREEP = 0.15        # m/s
cdef double CREEP_PERIOD = 0.499  # s between look-ups for those who are slower, if there are floors
cdef double ROUNDING = 1e-6     # m by which a body may be wider than its gap
cdef double USUAL_REACH = 3     # m; levels are farther apart than this
cdef double[3] NO_STEP = [0, 0, 0]
cdef int64_t OPENING_BITS = 20, OPENING_MASK = 2**20 - 1  # of each in the column `openings`


cdef inline double* own(Turn turn, Values* column) noexcept nogil:
    """The present person's entry in a column of floats."""
    return <double*>column.data + turn.row


cdef inline double free_speed(WalkingRules rules, Turn turn) noexcept nogil:
    return own(turn, rules.columns.desired_speed)[0] * own(turn, rules.columns.pace)[0]


cdef inline bint is_creeping(WalkingRules rules, Turn turn) noexcept nogil:
    cdef double vx = own(turn, rules.columns.vx)[0], vy = own(turn, rules.columns.vy)[0]
    return vx * vx + vy * vy < CREEP * CREEP


cdef inline void position(WalkingRules rules, Turn turn, double* point) noexcept nogil:
    point[0] = (<double*>rules.columns.x.seen)[turn.row]
    point[1] = (<double*>rules.columns.y.seen)[turn.row]


cdef inline PyObject* for_own_goal(WalkingRules rules, Turn turn, list lists) noexcept nogil:
    """The person's entry in lists by clearance and goal, or NULL if it has none."""
    cdef int64_t goal = (<int64_t*>rules.columns.goal.data)[turn.row]
    cdef double clearance = own(turn, rules.columns.clearance)[0]
    cdef Py_ssize_t k = list_size(<PyObject*>lists) - 1
    while k > 0 and rules._clearances[k] != clearance:
        k -= 1
    if k < 0 or not 0 <= goal < list_size(list_item(<PyObject*>lists, k)):
        return NULL
    cdef PyObject* entry = list_item(list_item(<PyObject*>lists, k), goal)
    return NULL if entry == <PyObject*>None else entry


cdef inline bint squeezes_in(WalkingRules rules, const double* start, double dx, double dy,
                             double radius) noexcept nogil:
    """Whether a step takes a body farther into a gap that is too narrow for it."""
    cdef int k, parts = 1 + <int>min(2 * sqrt(dx * dx + dy * dy) / radius, 1000)
    cdef double pinch
    for k in range(1, parts + 1):
        pinch = rules.grid.pinch(start[0] + dx * k / parts, start[1] + dy * k / parts, radius)
        if pinch > ROUNDING and pinch > rules.grid.pinch(start[0], start[1], radius) + 1e-9:
            return True
    return False


cdef inline void note_crossings(WalkingRules rules, Turn turn, const double* start,
                                const double* end) noexcept nogil:
    """Of measurement lines, and of the openings just before the person's exit."""
    cdef int64_t* crossed = <int64_t*>rules.columns.crossed.data + turn.row
    cdef int64_t* passed = <int64_t*>rules.columns.openings.data + turn.row
    cdef int64_t k, goal = (<int64_t*>rules.columns.goal.data)[turn.row]
    for k in range(rules.lines.shape[0]):
        if not crossed[0] >> k & 1 and crosses(&rules.lines[k, 0], start, end):
            crossed[0] |= <int64_t>1 << k
            (<int64_t*>rules.columns.crossing.data)[turn.row] |= <int64_t>1 << k
    if own(turn, rules.columns.remaining)[0] < rules.approach and (
        0 <= goal < rules.first_opening.shape[0] - 1
    ):
        for k in range(rules.first_opening[goal], rules.first_opening[goal + 1]):
            if passed[0] & OPENING_MASK != k + 1 and crosses(&rules.openings[k, 0], start, end):
                passed[0] &= (<int64_t>1 << 2 * OPENING_BITS) - 1
                passed[0] = passed[0] << OPENING_BITS | k + 1


cdef inline void note_place(WalkingRules rules, Turn turn, const double* point) noexcept nogil:
    cdef int number = level_at(rules.levels, point[0], point[1])
    cdef const LevelRow* level = rules.levels.levels + number
    (<int64_t*>rules.place.floor.data)[turn.row] = number
    own(turn, rules.place.plan_x)[0] = point[0] - level.shift_x
    own(turn, rules.place.plan_y)[0] = point[1] - level.shift_y
    own(turn, rules.place.elevation)[0] = height_at(level, point[0], point[1])


cdef inline void set_pace_on(const LevelRow* flight, WalkingRules rules, Turn turn,
                             const Steer* aim) noexcept nogil:
    """Models move in plan, so the speed along the incline is foreshortened."""
    cdef double level_speed = own(turn, rules.columns.desired_speed)[0], speed = level_speed
    cdef bint goes_up = aim.x * flight.up_x + aim.y * flight.up_y > 0
    if flight.has_steps:
        speed = own(turn, rules.columns.speed_up if goes_up else rules.columns.speed_down)[0]
    speed = abs(flight.belt) if flight.belt else flight.cosine * min(speed, flight.limit)
    own(turn, rules.columns.pace)[0] = speed / level_speed if level_speed > 0 else 0


cdef inline void ride(WalkingRules rules, Turn turn, const LevelRow* flight, double* vx,
                      double* vy) noexcept nogil:
    """Set the velocity on an escalator. It follows the route, which keeps off the sides."""
    cdef double x = own(turn, rules.columns.wish_x)[0], y = own(turn, rules.columns.wish_y)[0]
    cdef double sense = 1 if flight.belt > 0 else -1
    if sense * (x * flight.up_x + y * flight.up_y) <= 0:
        x, y = sense * flight.up_x, sense * flight.up_y
    cdef Near near = rules.neighbors(turn)
    cdef const double* radii = <double*>rules.columns.radius.seen
    cdef const Hit* other
    cdef double share = 1, touching
    cdef Py_ssize_t k
    for k in range(near.count):
        other = turn.hits.at + near.begin + k
        touching = radii[turn.row] + radii[other.row]
        if other.dx * x + other.dy * y > abs(other.dx * y - other.dy * x):
            share = min(share, max(4 * sqrt(other.d2) / touching - 3, 0.0))
    vx[0], vy[0] = share * abs(flight.belt) * x, share * abs(flight.belt) * y


cdef inline Status move_over(WalkingRules rules, Turn turn, const double* start, double* step,
                             double clearance, double* end) noexcept nogil:
    """Move among thresholds. `end` is on the level of `start`, even if the step leaves that."""
    cdef PersonColumns* columns = &rules.columns
    cdef Passer who = Passer(
        own(turn, columns.radius)[0], own(turn, columns.wish_x)[0], own(turn, columns.wish_y)[0],
        own(turn, columns.speed_down)[0], own(turn, columns.speed_up)[0],
        <int64_t*>columns.passed.data + turn.row, <int64_t*>columns.pushed_back.data + turn.row,
    )
    cdef double[3] there
    cdef const Threshold* seam = rules.thresholds.restrain(
        (<ContinuousIndex>turn.population.index).area, turn.engine.now, &who, start, step, there
    )
    cdef Status status = continuous.move_within(
        turn, step if seam == NULL else NO_STEP, clearance, end
    )
    if status != OK:
        return status
    if seam != NULL:
        set_position(<ContinuousIndex>turn.population.index, turn.row, there)
        end[0], end[1] = there[0] - seam.shift_x, there[1] - seam.shift_y
        own(turn, columns.aimed_at)[0] = -INFINITY
        note_crossings(rules, turn, [start[0] + seam.shift_x, start[1] + seam.shift_y], there)
    rules.thresholds.note(&who, start, end)
    if rules.levels is not None:
        note_place(rules, turn, end if seam == NULL else there)
    return OK


cdef inline int find_walls(WalkingRules rules, Turn turn, double reach, SensedWall* found,
                           double* clearance) noexcept nogil:
    cdef double point[3]
    cdef double sight = limit_of(&turn.population.index.sight, turn.row)
    position(rules, turn, point)
    reach = min(reach, sight) if sight >= 0 else 0
    reach = reach if reach < rules.grid.reach else rules.grid.reach
    return rules.grid.walls_near(point[0], point[1], reach, found, clearance)


@cython.final
cdef class WalkingRules:
    def __cinit__(self, WallGrid grid not None, lines, LevelMap levels=None):
        self.levels = levels
        self.grid, self.compiled_actions, self.neighbor_lists = grid, [], NeighborLists()
        self.clearances, self.routes, self.detours = [], [], []
        self.lines = np.array(lines, np.float64).reshape(-1, 4)

    # Call these only between phases.

    def add_routes(self, double clearance, routes):
        """The first that are added also serve anybody whose clearance has none."""
        if not isinstance(routes, list):
            raise TypeError(f"the routes are {routes!r:.80}; give those of Journeys.routes_for()")
        self.clearances.append(clearance)
        self.routes.append(routes)
        self._clearances = np.array(self.clearances)

    def set_detours(self, list detours not None):
        """A list for each clearance, of Detours or None by goal."""
        self.detours = [[<Detours>None if each is None else <Detours?>each for each in by_goal]
                        for by_goal in detours[:len(self.clearances)]]

    def set_openings(self, openings, counts, double approach):
        """Rows (ax, ay, bx, by) in the order of their goals, and how many each goal has."""
        rows = np.array(openings, np.float64).reshape(-1, 4)[:OPENING_MASK]
        self.openings, self.approach = rows, approach
        self.first_opening = np.clip(np.cumsum([0, *counts], dtype=np.int64), 0, len(rows))

    def set_wall_grid(self, WallGrid grid not None):
        cdef CompiledWalking actions
        cdef SensedWall* walls
        grid = grid.with_reach(self.grid.reach)
        for actions in self.compiled_actions:
            walls = new_walls(grid if grid.max_walls > self.grid.max_walls else self.grid)
            free(actions.walls)
            actions.walls = walls
        self.grid = grid
        if self.portals is not None:
            self.portals = portals_of(grid)
        self.neighbor_lists.forget()

    def set_thresholds(self, Thresholds thresholds):
        self.thresholds = thresholds

    def set_zones(self, Zones zones):
        """With None, the `pace` column is no longer updated."""
        self.zones = zones

    cdef int bind(self, Turn turn, object population) except -1:
        cdef PopulationData people = <PopulationData?>population
        self.columns = PersonColumns(
            people.visible[turn.engine.column_number("x")],
            people.visible[turn.engine.column_number("y")],
            &people.field("radius").values, &people.field("desired_speed").values,
            &people.field("top_speed").values,
            &people.field("time_gap").values, &people.field("pace").values,
            &people.field("start").values,
            &people.field("goal").values, &people.field("stays").values,
            &people.field("vx").values, &people.field("vy").values,
            &people.field("heading_x").values, &people.field("heading_y").values,
            &people.field("wish_x").values, &people.field("wish_y").values,
            &people.field("remaining").values, &people.field("aim_x").values,
            &people.field("aim_y").values, &people.field("beyond").values,
            &people.field("aimed_for").values, &people.field("aimed_at").values,
            &people.field("signal").values,
            &people.field("crossed").values, &people.field("crossing").values,
            &people.field("clearance").values, &people.field("takes_detours").values,
            &people.field("openings").values, &people.field("is_leaving").values,
            &people.field("speed_down").values, &people.field("speed_up").values,
            &people.field("passed").values, &people.field("pushed_back").values,
        )
        if self.levels is not None:
            self.place = PlaceColumns(
                &people.field("floor").values, &people.field("plan_x").values,
                &people.field("plan_y").values, &people.field("elevation").values,
                &people.field("queue_pace").values,
            )
            assert self.place.floor.width == sizeof(int64_t)

    cdef void begin_turn(self, Turn turn, Steer* aim, bint by_portals) noexcept nogil:
        """Set `aim` to the offset of the steering point, and reset the velocity to zero."""
        cdef double point[3]
        cdef int64_t goal = (<int64_t*>self.columns.goal.data)[turn.row]
        cdef PyObject* route = for_own_goal(self, turn, self.routes)
        position(self, turn, point)
        cdef int64_t* aimed_for = <int64_t*>self.columns.aimed_for.data + turn.row
        cdef double now = turn.engine.now, length = 0, period = AIM_PERIOD
        aim[0] = Steer(0, 0, INFINITY, True)
        if self.zones is not None:
            own(turn, self.columns.pace)[0] = self.zones.pace_at(point[0], point[1])
        elif self.levels is not None:
            own(turn, self.columns.pace)[0] = 1
        if route != NULL and now > own(turn, self.columns.start)[0]:
            if goal != aimed_for[0]:
                (<int64_t*>self.columns.openings.data)[turn.row] = 0
                self.columns.is_leaving.data[turn.row] = False
            aim.x = own(turn, self.columns.aim_x)[0] - point[0]
            aim.y = own(turn, self.columns.aim_y)[0] - point[1]
            length = sqrt(aim.x * aim.x + aim.y * aim.y)
            if self.levels is not None and is_creeping(self, turn):
                period = CREEP_PERIOD
            elif self.columns.takes_detours.data[turn.row] and length > FAR:
                period = FAR_PERIOD
            elif by_portals:  # as arithmetic, since a branch here is hard to predict
                period += (FAR_PERIOD - AIM_PERIOD) * (
                    (length > FAR) & (own(turn, self.columns.beyond)[0] > 0)
                )
            if (now - own(turn, self.columns.aimed_at)[0] >= period or goal != aimed_for[0]
                    or length < (CREEP if period == CREEP_PERIOD else free_speed(self, turn))
                    * period):
                if self.levels is None:
                    (<Route>route).steer(point[0], point[1], aim)
                else:
                    (<SheetRoute>route).steer(
                        point[0], point[1],
                        NULL if self.thresholds is None else &self.thresholds._is_two_way[0], aim,
                    )
                if by_portals and not aim.last:
                    self.portals.snap(<Route>route, point[0], point[1], aim)
                own(turn, self.columns.aim_x)[0], own(turn, self.columns.aim_y)[0] = aim.x, aim.y
                aim.x -= point[0]
                aim.y -= point[1]
                length = sqrt(aim.x * aim.x + aim.y * aim.y)
                own(turn, self.columns.beyond)[0] = 0 if aim.last else aim.remaining - length
                own(turn, self.columns.aimed_at)[0], aimed_for[0] = now, goal
                if aim.remaining == INFINITY:
                    own(turn, self.columns.beyond)[0] = INFINITY
            else:
                aim.remaining = length + own(turn, self.columns.beyond)[0]
                aim.last = own(turn, self.columns.beyond)[0] == 0
        cdef const LevelRow* level
        if self.levels is not None:
            level = self.levels.levels + level_at(self.levels, point[0], point[1])
            if level.run:
                set_pace_on(level, self, turn, aim)
            else:
                own(turn, self.columns.pace)[0] *= own(turn, self.place.queue_pace)[0]
        cdef double scale = 1 / length if length > 1e-9 else 0
        own(turn, self.columns.wish_x)[0] = aim.x * scale
        own(turn, self.columns.wish_y)[0] = aim.y * scale
        own(turn, self.columns.remaining)[0] = aim.remaining
        own(turn, self.columns.vx)[0] = own(turn, self.columns.vy)[0] = 0
        if own(turn, self.columns.heading_x)[0] == 0 == own(turn, self.columns.heading_y)[0]:
            own(turn, self.columns.heading_x)[0] = aim.x * scale
            own(turn, self.columns.heading_y)[0] = aim.y * scale
        turn.used.wrote = True

    cdef Near neighbors(self, Turn turn) noexcept nogil:
        cdef Near near
        cdef double point[3]
        cdef double sight = min(limit_of(&turn.population.index.sight, turn.row), self.grid.reach)
        cdef Py_ssize_t k, kept = 0
        turn.look(sight, None, &near)
        position(self, turn, point)
        cdef Hit* hits = turn.hits.at + near.begin
        cdef bint is_open = self.levels is not None and sight <= USUAL_REACH and (
            level_at(self.levels, point[0], point[1]) >= self.levels.floors
        )
        if not is_open and self.grid.mark_hidden(point[0], point[1], sight, hits, near.count):
            for k in range(near.count):
                hits[kept] = hits[k]
                kept += hits[kept].dz == 0
            near.count, turn.hits.count = kept, near.begin + kept
        if self.levels is not None and self.thresholds is not None:
            self.thresholds.look_over(turn, self.grid, point, sight, &near)
        return near

    cdef Status walk(self, Turn turn, double vx, double vy, double clearance,
                     bint before_start) noexcept nogil:
        cdef double speed2 = vx * vx + vy * vy, dt = turn.engine.duration
        cdef double limit = free_speed(self, turn), radius = own(turn, self.columns.radius)[0]
        cdef double start[3]
        cdef double end[3]
        if not isfinite(speed2):
            return turn.refuse("cannot walk at ({0}, {1}); give finite numbers", vx, vy)
        if turn.used.moved:
            return turn.refuse("a person asks for one velocity in a turn")
        if self.columns.is_leaving.data[turn.row] or not before_start and (
            turn.engine.now <= own(turn, self.columns.start)[0]
        ):
            return OK
        if not before_start and own(turn, self.columns.remaining)[0] == INFINITY and (
            self.stops_cut_off and (<int64_t*>self.columns.goal.data)[turn.row] >= 0
        ):
            return OK
        if speed2 > limit * limit * (1 + 1e-12):
            limit = max(limit, (<double*>self.columns.top_speed.data)[turn.row])
            if speed2 > limit * limit:
                vx, vy = vx * (limit / sqrt(speed2)), vy * (limit / sqrt(speed2))
        position(self, turn, start)
        cdef const LevelRow* level
        if self.levels is not None:
            level = self.levels.levels + level_at(self.levels, start[0], start[1])
            if level.belt:  # people stand on an escalator, unless there is no room at its end
                ride(self, turn, level, &vx, &vy)
        if self.keeps_widths and clearance < radius + limit * dt and squeezes_in(
            self, start, vx * dt, vy * dt, radius
        ):
            vx = vy = 0
        cdef Status status
        if self.thresholds is None:
            status = continuous.move_within(turn, [vx * dt, vy * dt, 0], clearance, end)
        else:
            status = move_over(self, turn, start, [vx * dt, vy * dt, 0], clearance, end)
        if status != OK:
            return status
        own(turn, self.columns.vx)[0] = (end[0] - start[0]) * (1 / dt)
        own(turn, self.columns.vy)[0] = (end[1] - start[1]) * (1 / dt)
        note_crossings(self, turn, start, end)
        return OK

    # For the Python actions in actions.py, which pass their `me`.

    def before_turn(self, Handle me not None):
        cdef Turn turn = turn_of(me)
        cdef Steer aim
        if self.columns.goal == NULL:
            self.bind(turn, turn.population)
        self.begin_turn(turn, &aim, False)

    def steering_point(self, Handle me not None):
        cdef Turn turn = checked_turn(self, me)
        cdef double point[3]
        if not isfinite(own(turn, self.columns.remaining)[0]):
            return 0.0, 0.0
        position(self, turn, point)
        return (own(turn, self.columns.aim_x)[0] - point[0],
                own(turn, self.columns.aim_y)[0] - point[1])

    def visible_neighbors(self, Handle me not None):
        cdef Turn turn = checked_turn(self, me)
        cdef Near near = self.neighbors(turn)
        turn.enforce(turn.violation.status)
        return neighbors_in(turn, near)

    def walls_near(self, Handle me not None):
        """A tuple (distance, nx, ny) for each wall in sight."""
        cdef Turn turn = checked_turn(self, me)
        cdef SensedWall* walls = new_walls(self.grid)
        cdef double clearance
        cdef int k, count = find_walls(self, turn, INFINITY, walls, &clearance)
        try:
            return [(walls[k].distance, walls[k].nx, walls[k].ny) for k in range(count)]
        finally:
            free(walls)

    def request_velocity(self, Handle me not None, double vx, double vy):
        cdef Turn turn = checked_turn(self, me)
        turn.enforce(self.walk(turn, vx, vy, 0, False))


cdef Turn checked_turn(WalkingRules rules, Handle me):
    cdef Turn turn = turn_of(me)
    if rules.columns.goal != &turn.population.field("goal").values:
        raise TypeError("these rules are another crowd's")
    return turn


cdef SensedWall* new_walls(WallGrid grid) except NULL:
    cdef SensedWall* walls = <SensedWall*>malloc((grid.max_walls + 1) * sizeof(SensedWall))
    if walls == NULL:
        raise MemoryError
    return walls


cdef inline bint crosses(const double* line, const double* start, const double* end) noexcept nogil:
    """Whether the step from `start` to `end` crosses a line, or leaves it."""
    cdef double ex = line[2] - line[0], ey = line[3] - line[1]
    cdef double before = ex * (start[1] - line[1]) - ey * (start[0] - line[0])
    cdef double after = ex * (end[1] - line[1]) - ey * (end[0] - line[0])
    if after == 0 or before * after > 0:
        return False
    cdef double share = before / (before - after)
    cdef double along = (
        (start[0] + share * (end[0] - start[0]) - line[0]) * ex
        + (start[1] + share * (end[1] - start[1]) - line[1]) * ey
    )
    return 0 <= along <= ex * ex + ey * ey


cdef class CompiledWalking(CompiledActions):
    """The actions of a compiled movement model. See walking.pxd."""

    def __dealloc__(self):
        free(self.walls)

    cdef int bind(self) except -1:
        self.rules = <WalkingRules?>self.me.engine.world.rules
        self.rules.bind(self.me, self._kind.population)
        self.walls = new_walls(self.rules.grid)
        self.rules.compiled_actions.append(self)
        if getattr(self._kind.agent, "steers_by_portals", False) and self.rules.levels is None:
            self.rules.portals, self._by_portals = portals_of(self.rules.grid), True

    cdef void before_turn(self) noexcept nogil:
        cdef PersonColumns* columns = &self.rules.columns
        cdef Steer aim
        self.rules.begin_turn(self.me, &aim, self._by_portals)
        self.n_walls, self._clearance, self._wall_free = 0, 0, 0
        self.dt, self.radius = self.me.engine.duration, own(self.me, columns.radius)[0]
        self.desired_speed = free_speed(self.rules, self.me)
        self.time_gap = own(self.me, columns.time_gap)[0]
        self.heading_x = own(self.me, columns.heading_x)[0]
        self.heading_y = own(self.me, columns.heading_y)[0]
        self.wish_x, self.wish_y = own(self.me, columns.wish_x)[0], own(self.me, columns.wish_y)[0]
        self.aim_distance = aim.x * self.wish_x + aim.y * self.wish_y
        self.remaining = aim.remaining
        self.previous_remaining = (<double*>columns.remaining.seen)[self.me.row]
        self._aims_at_goal = aim.last
        self.waits_at_aim = aim.last and columns.stays.data[self.me.row]

    cdef Near neighbors(self) noexcept nogil:
        cdef Near near
        cdef double sight = limit_of(&self.me.population.index.sight, self.me.row)
        cdef double[3] point
        cdef Moment now = Moment(self.me.engine.phases, self.me.table.published)
        if now.phase != self._moment.phase or now.published != self._moment.published:
            self._moment, self._uses_lists = now, self.rules.neighbor_lists.update(self.me)
        if self._uses_lists and self.rules.neighbor_lists.search(
            self.me, self.rules.grid, sight, &near, &self._wall_free
        ):
            check_ghost_range(self.me.engine, sight)
            if self.rules.levels is not None and self.rules.thresholds is not None:
                position(self.rules, self.me, point)
                self.rules.thresholds.look_over(self.me, self.rules.grid, point, sight, &near)
            return near
        return self.rules.neighbors(self.me)

    cdef void sense_walls(self, double reach) noexcept nogil:
        if 0 <= reach < self._wall_free:
            self.n_walls, self._clearance = 0, reach
        else:
            self.n_walls = find_walls(self.rules, self.me, reach, self.walls, &self._clearance)

    cdef const double* values_of(self, int column) noexcept nogil:
        cdef const Values* values = self.me.population.visible[column]
        return <const double*>values.seen if values != NULL and values.type == FLOAT else NULL

    cdef int64_t id_of(self, const Hit* other) noexcept nogil:
        return self.me.table.ids[other.row]

    cdef Values* parameter(self, str name) except NULL:
        return self.column(name)

    cdef int extend_sight(self, double reach) except -1:
        self.rules.set_wall_grid(self.rules.grid.with_reach(reach))

    cdef Status walk(self, double vx, double vy) noexcept nogil:
        return self.rules.walk(self.me, vx, vy, self._clearance, False)

    cdef Status give_way(self, double vx, double vy) noexcept nogil:
        return self.rules.walk(self.me, vx, vy, self._clearance, True)

    cdef bint aims_at_point(self) noexcept nogil:
        cdef PyObject* route = for_own_goal(self.rules, self.me, self.rules.routes)
        if not self._aims_at_goal or route == NULL:
            return False
        if self.rules.levels is not None:
            return (<SheetRoute>route).ends_at_point
        return (<Route>route).low.x == INFINITY

    cdef void take_detours(self) noexcept nogil:
        cdef PyObject* detours = for_own_goal(self.rules, self.me, self.rules.detours)
        cdef double[3] point
        cdef double[2] wish = [self.wish_x, self.wish_y]
        cdef PersonColumns* columns = &self.rules.columns
        columns.takes_detours.data[self.me.row] = True
        if detours == NULL or self.remaining == INFINITY:
            return
        if own(self.me, columns.aimed_at)[0] == self.me.engine.now:
            position(self.rules, self.me, point)
            (<Detours>detours).turn(point[0], point[1], self.remaining, self.aim_distance, wish)
        else:  # between look-ups it keeps its last wish
            wish[0] = (<double*>columns.wish_x.seen)[self.me.row]
            wish[1] = (<double*>columns.wish_y.seen)[self.me.row]
        self.wish_x = own(self.me, columns.wish_x)[0] = wish[0]
        self.wish_y = own(self.me, columns.wish_y)[0] = wish[1]

    cdef void face(self, double x, double y) noexcept nogil:
        own(self.me, self.rules.columns.heading_x)[0] = x
        own(self.me, self.rules.columns.heading_y)[0] = y

    cdef void signal(self, double value) noexcept nogil:
        own(self.me, self.rules.columns.signal)[0] = value


cdef class MovementModel(CompiledAgent):
    """The base of compiled movement models. See walking.pxd."""

    Actions = CompiledWalking
    defaults = {}  # parameter values that replace the defaults of the columns
    max_dt = INFINITY  # s; with longer steps its results are wrong
    steers_by_portals = False  # as JuPedSim does, instead of round corners on arcs

    cdef int bind(self, CompiledActions actions) except -1:
        cdef CompiledWalking me = <CompiledWalking?>actions
        self.radii = me.visible("radius")
        self.strength, self.range = me.parameter("repulsion"), me.parameter("repulsion_range")
        self.wall_strength = me.parameter("wall_repulsion")
        self.wall_range = me.parameter("wall_repulsion_range")
        self.reaction_time, self.mass = me.parameter("reaction_time"), me.parameter("mass")
        self.bind_columns(me)

    cdef int bind_columns(self, CompiledWalking me) except -1:
        pass

    cdef void update(self, CompiledActions actions) noexcept nogil:
        self.step(<CompiledWalking>actions)

    cdef void step(self, CompiledWalking me) noexcept nogil:
        me.me.refuse("a movement model needs a `cdef void step(...)`, written in Cython")
