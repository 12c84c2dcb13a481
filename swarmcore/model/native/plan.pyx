"""Hands the kinds their kernels for one phase, and times it.

This part runs for every phase, so it is short. What to compile, and when, is decided in
`swarmcore.compiler.policy`, which is asked only now and then.
"""

cimport cython

from swarmcore.kernel.platform cimport wall_time
from swarmcore.model.native.frame cimport CallFrame
from swarmcore.model.native.kernel cimport Kernel, is_traced

cdef int MOST_PLANS = 64  # for a population; phases of further names share one


@cython.final
cdef class PhasePlan:
    def __cinit__(self, review):
        self.review, self.kernels = review, []


cdef PhasePlan open_plan(Engine engine, PopulationData population, Py_ssize_t turns):
    cdef Kernel kernel
    cdef bint has_python = engine.rule is not None or population.agents is not None
    if engine.compiler is None or not has_python or turns == 0 or is_traced():
        return None
    name = engine.phase if engine.rule is None else population.acting_kinds[0].cls
    cdef PhasePlan plan = population.plans.get(name)
    if plan is None:
        name = name if engine.rule is not None or len(population.plans) < MOST_PLANS else None
        if name not in population.plans:
            population.plans[name] = PhasePlan(engine.compiler.reviewer(population))
        plan = population.plans[name]
    plan.began = wall_time()
    cdef bint due = (
        plan.seconds >= plan.review_at or turns > plan.review_from
        or plan.kinds != len(engine.kinds)
    )
    for kernel in plan.kernels:
        due = due or kernel.asks_for_more or not kernel.open()
        kernel.asks_for_more = False
    if due:
        plan.kinds = len(engine.kinds)
        compiling = plan.review(plan, turns)
        plan.began += compiling
    plan.turns += turns
    plan.phases += 1
    for kernel in plan.kernels:
        kernel.kind.kernel = kernel
        if kernel.has_shared_effects:
            engine.transport.lend_world()
    while plan.kernels and len(engine.frames) < len(engine.turns):
        engine.frames.append(CallFrame(engine.turns[len(engine.frames)]))
    return plan


cdef int close_plan(PhasePlan plan) except -1:
    cdef Kernel kernel
    for kernel in plan.kernels:
        kernel.kind.kernel = None
        kernel.inputs.release()
    plan.seconds += wall_time() - plan.began
