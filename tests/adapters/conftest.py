import sys
from types import ModuleType

import pytest


@pytest.fixture
def install(monkeypatch):
    """install("a.b", name=value) makes such a module importable, to stand for a part of a trainer."""

    def install(path, **members):
        parts = path.split(".")
        for end in range(1, len(parts) + 1):
            name = ".".join(parts[:end])
            if name not in sys.modules:
                monkeypatch.setitem(sys.modules, name, ModuleType(name))
            if end > 1:
                setattr(sys.modules[".".join(parts[: end - 1])], parts[end - 1], sys.modules[name])
        vars(sys.modules[path]).update(members)

    return install
