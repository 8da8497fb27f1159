"""Enough of the Hugging Face hub, on loopback, for foveal and huggingface_hub to download from."""

import contextlib
import hashlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


def git_hash(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def is_large(name):
    return name.endswith((".safetensors", ".bin", ".gguf", ".onnx"))


@dataclass
class Repo:
    commits: dict = field(default_factory=dict)
    refs: dict = field(default_factory=dict)
    info: dict = field(default_factory=dict)


@dataclass
class Seen:
    method: str
    target: str
    authorization: str | None
    range: str | None


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.seen.append(Seen(self.command, self.path, self.headers["Authorization"], self.headers["Range"]))
        self.route = urlsplit(self.path).path
        if self.server.faults:
            self.server.faults.pop(0)(self)
        else:
            self.server.answer(self)

    do_HEAD = do_GET

    def reply(self, status, body=b"", headers=None, cut_at=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:cut_at])
        self.close_connection = cut_at is not None

    def reply_with_range(self, content, headers=None):
        if not self.headers["Range"]:
            return self.reply(200, content, headers)
        first = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
        self.reply(206, content[first:], {"Content-Range": f"bytes {first}-{len(content) - 1}/{len(content)}"})

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """`faults` holds functions that each answer one request in place of the server."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.seen = []
        self.faults = []
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    def handle_error(self, request, client_address):
        with contextlib.suppress(ConnectionError):  # Tests kill their clients.
            raise

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Storage(Server):
    """The other host, to which the hub redirects for large files."""

    def __init__(self):
        super().__init__()
        self.url = self.url.replace("127.0.0.1", "localhost")  # huggingface_hub tells hosts apart by name alone.
        self.files = {}

    def answer(self, request):
        request.reply_with_range(self.files[request.route[1:]], {"ETag": '"not-the-hash"'})


class Hub(Server):
    def __init__(self, storage, tls=None):
        super().__init__(tls)
        self.storage = storage
        self.repos = {}
        self.file_headers = {}

    def publish(self, name, files, revision="main", **info):
        repo = self.repos.setdefault(name, Repo())
        commit = git_hash(repr([(file, sha256(content)) for file, content in files.items()]).encode())
        repo.commits[commit], repo.refs[revision], repo.info = files, commit, info
        self.storage.files |= {sha256(content): content for file, content in files.items() if is_large(file)}
        return commit

    def answer(self, request):
        owner, name, *rest = request.route.removeprefix("/api/models").removeprefix("/moved").split("/")[1:]
        action, revision, *path = map(unquote, rest or ["revision", "main"])
        repo = self.repos.get(f"{owner}/{name}")
        if repo is None:
            return request.reply(404, headers={"X-Error-Code": "RepoNotFound"})
        commit = repo.refs.get(revision, revision)
        if commit not in repo.commits:
            return request.reply(404, headers={"X-Error-Code": "RevisionNotFound"})
        files = repo.commits[commit]
        if action == "revision":
            siblings = [{"rfilename": file} for file in files]
            if "blobs=true" in request.path.lower():
                siblings = [{"rfilename": file, "size": len(content)} for file, content in files.items()]
            info = {"id": f"{owner}/{name}", "sha": commit, "siblings": siblings}
            request.reply(200, json.dumps(info | repo.info).encode())
        elif action == "tree":
            request.reply(200, json.dumps([self.tree_entry(*item) for item in files.items()]).encode())
        else:
            self.resolve(request, commit, "/".join(path), files)

    def resolve(self, request, commit, file, files):
        headers = {"X-Repo-Commit": commit}
        if file not in files:
            return request.reply(404, headers=headers | {"X-Error-Code": "EntryNotFound"})
        content = files[file]
        if is_large(file):
            headers |= {"X-Linked-Etag": f'"{sha256(content)}"', "X-Linked-Size": len(content)}
            headers |= {"Location": f"{self.storage.url}/{sha256(content)}"}
            request.reply(302, b"Found", headers | self.file_headers.get(file, {}))
        elif request.route.startswith("/moved"):
            request.reply_with_range(content, headers | {"ETag": f'W/"{git_hash(content)}"'})
        else:  # The hub sends small files to another path of its own.
            request.reply(307, b"Moved", headers | {"Location": f"/moved{request.route}"})

    @staticmethod
    def tree_entry(file, content):
        entry = {"type": "file", "path": file, "size": len(content), "oid": git_hash(content)}
        if is_large(file):
            entry["lfs"] = {"oid": sha256(content), "size": len(content), "pointerSize": 134}
        return entry
