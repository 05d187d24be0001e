"""A mock Hub that takes commits, tags and large files as huggingface_hub sends them, and keeps their history."""

import base64
import hashlib
import json
import re
import threading
import uuid
from dataclasses import dataclass, field
from urllib.parse import parse_qs, unquote, urlsplit

from support.servers import Server

SIGNATURE = "signature=made-up-signature"
_ROUTE = re.compile(r"(?:/api)?/datasets/([^/]+/[^/]+?)(?:\.git)?(?:/([\w-]+)(?:/([^/]+)(?:/(.*))?)?)?")


class Refusal(Exception):
    """A status, the Hub's code for the error, and its message."""


def is_large(name):
    return not name.endswith((".json", ".jsonl", ".md", ".txt", ".gitattributes", ".gitignore", "LICENSE"))


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def blob_id(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


@dataclass
class Repository:
    private: bool
    trees: dict = field(default_factory=dict)
    """By commit, the content of each file."""
    parents: dict = field(default_factory=dict)
    branches: dict = field(default_factory=dict)
    tags: dict = field(default_factory=dict)
    converts: dict = field(default_factory=dict)
    """The copies that the Hub makes for its viewer."""
    large_files: dict = field(default_factory=dict)

    def commit_of(self, revision):
        commit = self.branches.get(revision) or self.tags.get(revision) or revision
        if commit not in self.trees:
            raise Refusal(404, "RevisionNotFound", f"Invalid rev id: {revision}")
        return commit

    def files(self, revision="main"):
        return self.trees[self.commit_of(revision)]

    def commit(self, changes):
        """None deletes a file."""
        commit, parent = hashlib.sha1(uuid.uuid4().bytes).hexdigest(), self.branches.get("main")
        tree = self.trees.get(parent, {}) | changes
        self.trees[commit] = {name: content for name, content in tree.items() if content is not None}
        self.parents[commit], self.branches["main"] = parent, commit
        return commit

    def history(self):
        """The trees of all commits that a branch or tag leads to."""
        found = {}
        for commit in [*self.branches.values(), *self.tags.values()]:
            while commit:
                found[commit], commit = self.trees[commit], self.parents[commit]
        return list(found.values())


class WritableHub(Server):
    """`token` may write to lab/*, and read what is private."""

    MOST_FILES_IN_A_COMMIT = 100

    def __init__(self, token):
        super().__init__()
        self.token = token
        self.repositories = {}
        self.state_lock = threading.Lock()

    def create(self, name, private=True):
        self.repositories[name] = Repository(private)
        self.repositories[name].commit({".gitattributes": b"*.parquet filter=lfs diff=lfs merge=lfs -text\n"})
        return self.repositories[name]

    def serve(self, handler):
        try:
            with self.state_lock:
                answer = self.route(handler, urlsplit(handler.path))
        except Refusal as refusal:
            status, code, message = refusal.args
            body = json.dumps({"error": message, "errors": [{"message": message}], "url": f"{self.url}/datasets/a/b"})
            return handler.answer(status, body.encode(), {"X-Error-Code": code, "X-Error-Message": message})
        return handler.answer(*answer) if isinstance(answer, tuple) else handler.answer_json(answer)

    def route(self, handler, url):
        if url.path.startswith("/storage/"):
            return self.store(handler, url)
        given = handler.headers["Authorization"]
        if given != f"Bearer {self.token}" and (given or handler.command not in ("GET", "HEAD")):
            raise Refusal(401, "", f"Invalid credentials: {given}")
        if url.path == "/api/repos/create":
            return self.create_as_asked(json.loads(handler.body))
        if url.path == "/api/validate-yaml":
            if re.search(r"^license: .*[A-Z]", json.loads(handler.body)["content"], re.MULTILINE):
                raise Refusal(400, "", '"license" must be one of [apache-2.0, mit, ...]')
            return {}
        match = _ROUTE.fullmatch(url.path)
        name, verb, revision, key = map(unquote, match.groups("")) if match else ("", "", "", "")
        repository = self.repositories.get(name)
        if repository is None or (repository.private and not given):
            raise Refusal(404, "RepoNotFound", "Repository not found")
        method = "get" if handler.command == "HEAD" else handler.command.lower()
        action = getattr(self, f"{method}_{verb.replace('-', '_') or 'revision'}")
        return action(name=name, repository=repository, revision=revision or "main", key=key, handler=handler)

    def create_as_asked(self, asked):
        name = f"{asked['organization']}/{asked['name']}"
        if asked["organization"] != "lab" or asked["type"] != "dataset":
            raise Refusal(403, "", "You don't have the rights to create a dataset under this namespace")
        if name in self.repositories:
            raise Refusal(409, "", "You already created this dataset repo")
        self.create(name, asked.get("private") or asked.get("visibility") == "private")
        return {"url": f"{self.url}/datasets/{name}"}

    def store(self, handler, url):
        name, oid = url.path.removeprefix("/storage/").rsplit("/", 1)
        if url.query != SIGNATURE or sha256(handler.body) != oid:
            raise Refusal(400, "", "Bad digest")
        self.repositories[name].large_files[oid] = handler.body
        return {}

    def get_revision(self, name, repository, revision, **_):
        siblings = [{"rfilename": file} for file in repository.files(revision)]
        return {"id": name, "sha": repository.commit_of(revision), "private": repository.private, "siblings": siblings}

    def get_refs(self, repository, **_):
        def listed(refs):
            return [{"name": name, "ref": name, "targetCommit": commit} for name, commit in refs.items()]

        return {
            "branches": listed(repository.branches),
            "tags": listed(repository.tags),
            "converts": listed(repository.converts),
            "pullRequests": [],
        }

    def get_tree(self, repository, revision, key, handler, **_):
        is_recursive = parse_qs(urlsplit(handler.path).query).get("recursive", [""])[0].lower() == "true"
        depth = len(key.split("/")) if key else 0
        entries = {}
        for name, content in sorted(repository.files(revision).items()):
            if key and not name.startswith(key + "/"):
                continue
            parts = name.split("/")
            for end in range(depth + 1, len(parts) + 1 if is_recursive else depth + 2):
                entry = {"type": "directory", "oid": "0" * 40, "size": 0}
                if end == len(parts):
                    entry = {"type": "file", "oid": blob_id(content), "size": len(content)}
                if end == len(parts) and is_large(name):
                    entry["oid"] = blob_id(sha256(content).encode())  # That of its pointer.
                    entry["lfs"] = {"oid": sha256(content), "size": len(content), "pointerSize": 130}
                entries["/".join(parts[:end])] = entry
        if key and not entries:
            raise Refusal(404, "EntryNotFound", "Entry not found")
        return [{"path": path, **entry} for path, entry in entries.items()]

    def get_resolve(self, repository, revision, key, handler, **_):
        content, facts = repository.files(revision).get(key), {"X-Repo-Commit": repository.commit_of(revision)}
        if content is None:
            return 404, b"", facts | {"X-Error-Code": "EntryNotFound"}
        facts["ETag"] = f'"{sha256(content) if is_large(key) else blob_id(content)}"'
        if asked := re.fullmatch(r"bytes=(\d+)-(\d*)", handler.headers.get("Range", "")):
            first, last = int(asked[1]), min(int(asked[2] or len(content)), len(content) - 1)
            return 206, content[first : last + 1], facts | {"Content-Range": f"bytes {first}-{last}/{len(content)}"}
        return 200, content, facts

    def post_preupload(self, repository, revision, handler, **_):
        tree = repository.files(revision)
        ignored = tree.get(".gitignore", b"").decode().split()
        files = []
        for name in (file["path"] for file in json.loads(handler.body)["files"]):
            mode, oid = ("lfs", sha256) if is_large(name) else ("regular", blob_id)
            known = {"oid": oid(tree[name])} if name in tree else {}
            files.append({"path": name, "uploadMode": mode, "shouldIgnore": name in ignored, **known})
        return {"files": files}

    def post_info(self, name, repository, handler, **_):
        """Git LFS's batch API."""
        objects = json.loads(handler.body)["objects"]
        for one in objects:
            if one["oid"] not in repository.large_files:
                one["actions"] = {"upload": {"href": f"{self.url}/storage/{name}/{one['oid']}?{SIGNATURE}"}}
        return {"transfer": "basic", "objects": objects}

    def post_commit(self, name, repository, handler, **_):
        header, *lines = map(json.loads, handler.body.splitlines())
        if header["value"].get("parentCommit") not in (None, repository.branches["main"]):
            raise Refusal(412, "", "A commit has happened since. Please refresh and try again.")
        if len(lines) > self.MOST_FILES_IN_A_COMMIT:
            raise Refusal(413, "", "Too many files in one commit")
        changes = {}
        for kind, file in ((line["key"], line["value"]) for line in lines):
            if kind == "file":
                changes[file["path"]] = base64.b64decode(file["content"])
            elif kind == "lfsFile" and file["oid"] in repository.large_files:
                changes[file["path"]] = repository.large_files[file["oid"]]
            elif kind == "deletedFile" and file["path"] in repository.files():
                changes[file["path"]] = None
            else:
                raise Refusal(404, "EntryNotFound", "A file with this name doesn't exist")
        commit = repository.commit(changes)
        return {"commitOid": commit, "commitUrl": f"{self.url}/datasets/{name}/commit/{commit}"}

    def post_tag(self, repository, revision, handler, **_):
        tag = json.loads(handler.body)["tag"]
        if tag in repository.tags:
            raise Refusal(409, "", "Tag reference exists already")
        repository.tags[tag] = repository.commit_of(revision)
        return {}

    def delete_tag(self, repository, revision, **_):
        if repository.tags.pop(revision, None) is None:
            raise Refusal(404, "RevisionNotFound", f"Invalid rev id: {revision}")
        return {}

    def post_super_squash(self, repository, **_):
        repository.parents[repository.commit({})] = None
        return {}
