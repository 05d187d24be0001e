"""A dataset's repository, through huggingface_hub, with retries, and with errors that hold no credential."""

import hashlib
import logging
import os
import random
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from typing import Any, TypeVar

from robospool._errors import StorageError, UsageError

try:
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token
    from huggingface_hub.errors import OfflineModeIsEnabled, RepositoryNotFoundError, RevisionNotFoundError
except ImportError as error:
    raise ImportError("pushing to the Hub needs huggingface_hub\n  pip install 'robospool[hub]'") from error

_Result = TypeVar("_Result")
_LONGEST_PAUSE = 20
_LONGEST_WAIT = 310
"""The Hub counts requests in windows of five minutes."""
_AGAIN = "The same push goes on from what has been uploaded."
_MEND_CARD = "Correct the front matter of README.md in your folder, and push again."
_ADVICE = {
    401: "The token may have expired. Run hf auth login, or set another HF_TOKEN.",
    403: "Check the owner's name, and that the token may write there.",
    412: "Somebody else changed the repository meanwhile. Look at what they did, and push again.",
}


class Upload:
    """A file to be, with the path or the bytes of its content."""

    def __init__(self, name: str, source: str | bytes) -> None:
        self.name, self.source = name, source
        self._stamp = self._stamp_now()
        self.size = self._stamp[0]

    def _stamp_now(self) -> tuple[int, ...]:
        if isinstance(self.source, bytes):
            return (len(self.source),)
        facts = os.stat(self.source)
        return facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns

    def require_unchanged(self) -> None:
        if isinstance(self.source, str) and (not os.path.exists(self.source) or self._stamp_now() != self._stamp):
            raise StorageError(f"{self.source}: it has changed since the push began\n  Push again.")

    @cached_property
    def operation(self) -> Any:
        """It keeps the content's hash, and whether the Hub has been sent the content."""
        return CommitOperationAdd(self.name, self.source)

    def is_at(self, listed: Any) -> bool:
        """Whether a file of the repository's listing, or None, has this content."""
        if listed is None or listed.size != self.size:
            return False
        if listed.lfs:
            return bool(listed.lfs.sha256 == self.operation.upload_info.sha256.hex())
        with self.operation.as_file() as content:
            blob = b"blob %d\0" % self.size + content.read()
        return bool(hashlib.new("sha1" if len(listed.blob_id) == 40 else "sha256", blob).hexdigest() == listed.blob_id)


Change = Upload | str
"""A file to add, or the name of one to delete."""


def _causes(failure: BaseException | None) -> Iterator[BaseException]:
    while failure is not None:
        yield failure
        failure = failure.__cause__


def _response_to(failure: Exception) -> Any:
    responses = (getattr(cause, "response", None) for cause in _causes(failure))
    return next((one for one in responses if one is not None), None)


def _is_transient(failure: Exception) -> bool:
    if (response := _response_to(failure)) is not None:
        return bool(response.status_code in (408, 429) or response.status_code >= 500)
    if isinstance(failure, OfflineModeIsEnabled):
        return False
    # Which HTTP library it uses depends on huggingface_hub's version. A gateway's page of error is no JSON.
    kinds = {kind.__name__ for cause in _causes(failure) for kind in type(cause).__mro__}
    return bool(kinds & {"TransportError", "RequestException", "ConnectionError", "TimeoutError", "JSONDecodeError"})


def _seconds_asked(failure: Exception) -> int:
    headers: Mapping[str, str] = getattr(_response_to(failure), "headers", {})
    asked = re.search(r"r=0; ?t=(\d+)", headers.get("RateLimit", "")) or re.fullmatch(
        r"(\d+)", headers.get("Retry-After", "")
    )
    return min(int(asked[1]), _LONGEST_WAIT) if asked else 0


def _retry_limit() -> int:
    text = os.environ.get("ROBOSPOOL_RETRIES") or "10"
    if not text.isdecimal():
        raise UsageError(f"ROBOSPOOL_RETRIES must be a count, not {text!r}")
    return int(text)


class Repository:
    """Each method may be cut short at any point, and called again."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._api = HfApi(token=True)  # Looked up for each request, since a login is refreshed now and then.
        self._tokens: set[str] = set()
        if not self._retried(get_token):
            raise UsageError("there is no token for the Hub\n  Run hf auth login, or set HF_TOKEN.")

    def _without_secrets(self, text: str) -> str:
        """A server may repeat the token, and the query of a link for uploading is a signature."""
        for token in self._tokens:
            text = text.replace(token, "(the token)")
        return re.sub(r"(https?://[^\s?]+)\?[^\s'\"]+", r"\1", re.sub(r"Bearer [^\s(]+", "Bearer (the token)", text))

    @contextmanager
    def discreet_log(self) -> Iterator[None]:
        """huggingface_hub logs each request that it repeats, with its whole URL."""

        def redact(record: logging.LogRecord) -> bool:
            record.msg, record.args = self._without_secrets(record.getMessage()), None
            return True

        logger = logging.getLogger("huggingface_hub.utils._http")
        logger.addFilter(redact)
        try:
            yield
        finally:
            logger.removeFilter(redact)

    def _error(self, failure: Exception) -> StorageError:
        status = getattr(_response_to(failure), "status_code", 0)
        said = next(filter(None, (getattr(cause, "server_message", None) for cause in _causes(failure))), "")
        if status and not isinstance(failure, ValueError):
            cause = f"the Hub answered {status}{': ' if said else ''}{said}"
        else:
            cause = " ".join(dict.fromkeys(str(one) for one in _causes(failure) if not hasattr(one, "response")))
        cause = self._without_secrets(cause or type(failure).__name__)[:600]
        advice = _MEND_CARD if cause.startswith("Invalid metadata in README.md") else _ADVICE.get(status, _AGAIN)
        return StorageError(f"hf://datasets/{self.name}: {cause}\n  {advice}")

    def _retried(self, attempt: Callable[[], _Result]) -> _Result:
        limit, retries = _retry_limit(), 0
        while True:
            try:
                self._tokens.update(filter(None, [get_token()]))
                return attempt()
            except Exception as failure:
                if retries == limit or not _is_transient(failure):
                    refusal = self._error(failure)
                    break
                time.sleep(_seconds_asked(failure) + min(0.1 * 2**retries, _LONGEST_PAUSE) * random.uniform(0.5, 1))
                retries += 1
        raise refusal  # Out here, so that the failure's own words do not come along as its context.

    def _ask(self, method: Callable[..., Any], *arguments: Any, **options: Any) -> Callable[[], Any]:
        return partial(method, self.name, *arguments, repo_type="dataset", **options)

    def _info(self, revision: str) -> Any:
        with suppress(RepositoryNotFoundError, RevisionNotFoundError):
            return self._api.dataset_info(self.name, revision=revision, expand=["sha", "private"])

    def info(self, revision: str = "main") -> Any:
        """Its `sha` and `private`, or None if there is no such repository or revision."""
        return self._retried(lambda: self._info(revision))

    def create(self, public: bool) -> None:
        self._retried(self._ask(self._api.create_repo, private=not public, exist_ok=True))

    def _files(self, commit: str) -> dict[str, Any]:
        entries = self._ask(self._api.list_repo_tree, recursive=True, revision=commit)()
        return {entry.path: entry for entry in entries if hasattr(entry, "blob_id")}

    def files(self, commit: str) -> dict[str, Any]:
        return self._retried(lambda: self._files(commit))

    def refs(self) -> tuple[list[str], list[str]]:
        """The names of its branches, and those of its tags, its pull requests and the copies for the Hub's viewer."""
        refs = self._retried(self._ask(self._api.list_repo_refs, include_pull_requests=True))
        others = [tag.name for tag in refs.tags] + [one.ref for one in [*(refs.pull_requests or ()), *refs.converts]]
        return [branch.name for branch in refs.branches], others

    def send(self, uploads: Sequence[Upload]) -> None:
        """Sends the content of large files ahead. No commit shows it yet, and the Hub takes none twice."""
        operations = [upload.operation for upload in uploads]
        self._retried(self._ask(self._api.preupload_lfs_files, operations, free_memory=False))

    def commit(self, parent: str, changes: Sequence[Change], title: str) -> str:
        """Returns the new head of main. It fails if the head is not `parent`."""
        operations = [one.operation if isinstance(one, Upload) else CommitOperationDelete(one) for one in changes]
        tried = False

        def attempt() -> str:
            nonlocal tried
            # The Hub may have made the commit, and only its answer was lost.
            if tried and (head := self._info("main").sha) != parent:
                files = self._files(head)
                if all(
                    one.is_at(files.get(one.name)) if isinstance(one, Upload) else one not in files for one in changes
                ):
                    return str(head)
            tried = True
            return str(self._ask(self._api.create_commit, operations, commit_message=title, parent_commit=parent)().oid)

        return self._retried(attempt)

    def delete_tag(self, tag: str) -> None:
        def attempt() -> None:
            with suppress(RevisionNotFoundError):
                self._ask(self._api.delete_tag, tag=tag)()

        self._retried(attempt)

    def create_tag(self, tag: str, commit: str) -> None:
        self._retried(self._ask(self._api.create_tag, tag=tag, revision=commit, exist_ok=True))

    def squash(self) -> None:
        self._retried(self._ask(self._api.super_squash_history, commit_message="Start the history anew"))
