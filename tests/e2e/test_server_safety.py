"""Who may reach the server, what it may read, and how much."""

import functools
import http.server
import io
import json
import shutil
import threading

import pytest
from chats import SCENE
from PIL import Image
from serving import CHAT, Server, asking, attached, linked, noise, read_until

HELLO = {"messages": asking("Hi"), "max_tokens": 1}


@pytest.fixture(scope="module")
def plain(module_user, tiny_vl):
    with Server(module_user, tiny_vl, "--max-body-mib", 1, "--idle-timeout", 1, "--max-source-pixels", 10**6) as server:
        yield server


def showing(url):
    return HELLO | {"messages": asking(linked(url))}


def test_a_web_site_cannot_drive_it(plain):
    assert "--allow-host evil.example" in plain.refusal(403, HELLO, Host="evil.example:8000").message
    assert plain.refusal(403, HELLO, Host="127.0.0.1.evil.example").code == "host_not_allowed"
    for origin in ("https://evil.example", "http://localhost:1", "null"):
        assert f"--allow-origin {origin}" in plain.refusal(403, HELLO, Origin=origin).message
    for headers in ({"Origin": plain.url}, {"Host": "LocalHost:9"}, {"Host": "[::1]:9"}):
        response = plain.request("POST", CHAT, HELLO, **headers)
        assert response.status == 200 and "Access-Control-Allow-Origin" not in response.headers


def test_hosts_origins_and_a_key_can_be_named(user, tiny_qwen3):
    options = ["--allow-host", "Box.lan:8000", "--allow-origin", "https://app.example/"]
    with Server(user, tiny_qwen3, *options, env={"FOVEAL_API_KEY": "secret"}) as server:
        site = {"Host": "box.lan", "Origin": "https://app.example"}
        ahead = server.request("OPTIONS", CHAT, **site, Access_Control_Request_Headers="authorization")
        assert (ahead.status, ahead.headers["Access-Control-Allow-Headers"]) == (200, "authorization")
        for key, status in [("secret", 200), ("secreT", 401), ("", 401)]:
            response = server.request("POST", CHAT, HELLO, **site, Authorization=f"Bearer {key}")
            assert (response.status, response.headers["Access-Control-Allow-Origin"]) == (status, "https://app.example")
        assert [server.request("GET", path).status for path in ("/", "/health", "/metrics", "/v1/models")] == [
            200,
            200,
            401,
            401,
        ]
        assert "Address already in use" in user.error(1, "serve", "no/model", "--port", server.port)
    assert "needs a scheme" in user.error(2, "serve", "no/model", "--port", 0, "--allow-origin", "app.example")


def test_media_comes_only_as_data_by_default(plain):
    assert "--allow-media-dir" in plain.refusal(400, showing(SCENE.as_uri())).message
    assert "--allow-media-host 127.0.0.1" in plain.refusal(400, showing(plain.url + "/health")).message
    assert "data:" in plain.refusal(400, showing(str(SCENE))).message


class Files(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.headers["Host"])
        if not self.path.startswith("/to/"):
            return super().do_GET()
        self.send_response(302)
        self.send_header("Location", f"http://{self.path[4:]}:{self.server.server_port}/a.png")
        self.end_headers()


def test_named_folders_and_hosts_are_read_and_no_others(user, tiny_vl, tmp_path):
    folder = tmp_path / "open"
    folder.mkdir()
    for copy in (folder / "a.png", tmp_path / "open-not.png"):
        shutil.copy(SCENE, copy)
    (folder / "link.png").symlink_to(tmp_path / "open-not.png")
    (folder / "large.png").write_bytes(noise(0, 800, 800))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Files, directory=folder)) as files:
        files.asked = []
        threading.Thread(target=files.serve_forever, daemon=True).start()
        host = f"127.0.0.1:{files.server_port}"
        with Server(
            user, tiny_vl, "--allow-media-dir", folder, "--allow-media-host", host, "--max-body-mib", 1
        ) as server:
            for url in (f"file://{folder}/a.png", f"http://{host}/a.png", f"http://{host}/to/127.0.0.1"):
                assert server.request("POST", CHAT, showing(url)).status == 200
            refused = {
                "--allow-media-dir": [
                    f"file://{folder}{rest}" for rest in ("/../open-not.png", "/link.png", "-not.png", "/none.png", "")
                ],
                "--allow-media-host": [
                    f"http://{host}/to/localhost",
                    f"http://{host}@localhost:{files.server_port}/a.png",
                    server.url,
                ],
                "--max-body-mib": [f"file://{folder}/large.png", f"http://{host}/large.png"],
                "status 404": [f"http://{host}/none.png"],
            }
            for words, urls in refused.items():
                for url in urls:
                    assert words in server.refusal(400, showing(url)).message, url
        files.shutdown()
    assert set(files.asked) == {host}


def test_limits_are_refused_in_openais_form(plain):
    assert "--max-body-mib" in plain.refusal(413, b" " * (5 << 20)).message
    assert "--max-body-mib" in plain.refusal(413, iter([b" " * (1 << 19)] * 5)).message
    assert plain.refusal(431, HELLO, Cookie="a" * 61_000).code == "request_too_large"
    assert "nests deeper" in plain.refusal(400, b"[" * 100_000).message
    assert (
        "--max-source-pixels" in plain.refusal(400, HELLO | {"messages": asking(attached(blank(1001, 1000)))}).message
    )
    assert (
        "convert it to PNG"
        in plain.refusal(400, HELLO | {"messages": asking(attached(SCENE.parents[1] / "image/rgb.bmp"))}).message
    )
    assert plain.refusal(404, HELLO, "/chat/completions").code == "not_found"
    assert plain.refusal(405, None, method="GET").code == "method_not_allowed"
    for body in (b"", b"[]", b"\xff", b'{"messages": 1}'):
        assert plain.refusal(400, body).message


def blank(width, height):
    out = io.BytesIO()
    Image.new("L", (width, height)).save(out, "PNG")
    return out.getvalue()


def test_stalled_and_garbled_clients_are_let_go(plain):
    with plain.connect() as silent, plain.connect() as stalled, plain.connect() as garbled:
        stalled.sendall(f"POST {CHAT} HTTP/1.1\r\nContent-Length: 9\r\n\r\n{{".encode())
        garbled.sendall(b"\x16\x03\x01 hello\r\n\r\n")
        assert read_until(garbled, b"}}").startswith(b"HTTP/1.1 400")
        assert read_until(stalled, b"}}").startswith(b"HTTP/1.1 408")
        assert silent.recv(1) == b""


def test_http_as_clients_speak_it(plain):
    body = "\ufeff".encode() + json.dumps(HELLO, indent=1).replace("\n", "\r\n").encode()
    assert plain.request("POST", CHAT + "?api-version=1", iter([body[:9], body[9:]])).status == 200
    with plain.connect() as caller:
        caller.sendall(f"POST {CHAT} HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n".encode())
        assert read_until(caller, b"\r\n\r\n") == b"HTTP/1.1 100 Continue\r\n\r\n"
        caller.sendall(body + b"HEAD / HTTP/1.1\r\n\r\nGET /health HTTP/1.0\r\n\r\n")
        received = read_until(caller, b'{"status":"ok"}')
        assert received.count(b"HTTP/1.1 200 OK") == 3 and b"<html" not in received and caller.recv(1) == b""


def test_prompts_stay_out_of_the_log(user, tiny_qwen3):
    with Server(user, tiny_qwen3, "--verbose") as server:
        server.chat("zebra", max_tokens=1)
        server.refusal(400, {"messages": [{"role": "zebra"}]})
        server.refusal(404, HELLO, "/zebra")
        server.process.terminate()
        server.process.wait()
        assert "200 /v1/chat/completions" in server.logged() and "zebra" not in server.logged()
