"""Makes a repository's main branch hold a local dataset.

1. The engine tells which files are the local dataset's, and which are those of the dataset in the repository.
2. The content of what differs is sent ahead, which changes nothing that a reader sees.
3. It is committed. If one commit cannot take it all, the first adds a record of both datasets' files and takes the old
   metadata away, and the last brings the new metadata and takes the record away.
4. The result is compared with the folder, and only then is the tag moved.

Nothing is kept on this machine: a later push reads from the repository what is left to do.
"""

import json
import os
import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from robospool import _core
from robospool._errors import StorageError, UnsupportedError, UsageError, warn
from robospool._hub.formats import format_card, version_tag
from robospool._hub.repository import Change, Repository, Upload
from robospool._options import PathLike
from robospool.publishing import Pushed

_Item = TypeVar("_Item")
_FILES_IN_A_COMMIT = 100
"""The Hub checks each file of a commit, and gives up after a minute. It recommends no more than this."""
_ENTRIES_IN_A_FOLDER = 10_000
_RECORD_VERSION = 1
_CARD = "README.md"
_TABLES = re.compile(r"([^/]+/)?data/(?=.*\.parquet$)")
"""The folder of a file of rows."""
_COMPANION_TABLE = re.compile(r"([^/]+/)?(meta|scores)/.*\.(parquet|jsonl|csv|tsv)")
_LEROBOT_REVISION = re.compile(r"v1\.6|v2\.[01]|v3\.0")


def _first_few(names: Sequence[str]) -> str:
    return ", ".join(names[:10]) + (f" and {len(names) - 10:,} more" if len(names) > 10 else "")


def _batches(items: Sequence[_Item]) -> list[Sequence[_Item]]:
    return [items[first : first + _FILES_IN_A_COMMIT] for first in range(0, len(items), _FILES_IN_A_COMMIT)]


def _differing(uploads: Collection[Upload], there: Mapping[str, Any]) -> list[Upload]:
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
    try:
        verdicts = pool.map(lambda upload: upload.is_at(there.get(upload.name)), uploads)
        return [upload for upload, is_there in zip(uploads, verdicts, strict=True) if not is_there]
    finally:
        pool.shutdown(cancel_futures=True)


def _require_room(root: str, names: Iterable[str]) -> None:
    [(folder, count)] = Counter(map(posixpath.dirname, names)).most_common(1)
    if count > _ENTRIES_IN_A_FOLDER:
        raise UnsupportedError(
            f"{os.path.join(root, folder)}: it has {count:,} files, and the Hub takes {_ENTRIES_IN_A_FOLDER:,}\n"
            "  Convert the dataset with a larger --file-size, and push that."
        )


def _recorded(text: str, url: str) -> list[str]:
    """The files that an unfinished push may have left, or was yet to remove."""
    try:
        record = json.loads(text)
        if record["version"] == _RECORD_VERSION:
            return [name for name in record["files"] if isinstance(name, str)]
    except (ValueError, LookupError, TypeError):
        pass
    raise UnsupportedError(
        f"{url}: it is damaged, or a later robospool wrote it\n  Complete the push with that version."
    )


class _Plan:
    """How the repository at the commit `head` differs from the dataset. `head` is None if it is yet to be made."""

    def __init__(self, dataset: Mapping[str, Any], uploads: Iterable[Upload], repository: Repository, head: str | None):
        self._record: str = dataset["record"]
        self._there = repository.files(head) if head else {}
        url = f"hf://datasets/{repository.name}@{head}" if head else ""
        found = _core.compare_with_hub(os.fsencode(dataset["root"]), url, json.dumps(format_card(dataset)))
        listed = _recorded(found["record"], f"{url}/{self._record}") if self._record in self._there else found["own"]

        self.old = self._there.keys() & set(listed) - {_CARD, self._record}
        self.wanted = {upload.name: upload for upload in uploads}
        self.wanted[_CARD] = Upload(_CARD, found["card"].encode(errors="replace"))
        self.uploads = _differing(self.wanted.values(), self._there)
        self.removed = sorted(self.old - self.wanted.keys())
        others = self._there.keys() - self.old - {_CARD, self._record}
        self.left = sorted(name for name in others - self.wanted.keys() if not name.startswith("."))
        self.displaced = [upload.name for upload in self.uploads if upload.name in others]

    def commits(self) -> list[Sequence[Change]]:
        ending = [self._record] if self._record in self._there else []
        changes: list[Change] = [*self.removed, *self.uploads, *ending]
        if len(changes) <= _FILES_IN_A_COMMIT:
            return _batches(changes)
        record = json.dumps({"version": _RECORD_VERSION, "files": sorted(self.old | self.wanted.keys())})
        metadata = [upload for upload in self.wanted.values() if upload.name.endswith(".json")]
        # `datasets` has only the card for metadata. Its new counts make it refuse the rows until all are there.
        opening: list[Change] = [
            Upload(self._record, record.encode()),
            *(upload for upload in self.uploads if upload.name == _CARD),
            *(upload.name for upload in metadata if upload.name in self._there),
            *sorted(self.removed, key=lambda name: not name.endswith(".json")),
            *(upload for upload in self.uploads if upload.name != _CARD and not upload.name.endswith(".json")),
        ]
        closing: list[Change] = [*metadata, self._record]
        return _batches(opening) + _batches(closing)


def _require_fit(repository: Repository, tag: str | None, is_private: bool, public: bool) -> None:
    name = repository.name
    if public and is_private:
        raise UsageError(
            f"hf://datasets/{name} exists and is private, and --public is only for a new repository\n"
            "  Push without it. To show everyone the repository with all its history, change its settings on the Hub."
        )
    if tag in repository.refs()[0]:
        raise UsageError(
            f"hf://datasets/{name} has a branch {tag}, which lerobot would go on reading in place of the tag\n"
            f"  Delete it first: hf repos branch delete {name} {tag} --repo-type dataset"
        )


def _in_the_way(repository: str, names: Sequence[str], why: str) -> StorageError:
    return StorageError(
        f"hf://datasets/{repository} holds {_first_few(names)}, which no dataset there accounts for, and {why}\n"
        "  Choose another repository, or delete them: "
        f"hf repos delete-files {repository} {shlex.join(names[:100])} --repo-type dataset"
    )


def _tell_of_other_files(plan: _Plan, dataset: Mapping[str, Any]) -> None:
    if foreign := sorted(set(plan.displaced) - set(dataset["unlisted"])):
        raise _in_the_way(dataset["repository"], foreign, "this one has other files of those names")
    # Libraries find tables by a pattern. An upload by hand leaves those of dropped episodes behind.
    folders = tuple({found[0] for name in plan.wanted if (found := _TABLES.match(name))})
    if strays := [name for name in plan.left if name.startswith(folders) and name.endswith(".parquet")]:
        raise _in_the_way(dataset["repository"], strays, "their rows could be read with this one's")
    # Labels and scores go by the numbers of episodes and steps, which only appending leaves as they were.
    changed = [*plan.removed, *(upload.name for upload in plan.uploads if upload.name in plan.old)]
    outdated = [name for name in plan.left if _COMPANION_TABLE.fullmatch(name)]
    if outdated and dataset["format"] == "lerobot" and any(map(_TABLES.match, changed)):
        raise _in_the_way(dataset["repository"], outdated, "their rows were made for the episodes that this replaces")
    if plan.displaced:
        warn(f"the folder's files take the place of these in the repository: {_first_few(plan.displaced)}")
    if plan.left:
        warn(f"these files in the repository are no part of the dataset, and stay: {_first_few(plan.left)}")


def _tell_of_other_versions(repository: Repository, tag: str | None) -> None:
    branches, tags = repository.refs()
    if stale := [name for name in branches + tags if name != tag and _LEROBOT_REVISION.fullmatch(name)]:
        warn(
            f"a lerobot that reads {' or '.join(stale)} goes on loading an earlier push; "
            f"push the dataset in that version too, or delete the {'branch' if stale[0] in branches else 'tag'}"
        )


def _carry_out(plan: _Plan, repository: Repository, head: str) -> str:
    # An operation that is sent ahead remembers what the repository had, so metadata, which may be deleted, waits.
    for batch in _batches([upload for upload in plan.uploads if not upload.name.endswith(".json")]):
        repository.send(batch)
    commits = plan.commits()
    for number, changes in enumerate(commits, 1):
        if number in (1, len(commits)):
            for upload in plan.wanted.values():
                upload.require_unchanged()
        part = f" ({number} of {len(commits)})" if len(commits) > 1 else ""
        head = repository.commit(head, changes, f"Upload the dataset with robospool{part}")
    if commits and (absent := _differing(plan.wanted.values(), repository.files(head))):
        raise StorageError(
            f"hf://datasets/{repository.name} did not take {_first_few([upload.name for upload in absent])}\n"
            "  If a .gitignore there names them, change it. Then push again."
        )
    return head


def _squash(repository: Repository, tag: str | None) -> str:
    if tag:
        repository.delete_tag(tag)  # It would keep the old commits alive.
    repository.squash()
    branches, others = repository.refs()
    if holders := [name for name in branches + others if name != "main"]:
        warn(f"these still lead to earlier commits, until you delete them on the Hub: {_first_few(holders)}")
    return str(repository.info().sha)


def _move_tag(repository: Repository, tag: str, head: str) -> bool:
    """Returns whether it was on another commit."""
    tagged = repository.info(tag)
    if tagged and tagged.sha == head:
        return False
    if tagged:
        repository.delete_tag(tag)
    repository.create_tag(tag, head)
    if getattr(repository.info(tag), "sha", None) != head:
        raise StorageError(f"hf://datasets/{repository.name}: somebody else moved the tag {tag}\n  Push again.")
    return tagged is not None


def push_to_hub(source: PathLike, url: str, *, public: bool, squash: bool, dry_run: bool) -> Pushed:
    dataset = _core.describe_hub_push(os.fsencode(source), url)
    tag = version_tag(dataset)
    uploads = [Upload(name, path) for name, path in dataset["files"] if name != _CARD]
    _require_room(dataset["root"], (upload.name for upload in uploads))
    repository = Repository(dataset["repository"])
    with repository.discreet_log():
        info = repository.info()
        if info is None and not dry_run:
            repository.create(public)
            if (info := repository.info()) is None:
                raise StorageError(f"{url}: it has no main branch, or the token may not read it")
        if info:
            _require_fit(repository, tag, info.private, public)
        plan = _Plan(dataset, uploads, repository, info and info.sha)
        _tell_of_other_files(plan, dataset)
        if info:
            _tell_of_other_versions(repository, tag)

        head = None
        replaces = bool(plan.removed) or any(upload.name in plan.old for upload in plan.uploads)
        if not dry_run:
            head = _carry_out(plan, repository, info.sha)
            if squash:
                head = _squash(repository, tag)
            if tag:
                replaces |= _move_tag(repository, tag, head) and not plan.uploads
    return Pushed(
        uploaded=[upload.name for upload in plan.uploads],
        uploaded_bytes=sum(upload.size for upload in plan.uploads),
        unchanged=len(plan.wanted) - len(plan.uploads),
        removed=plan.removed,
        left=plan.left,
        is_public=not info.private if info else public,
        commit=head,
        tag=tag,
        keeps_history=replaces and not squash,
    )
