"""A change of parameters, from starting the world both ways to restoring a state with it."""

from collections.abc import Callable
from typing import Any

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.model.params import Params
from swarmcore.model.snapshot.pydantic_models import put_values, values_of
from swarmcore.model.snapshot.stored_params import changed_names
from swarmcore.model.snapshot.world_state import restore_world
from swarmcore.model.world import World
from swarmcore.runtime.what_if.reading import Refusal, WhatIf, refusal
from swarmcore.runtime.what_if.start import Start


class Change:
    """`set_up` gives a spare world for some parameters."""

    def __init__(self, old: Params, new: Params, set_up: Callable[[Params], World]) -> None:
        self._params, self._set_up = (old, new), set_up
        self._names, self._with_agents = changed_names(old, new), True
        try:
            try:
                self._old = self._start(old)
            except Exception:  # populate() may need a file that is gone, which a load does not
                self._with_agents = False
                self._old = self._start(old)
            self._new = self._start(new)
        except (InputError, MemoryError):
            raise
        except StateError as error:
            raise InputError(
                f"cannot change parameters, since the world's starts cannot be compared: {error}"
            ) from error
        except Exception as error:
            raise InputError(
                f"the world does not start with the changed parameters: {error!r:.200}; give others"
            ) from error
        self.has_new_end = self._old.end != self._new.end

    def _start(self, params: Params) -> Start:
        return Start.of(self._set_up(params), self._with_agents)

    def restore(self, world: World, state: dict[str, Any]) -> None:
        """Into a world that has been set up with the new parameters."""
        if self._restore(world, state, self._names, self._new) and len(self._names) > 1:
            for name in self._names:  # one that takes effect must not hide one that cannot
                params = self._params[0].model_copy()
                put_values(params, {name: values_of(self._params[1])[name]})
                try:
                    start, spare = self._start(params), self._set_up(params)
                except Exception:  # it makes sense only with the others
                    continue
                self._restore(spare, state, [name], start)

    def _restore(self, world: World, state: dict[str, Any], names: list[str], new: Start) -> bool:
        """Returns whether anything has stayed as the old start made it."""
        reading = WhatIf(world, state, names, self._old, new)
        try:
            restore_world(reading)
        except Refusal:
            raise
        except InputError as error:
            why = f"the saved state does not fit the changed world ({error})"
            raise refusal(names, state, why) from error
        return bool(reading.used_once)
