# Shipped, so that other packages can write compiled movement models.
cimport cython
from libc.stdint cimport int64_t

from swarmcore.model.compiled cimport CompiledActions, CompiledAgent
from swarmcore.model.table cimport Values
from swarmcore.model.turn cimport Near, Status, Turn
from swarmcore.spaces.cell_list cimport Hit
from swarmcore.spaces.routing.routes cimport Steer
from swarmcore_crowd.floors.level_map cimport LevelMap
from swarmcore_crowd.flows.thresholds cimport Thresholds
from swarmcore_crowd.neighbor_lists cimport Moment, NeighborLists
from swarmcore_crowd.portals cimport Portals
from swarmcore_crowd.wall_grid cimport SensedWall, WallGrid
from swarmcore_crowd.zones cimport Zones


# The columns that the rules use. See Person for their meanings.
ctypedef struct PersonColumns:
    Values* x
    Values* y
    Values* radius
    Values* desired_speed
    Values* top_speed
    Values* time_gap
    Values* pace
    Values* start
    Values* goal
    Values* stays
    Values* vx
    Values* vy
    Values* heading_x
    Values* heading_y
    Values* wish_x
    Values* wish_y
    Values* remaining
    Values* aim_x
    Values* aim_y
    Values* beyond
    Values* aimed_for
    Values* aimed_at
    Values* signal
    Values* crossed
    Values* crossing
    Values* clearance
    Values* takes_detours
    Values* openings
    Values* is_leaving
    Values* speed_down
    Values* speed_up
    Values* passed
    Values* pushed_back

# Those that people have only where there are floors.
ctypedef struct PlaceColumns:
    Values* floor
    Values* plan_x
    Values* plan_y
    Values* elevation
    Values* queue_pace


# Steering, sensing and the speed limit of one crowd, for compiled and Python models alike.
@cython.final
cdef class WalkingRules:
    cdef readonly WallGrid grid
    cdef Portals portals             # of that grid; None unless a model steers by them
    cdef readonly NeighborLists neighbor_lists
    cdef readonly list clearances    # those in the crowd
    cdef const double[::1] _clearances
    cdef list routes                 # for each of them, a list by a person's `goal`
    cdef list detours                # likewise, but the lists may be shorter
    cdef const double[:, ::1] openings  # those just before exits, as rows (ax, ay, bx, by)
    cdef const int64_t[::1] first_opening  # by goal, and then their number
    cdef double approach             # the length of route before an exit in which they count
    cdef public bint keeps_widths    # whether bodies are kept out of gaps that are too narrow
    cdef const double[:, ::1] lines  # measurement lines, as rows (ax, ay, bx, by)
    cdef readonly Zones zones        # None if there are none
    cdef public bint stops_cut_off   # whether those with no route to their goal must stand still
    cdef LevelMap levels             # None with one plan. Otherwise the routes are SheetRoutes
    cdef Thresholds thresholds       # None if there are none
    cdef PersonColumns columns
    cdef PlaceColumns place
    cdef list compiled_actions       # every CompiledWalking that uses these rules

    cdef int bind(self, Turn turn, object population) except -1
    cdef void begin_turn(self, Turn turn, Steer* aim, bint by_portals) noexcept nogil
    cdef Near neighbors(self, Turn turn) noexcept nogil
    cdef Status walk(self, Turn turn, double vx, double vy, double clearance,
                     bint before_start) noexcept nogil


# The actions of a compiled movement model. The fields describe the person whose turn it is, and are
# set before each turn. Lengths are in m, and times in s.
cdef class CompiledWalking(CompiledActions):
    cdef WalkingRules rules  # for the helpers in models/motion.pxd, not for models
    cdef double _clearance   # no wall is nearer than this
    cdef bint _aims_at_goal  # the steering point is the end of the route
    cdef bint _by_portals    # the model's `steers_by_portals`
    cdef double _wall_free   # nor than this, as its neighbour list tells
    cdef Moment _moment      # at which this worker last asked whether to use the lists
    cdef bint _uses_lists    # and the answer

    cdef double dt
    cdef double radius, time_gap
    cdef double desired_speed         # times the pace of the zone that it is in
    cdef double heading_x, heading_y  # the direction that it faces
    cdef double wish_x, wish_y        # the unit vector to its next steering point; 0 if it waits
    cdef double aim_distance          # the distance to that point
    cdef double remaining             # the length of its route to its goal
    cdef double previous_remaining    # that length a step ago, which is what neighbours see
    cdef bint waits_at_aim            # the steering point is a place at which it is to wait
    cdef SensedWall* walls            # those that sense_walls() found
    cdef int n_walls

    @cython.final
    cdef Near neighbors(self) noexcept nogil  # within its sight, and not behind a wall
    @cython.final
    cdef void sense_walls(self, double reach) noexcept nogil  # no farther than its sight
    # The values of a float column from visible(). Index them by a neighbour's `row`.
    @cython.final
    cdef const double* values_of(self, int column) noexcept nogil
    @cython.final
    cdef int64_t id_of(self, const Hit* other) noexcept nogil
    @cython.final
    cdef Values* parameter(self, str name) except NULL  # a column, to read with recall()
    # While binding: let a `min_vision` of up to `reach` count. Otherwise sight ends at 3 m.
    @cython.final
    cdef int extend_sight(self, double reach) except -1
    # Ask for a velocity. The world holds it to the desired speed, or to the person's `top_speed`
    # if that is higher, and stops it at walls.
    @cython.final
    cdef Status walk(self, double vx, double vy) noexcept nogil
    @cython.final
    cdef Status give_way(self, double vx, double vy) noexcept nogil  # also before its `start`
    @cython.final
    cdef bint aims_at_point(self) noexcept nogil  # the steering point is its goal, and no area
    # Turn the wish from the shortest route to the quickest: round slow zones, jams and those who
    # stand.
    @cython.final
    cdef void take_detours(self) noexcept nogil
    @cython.final
    cdef void face(self, double x, double y) noexcept nogil    # set its heading
    @cython.final
    cdef void signal(self, double value) noexcept nogil        # neighbours see it as `signal`


# The base of compiled movement models. It looks up the columns that most of them read.
cdef class MovementModel(CompiledAgent):
    cdef int radii              # `radius`, for values_of()
    cdef Values* strength       # `repulsion`
    cdef Values* range          # `repulsion_range`
    cdef Values* wall_strength  # `wall_repulsion`
    cdef Values* wall_range     # `wall_repulsion_range`
    cdef Values* reaction_time
    cdef Values* mass

    cdef int bind_columns(self, CompiledWalking me) except -1  # once, to look up further columns
    cdef void step(self, CompiledWalking me) noexcept nogil    # one person's turn
