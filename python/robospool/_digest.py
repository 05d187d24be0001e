"""A digest of what a function computes, so that no job resumes across a change to it.

It covers the function's code, and all that the code can reach: defaults, closed-over values, the globals that it
names, and in turn their functions, classes and state. Installed packages count by their versions. The digest is the
same in another process, and does not depend on line numbers or file names. What cannot be examined makes it random.
"""

import dis
import functools
import hashlib
import importlib
import inspect
import logging
import os
import site
import sys
import sysconfig
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copyreg import dispatch_table
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

_PLAIN = (type(None), bool, int, float, complex, str, type(...))
# They have no state that a result depends on.
_STATELESS = (logging.Logger, type(threading.Lock()), type(threading.RLock()))
# What Python adds to a class or a module by itself.
_IMPLICIT = {"__dict__", "__weakref__", "__module__", "__doc__", "__firstlineno__", "__slotnames__", "_abc_impl"}
_IMPLICIT |= {"__annotations__", "__dataclass_fields__", "__dataclass_params__", "__orig_bases__", "__parameters__"}
_IMPLICIT |= {"__builtins__", "__cached__", "__file__", "__loader__", "__path__", "__spec__", "__warningregistry__"}
_IMPLICIT |= {"__annotate__", "__annotate_func__", "__annotations_cache__", "__conditional_annotations__"}


def digest_of(function: object) -> str:
    try:
        return _Walk().digest(function).hex()
    except Exception:
        return os.urandom(16).hex()


@functools.cache
def _package_folders() -> tuple[str, ...]:
    paths = sysconfig.get_paths()
    folders = [paths["stdlib"], paths["platstdlib"], *site.getsitepackages(), site.getusersitepackages()]
    return tuple(os.path.join(folder, "") for folder in [*folders, os.path.dirname(__file__)])


def _version_of(module_name: str | None) -> str | None:
    """None for the user's own code, which may change under the same name."""
    package = (module_name or "").partition(".")[0]
    module = sys.modules.get(package)
    if module is None or package == "__main__":
        return None
    file = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), "")
    is_installed = package in sys.builtin_module_names or file.startswith(_package_folders())
    return str(getattr(module, "__version__", "")) if is_installed else None


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _own_members(namespace: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(namespace).items() if name not in _IMPLICIT}


class _Walk:
    """Digests a graph of objects, each of them once."""

    def __init__(self) -> None:
        # Each object is kept, so that no other gets its id.
        self._seen: dict[int, tuple[object, bytes]] = {}

    def digest(self, value: Any) -> bytes:
        if id(value) in self._seen:
            return self._seen[id(value)][1]
        hasher = hashlib.blake2b(type(value).__qualname__.encode(), digest_size=16)
        if type(value) in _PLAIN:
            hasher.update(ascii(value).encode())
            return hasher.digest()
        self._seen[id(value)] = (value, b"cycle %d" % len(self._seen))
        if type(value) in (bytes, bytearray):
            hasher.update(value)
        else:
            for part in self._parts(value):
                hasher.update(self.digest(part))
        self._seen[id(value)] = (value, hasher.digest())
        return hasher.digest()

    def _parts(self, value: Any) -> Iterable[Any]:
        """All that tells `value` from another of its type."""
        if type(value) in (list, tuple):
            return list(value)
        if type(value) in (dict, MappingProxyType):
            return list(value.items())
        if type(value) in (set, frozenset):
            return sorted(_Walk().digest(item) for item in value)
        if isinstance(value, _STATELESS) or value is sys.stdout or value is sys.stderr:
            return []
        if isinstance(value, CodeType):
            names = value.co_names, value.co_varnames, value.co_freevars
            return [value.co_code, value.co_consts, getattr(value, "co_exceptiontable", b""), *names]
        if isinstance(value, FunctionType):
            return self._parts_of_function(value)
        if isinstance(value, MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, functools.cached_property):
            return [value.func]
        if isinstance(value, ModuleType):
            version = _version_of(value.__name__)
            return [value.__name__, _own_members(value) if version is None else version]
        if isinstance(value, type):
            version = _version_of(value.__module__)
            return [value.__qualname__, (value.__bases__, _own_members(value)) if version is None else version]
        # Static methods, and functions under functools.cache.
        if isinstance(value, staticmethod | classmethod) or hasattr(type(value), "cache_info"):
            return [value.__wrapped__]
        return self._parts_of_object(value)

    def _parts_of_function(self, function: FunctionType) -> list[Any]:
        version = _version_of(function.__globals__.get("__name__"))
        if version is not None and not function.__code__.co_flags & inspect.CO_NESTED:
            return [function.__module__, function.__qualname__, version]
        closed_over = [cell.cell_contents for cell in function.__closure__ or ()]
        parts: list[Any] = [
            function.__code__,
            function.__defaults__,
            function.__kwdefaults__,
            vars(function),
            closed_over,
        ]
        if version is not None:
            return [*parts, version]
        for instruction in _instructions(function.__code__):
            if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                parts.append(function.__globals__.get(instruction.argval))
            elif instruction.opname == "IMPORT_NAME":
                # The digest must not depend on whether the function has run yet.
                with suppress(ImportError, ValueError):
                    parts.append(importlib.import_module(instruction.argval))
        return parts

    def _parts_of_object(self, value: Any) -> list[Any]:
        """As pickle sees it, but for the objects whose pickles leave something out or differ by process."""
        if hasattr(type(value), "_robospool_identity"):
            return [value._robospool_identity()]
        if type(value).__module__.startswith("torch") and hasattr(value, "detach"):
            return [
                str(value.dtype),
                np.asarray(value.detach().cpu().double() if value.is_floating_point() else value.cpu()),
            ]
        reducer = dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return [reduced]
        return [type(value), *(list(part) if isinstance(part, Iterator) else part for part in reduced)]
