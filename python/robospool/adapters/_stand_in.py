"""Trainers test their dataset's class, so an adapter must derive from one that robospool does not depend on."""

import importlib
from functools import cache
from typing import Any, ClassVar


@cache
def _derived(own: type, base: type) -> type:
    return type(own.__name__, (own, base), {"__module__": own.__module__, "_own": own})


class StandIn:
    """Its instances are also of the class that `_stands_for` names, where that is installed."""

    _stands_for: ClassVar[str]

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        own = vars(cls).get("_own", cls)
        module, name = cls._stands_for.rsplit(".", 1)
        try:
            base = getattr(importlib.import_module(module), name)
        except ModuleNotFoundError:
            return object.__new__(own)
        return object.__new__(_derived(own, base))

    def __reduce__(self) -> tuple[Any, ...]:
        return StandIn.__new__, (vars(type(self)).get("_own", type(self)),), vars(self)
