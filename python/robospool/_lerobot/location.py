"""Where the dataset is that lerobot's `repo_id`, `root`, `revision` and `subfolder` name."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from huggingface_hub import HfApi
from lerobot.datasets.dataset_metadata import CODEBASE_VERSION
from lerobot.datasets.utils import has_legacy_hub_download_metadata
from lerobot.utils.constants import HF_LEROBOT_HOME, HF_LEROBOT_HUB_CACHE
from packaging.version import InvalidVersion, Version

from robospool._errors import Error, MissingError, StorageError, UsageError, warn
from robospool._options import PathLike

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_HUB_URL = re.compile(r"(hf://datasets/[^/]+/[^/@]+)(@?)(.*)")
_COMMIT = re.compile(r"[0-9a-f]{40}")
_LEROBOT_FOLDERS = ("meta/", "data/", "videos/")


class Location(NamedTuple):
    path: str
    revision: str | None
    """The branch or tag that was chosen on the Hub, else what was asked for."""


def _versions(names: Collection[str]) -> dict[Version, str]:
    versions = {}
    for name in sorted(names):
        with suppress(InvalidVersion):
            versions[Version(name)] = name
    return versions


def _choose_revision(asked: str | None, names: Collection[str]) -> str:
    """Among branches and tags. As in lerobot, a version that is absent stands for the latest that it can read."""
    wanted = asked or CODEBASE_VERSION
    if wanted in names:
        return wanted
    versions = _versions(names)
    for target in _versions([wanted]):
        if fitting := [one for one in versions if one.major == target.major and one.minor <= target.minor]:
            return versions[target if target in versions else max(fitting)]
    return asked or "main"


def _cache_of(repo_id: str) -> Path:
    return Path(HF_LEROBOT_HUB_CACHE, "datasets--" + repo_id.replace("/", "--"))


def _is_whole(snapshot: Path, listed: list[str], prefix: str) -> bool:
    """lerobot may have fetched only the metadata, or some episodes. It always leaves scores on the Hub."""
    starts = tuple(prefix + folder for folder in _LEROBOT_FOLDERS) if f"{prefix}meta/info.json" in listed else prefix
    needed = [name for name in listed if name.startswith(starts)]
    return bool(needed) and all((snapshot / name).is_file() for name in needed)


def _on_hub(repo_id: str, asked: str | None, prefix: str) -> Location:
    """lerobot's snapshot of the revision's commit, else that commit's URL, which means the same in every worker."""
    api = HfApi()
    refs = api.list_repo_refs(repo_id, repo_type="dataset")
    revision = _choose_revision(asked, [ref.name for ref in refs.branches + refs.tags])
    commit = quote(api.dataset_info(repo_id, revision=revision, expand=["sha"]).sha, safe="")
    snapshot = _cache_of(repo_id) / "snapshots" / commit
    if snapshot.is_dir() and _is_whole(
        snapshot, api.list_repo_files(repo_id, repo_type="dataset", revision=commit), prefix
    ):
        return Location(str(snapshot), revision)
    return Location(f"hf://datasets/{repo_id}@{commit}", revision)


def _last_fetched(repo_id: str, asked: str | None) -> Location | None:
    """The snapshot that the revision led to when lerobot last looked. Only the Hub can tell what may stand in."""
    cache, revision = _cache_of(repo_id), asked or CODEBASE_VERSION
    ref = cache / "refs" / revision
    commit = ref.read_text(errors="replace").strip() if ref.is_file() else revision
    snapshot = cache / "snapshots" / commit
    return Location(str(snapshot), revision) if _COMMIT.fullmatch(commit) and snapshot.is_dir() else None


def _refusal(repo_id: str, asked: str | None, failure: Exception) -> Error:
    """It does not repeat what the server said, which may hold the token."""
    status = getattr(getattr(failure, "response", None), "status_code", None)
    what = repo_id + (f" at the revision {asked!r}" if asked else "")
    if status in (401, 403, 404):
        advice = "Check the name. A private dataset needs HF_TOKEN, or hf auth login."
        return MissingError(f"{what} is neither a folder nor on the Hub, which answered {status}\n  {advice}")
    cause = f"it answered {status}" if status else type(failure).__name__
    advice = "Check the path, or the network, HF_HUB_OFFLINE and HF_ENDPOINT."
    if not asked and _last_fetched(repo_id, "main"):
        advice = f"The cache has main, which may differ from {CODEBASE_VERSION}. To read it, give the revision main."
    return StorageError(
        f"{what} is no folder, nor in lerobot's cache, and the Hub cannot be asked: {cause}\n  {advice}"
    )


def _by_name(repo_id: str, asked: str | None, subfolder: str | None) -> Location:
    own = Path(HF_LEROBOT_HOME, repo_id)
    is_there = any((own / (subfolder or "")).glob("*"))
    # An older lerobot's download there may be of any revision, so lerobot passes it over.
    if is_there and not has_legacy_hub_download_metadata(own):
        return Location(str(own), asked)
    try:
        return _on_hub(repo_id, asked, f"{Path(subfolder).as_posix()}/" if subfolder else "")
    except Exception as failure:  # Those of a failed connection depend on huggingface_hub's HTTP library.
        kept = _last_fetched(repo_id, asked) or (Location(str(own), None) if is_there and not asked else None)
        if kept is None:
            raise _refusal(repo_id, asked, failure) from None
    warn(f"the Hub did not tell of {repo_id}, so the copy in {kept.path} is read, which may be out of date")
    return kept


def _with_revision(path: str, revision: str | None) -> str:
    url = _HUB_URL.fullmatch(path)
    if not url or not revision:
        return path
    if url[2]:
        raise UsageError(f"{path} names a revision, and so does revision={revision!r}: give only one")
    return f"{url[1]}@{quote(revision, safe='')}{url[3]}"


def locate(repo_id: str, root: PathLike | None, revision: str | None, subfolder: str | None) -> Location:
    """`root`, else `repo_id` as a path or URL, else where lerobot would find it."""
    if root or os.path.exists(repo_id) or "://" in repo_id:
        found = Location(_with_revision(os.fspath(root or repo_id), revision), revision)
    elif _HUB_NAME.fullmatch(repo_id):
        found = _by_name(repo_id, revision, subfolder)
    else:
        own = Path(HF_LEROBOT_HOME, repo_id)
        found = Location(str(own) if own.exists() else repo_id, revision)
    return found._replace(path=os.path.join(found.path, subfolder)) if subfolder else found
