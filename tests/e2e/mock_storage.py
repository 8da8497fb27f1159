"""A loopback mock of Cloud Storage's JSON API, written to Google's reference for `objects.list` and `objects.get`."""

import base64
import functools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import google_crc32c

BUCKET = "bucket"
PAGE = 3


class Storage(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.objects, self.generation, self.token = {}, 1, None
        self.grant = None  # Checks the fields of a request for a token.
        self.authorizations = set()
        self.downloads = []  # Of each, the name and the first byte.
        self.faults = []  # For the next downloads: an HTTP status, "cut" or "flip".
        self.environment = {"STORAGE_EMULATOR_HOST": f"127.0.0.1:{self.server_port}"}
        threading.Thread(target=functools.partial(self.serve_forever, 0.01), daemon=True).start()

    def upload(self, folder, prefix):
        self.generation += 1
        for file in folder.rglob("*"):
            if file.is_file():
                self.objects[f"{prefix}/{file.relative_to(folder)}"] = file.read_bytes()
        return f"gs://{BUCKET}/{prefix}"

    def describe(self, name):
        checksum = base64.b64encode(google_crc32c.value(self.objects[name]).to_bytes(4, "big")).decode()
        return {
            "name": name,
            "size": str(len(self.objects[name])),
            "generation": str(self.generation),
            "crc32c": checksum,
        }


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def reply(self, status, body=b"", length=None):
        self.send_response(status)
        self.send_header("Content-Length", length or len(body))
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = length is not None

    def do_POST(self):
        fields = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if self.path == "/token" and self.server.grant(fields):
            return self.reply(200, json.dumps({"access_token": self.server.token, "expires_in": 3599}).encode())
        return self.reply(400, b'{"error": "invalid_grant", "error_description": "Invalid JWT Signature."}')

    def do_GET(self):
        storage, url = self.server, urlsplit(self.path)
        storage.authorizations.add(self.headers["Authorization"])
        query, base = dict(parse_qsl(url.query)), f"/storage/v1/b/{BUCKET}/o"
        if storage.token and self.headers["Authorization"] != f"Bearer {storage.token}":
            return self.reply(401)
        if url.path == base:
            names = sorted(name for name in storage.objects if name.startswith(query.get("prefix", "")))
            first = int(query.get("pageToken", "page+0=").removeprefix("page+").removesuffix("="))
            page = {"kind": "storage#objects"}
            page |= {"items": [storage.describe(name) for name in names[first : first + PAGE]]} if names else {}
            page |= {"nextPageToken": f"page+{first + PAGE}="} if first + PAGE < len(names) else {}
            return self.reply(200, json.dumps(page).encode())
        escaped = url.path.removeprefix(f"{base}/")
        name = unquote(escaped)
        if (
            "/" in escaped
            or name not in storage.objects
            or query != {"alt": "media", "generation": str(storage.generation)}
        ):
            return self.reply(404)
        first = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").removesuffix("-"))
        storage.downloads.append((name, first))
        body, fault = storage.objects[name][first:], storage.faults.pop(0) if storage.faults else None
        if isinstance(fault, int):
            return self.reply(fault, b'{"error": {"code": 400, "message": "Bucket is a requester pays bucket."}}')
        sent = {"cut": body[: len(body) // 2], "flip": body[::-1]}.get(fault, body)
        return self.reply(206 if first else 200, sent, len(body) if fault == "cut" else None)
