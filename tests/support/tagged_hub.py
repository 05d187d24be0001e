"""A mock Hub whose repositories differ from one revision to the next."""

import hashlib
import re
from urllib.parse import unquote, urlsplit

from support.servers import Hub, Server

_ROUTE = re.compile(r"(?:/api)?(?:/datasets|/models)?/lab/([^/]+)/(refs|revision|tree|resolve)/?([^/]*)/?(.*)")


class TaggedHub(Server):
    """Serves `folder/NAME/REF` as the branch or tag REF of lab/NAME. Another folder in its place is another commit."""

    page_size = 1000
    version_of = staticmethod(Hub.version_of)
    list = Hub.list

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    @staticmethod
    def commit_of(tree):
        return hashlib.sha1(f"{tree} {tree.stat().st_ino}".encode()).hexdigest()

    def serve(self, handler):
        url = urlsplit(handler.path)
        match = _ROUTE.fullmatch(url.path)
        if not match or not (self.folder / match[1]).is_dir():
            return handler.answer(404, headers={"X-Error-Code": "RepoNotFound"})
        name, verb, revision, key = map(unquote, match.groups())
        trees = {self.commit_of(tree): tree for tree in (self.folder / name).iterdir()}
        if verb == "refs":
            refs = [{"name": tree.name, "ref": tree.name, "targetCommit": commit} for commit, tree in trees.items()]
            branches, tags = ([ref for ref in refs if (ref["name"] == "main") == is_main] for is_main in (True, False))
            return handler.answer_json({"branches": branches, "tags": tags, "converts": []})
        commit = next((commit for commit, tree in trees.items() if revision in (commit, tree.name)), None)
        if commit is None:
            return handler.answer(404, headers={"X-Error-Code": "RevisionNotFound"})
        path = trees[commit] / key
        if not path.exists():
            return handler.answer(404, headers={"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        if verb == "tree":
            return self.list(handler, trees[commit], path, url)
        if verb == "resolve":
            return handler.answer_file(path, {"X-Repo-Commit": commit, "ETag": f'"{self.version_of(path)}"'})
        files = [{"rfilename": str(file.relative_to(path))} for file in sorted(path.rglob("*")) if file.is_file()]
        return handler.answer_json({"id": f"lab/{name}", "sha": commit, "siblings": files})
