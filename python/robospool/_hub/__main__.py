"""What `robospool push` becomes for the Hub."""

import json
import os
import sys
import warnings
from typing import Any

from robospool._errors import Error, UsageError
from robospool.publishing import Pushed, push

_HISTORY = (
    "Earlier commits still hold all that was removed or replaced, for anyone who can read the repository.\n"
    "To erase them for good, push again with --squash."
)


def _shown(text: object) -> str:
    """A file's name must not steer the terminal."""
    return "".join(one if one.isprintable() or one == "\n" else ascii(one)[1:-1] for one in str(text))


def _report(pushed: Pushed, url: str, dry_run: bool, squash: bool) -> str:
    lines = []
    if dry_run:
        lines += [f"upload {name}" for name in pushed.uploaded] + [f"remove {name}" for name in pushed.removed]
    count = f"{len(pushed.uploaded):,} file{'s' * (len(pushed.uploaded) != 1)} ({pushed.uploaded_bytes / 1e6:,.1f} MB)"
    upload, remove = ("Would upload", "remove") if dry_run else ("Uploaded", "removed")
    lines.append(f"{upload} {count} and {remove} {len(pushed.removed):,}; {pushed.unchanged:,} had not changed.")
    verb = "would be" if dry_run else "is"
    lines.append(f"{url} {verb} {'public' if pushed.is_public else 'private'}.")
    if pushed.tag:
        lines.append(f"The tag {pushed.tag}, which lerobot reads, {verb} on this version.")
    if squash:
        lines.append(f"The history of main {verb} erased for good.")
    if pushed.keeps_history:
        lines.append(_HISTORY.replace("still hold", "would still hold") if dry_run else _HISTORY)
    return "\n".join(lines)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"warning: {_shown(message)}", file=sys.stderr)


def _main(job: dict[str, Any]) -> int:
    warnings.showwarning = _show_warning
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        pushed = push(job["source"], job["url"], **job["keywords"])
    except (Error, ImportError) as failure:
        print(f"error: {_shown(failure)}", file=sys.stderr)
        return 2 if isinstance(failure, UsageError) else 3
    except KeyboardInterrupt:
        print("error: interrupted\n  The same command goes on from here.", file=sys.stderr)
        return 3
    dry_run, squash = (job["keywords"].get(flag, False) for flag in ("dry_run", "squash"))
    print(_shown(_report(pushed, job["url"], dry_run, squash)))
    return 0


sys.exit(_main(json.loads(sys.argv[1])))
