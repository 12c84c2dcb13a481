"""`actions` and `me`. The world's own actions are inlined; the engine's are in the tables here."""

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import ROW, TURN, WOULD_RAISE, Context
from swarmcore.compiler.core.paths import Path, Root
from swarmcore.compiler.core.protocols import Members
from swarmcore.compiler.core.values import Same, Scalar, Value, constant
from swarmcore.compiler.engine import columns, found
from swarmcore.compiler.engine.draws import RandomValue
from swarmcore.compiler.language import attributes, externals, functions, numbers
from swarmcore.model.agents import me as me_handle
from swarmcore.model.agents.handle import Action
from swarmcore.model.agents.link_senses import LinkSenses
from swarmcore.model.native.addresses import NO_CLAIM, WON
from swarmcore.model.native.inputs import Absent, Fetch

#: Tables of translations: of the actions that need no space, and of those that only `me` has.
ANYWHERE, REQUESTS = Members(), Members()
_HANDLES = (me_handle.Me, LinkSenses)  # between them, they have all those members


class ActionsValue(found.Own):
    described = "the actions"


class MeValue(found.Own):
    described = "`me`"


class BoundAction(Value):
    described = "an action"
    rule: Value


@protocols.call.on(BoundAction)
def _call_action(
    c: Context, action: BoundAction, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    with c.inside_action():
        return protocols.call(c, action.rule, [ActionsValue(), MeValue(), *arguments], keywords)


protocols.truth.on(BoundAction)(protocols.always_true)


def _member(c: Context, owner: Value, cls: type | Path, name: str) -> Value:
    if attributes.overrides_look_up(c, cls, "__getattribute__"):
        protocols.attribute.refuse(c, owner, name)
    path = attributes.class_member(c, cls, name)
    member = c.steps[path].found
    space = c.layout.home.space
    handles = _HANDLES if space is None else _HANDLES + space.handles
    if member is Absent or all(member is not getattr(each, name, None) for each in handles):
        return attributes.bound(c, path, owner, name)
    c.steps.same(path)
    return Members(ANYWHERE, REQUESTS, *([] if space is None else [space.senses])).get(
        c, owner, name
    )


@protocols.attribute.on(ActionsValue)
def _of_actions(c: Context, actions: ActionsValue, name: str) -> Value:
    return _member(c, actions, c.kind.actions_class, name)


def _is_field(c: Context, name: str) -> bool:
    return name in c.layout.home.columns and c.layout.home.columns[name].is_field


@protocols.attribute.on(MeValue)
def _of_me(c: Context, me: MeValue, name: str) -> Value:
    if _is_field(c, name):
        return found.read(c, c.layout.own, name, ROW, seen=False)
    return _member(c, me, c.steps.given(Root.ME_CLASS), name)


@protocols.set_attribute.on(MeValue)
def _set_on_me(c: Context, me: MeValue, name: str, new: Value) -> None:
    if attributes.overrides_look_up(c, c.steps.given(Root.ME_CLASS), "__setattr__"):
        protocols.set_attribute.refuse(c, me, name)
    if _is_field(c, name):
        return columns.store_own(c, name, new)
    path = attributes.class_member(c, c.steps.given(Root.ME_CLASS), name)
    if type(c.steps[path].found) is not property:
        c.stop(WOULD_RAISE)
    protocols.call(
        c, externals.read(c, path.child(Fetch.CALL, externals.getter("fset"))), [me, new], {}
    )


functions.names_in.on(MeValue)(found.column_names)


@protocols.class_of.on(ActionsValue)
def _class(c: Context, actions: ActionsValue) -> Value:
    return constant(c.kind.actions_class)


def _action(c: Context, path: Path, owner: Value, name: str) -> Value:
    if not isinstance(owner, ActionsValue) or c.kind.actions_class not in c.steps.same(path).owners:
        c.stop(WOULD_RAISE)
    rule = externals.read(c, path.child(Fetch.CALL, externals.getter("rule")))
    return BoundAction(rule)


attributes.DESCRIPTORS[Same(Action)] = _action


@ANYWHERE.property
def id_(c: Context, _: Value) -> Value:
    return Scalar(int, c.field("i64", TURN, "turn.id"))


columns.agent_id.on(MeValue)(id_)


@ANYWHERE.property
def now(c: Context, _: Value) -> Value:
    return Scalar(float, c.field("double", c.found(c.steps.given(Root.ENGINE)), "engine.now"))


@ANYWHERE.property
def phase(c: Context, _: Value) -> Value:
    """A constant, so each phase gets a kernel with only its own code."""
    return constant(
        c.steps.same(c.steps.given(Root.ENGINE).child(Fetch.CALL, externals.getter("phase")))
    )


@ANYWHERE.property
def outcome(c: Context, _: Value) -> Value:
    cases = {NO_CLAIM: lambda: constant(None), WON: lambda: constant(True)}
    return c.switch(c.field("i32", TURN, "turn.outcome"), cases, lambda: constant(False))


@ANYWHERE.property
def random(c: Context, _: Value) -> Value:
    return RandomValue()


@ANYWHERE.method
def sleep(c: Context, _: Value, delay: Value) -> None:
    c.operate("sleep", numbers.as_real(c, delay))


@REQUESTS.property
def world(c: Context, me: MeValue) -> Value:
    return externals.read(c, c.steps.given(Root.WORLD))


@REQUESTS.property
def kind(c: Context, me: MeValue) -> Value:
    return constant(c.kind.name)
