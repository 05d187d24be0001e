"""Copying a dataset to where others find it."""

import os
from dataclasses import dataclass

from robospool import _core
from robospool._errors import UsageError
from robospool._options import PathLike


@dataclass(frozen=True)
class Pushed:
    """What a push did, or would do. Files are named by their paths below the URL."""

    uploaded: list[str]
    """The files that were new or had changed."""
    uploaded_bytes: int
    unchanged: int
    """How many files were there already."""
    removed: list[str]
    """The files that only the earlier dataset had."""
    left: list[str]
    """The files there that belong to neither dataset."""
    is_public: bool | None = None
    """This and the rest tell of a repository of the Hub."""
    commit: str | None = None
    """The one that has the dataset. None after a dry run."""
    tag: str | None = None
    """The tag that lerobot reads."""
    keeps_history: bool = False
    """Whether earlier commits still hold an earlier dataset."""


def push(source: PathLike, url: str, *, public: bool = False, squash: bool = False, dry_run: bool = False) -> Pushed:
    """Uploads a dataset, in place of the one that is at `url`. After a stop, the same call goes on.

    The Hub needs the extra `robospool[hub]`.

    Args:
        source: The dataset's folder.
        url: "hf://datasets/OWNER/NAME", "s3://BUCKET/PATH" or "gs://BUCKET/PATH".
        public: Makes a new repository public. That of an existing one never changes.
        squash: Erases the repository's history for good, and with it what was removed or replaced.
        dry_run: Changes nothing, and tells what would be done.
    """
    if not isinstance(source, str | os.PathLike):
        raise UsageError("push takes a dataset's folder: robospool.convert writes one")
    if str(url).startswith(("s3://", "gs://")):
        if public or squash:
            raise UsageError("public and squash are for the Hub, not for a bucket")
        return Pushed(**_core.push_to_bucket(os.fsencode(source), url, bool(dry_run)))
    if not str(url).startswith("hf://"):
        raise UsageError("the URL must be hf://datasets/OWNER/NAME, s3://BUCKET/PATH or gs://BUCKET/PATH")
    from robospool._hub.push import push_to_hub

    return push_to_hub(source, url, public=public, squash=squash, dry_run=dry_run)
