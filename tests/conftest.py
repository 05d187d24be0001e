import os
import signal
import sys

import pytest

from reference.make import FAMILIES, reference_folder
from support.command import BUILD, CORPUS
from support.offline import OFFLINE

sys.path.insert(0, str(BUILD))

os.environ.update(OFFLINE)
# A shell starts its background jobs with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    caches = tmp_path_factory.mktemp("caches")
    os.environ.update(ROBOSPOOL_CACHE=str(caches / "robospool"), HF_HOME=str(caches / "huggingface"))
    os.environ.update(XDG_DATA_HOME=str(caches / "data"))  # The viewer keeps its marks there.


@pytest.fixture(scope="session")
def reference():
    """The datasets that each format's own library writes for us: see reference/writers/."""
    return reference_folder()


@pytest.fixture(scope="session")
def corpus():
    """Other people's files, which cannot be part of the project."""
    if not CORPUS.is_dir():
        pytest.skip("needs other people's datasets in $ROBOSPOOL_CORPUS")
    return CORPUS


@pytest.fixture
def locate(request):
    """For tests of both kinds of dataset: locate("rlds/toto_like") never skips, and locate("public/...") may."""
    return lambda name: request.getfixturevalue("reference" if name.split("/")[0] in FAMILIES else "corpus") / name
