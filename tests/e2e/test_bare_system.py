"""The wheel of scripts/package, the .deb and the container's recipe, each on a Debian that has nothing else."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import zipfile

import pytest
from bare_debian import BareDebian
from chats import ROOT
from clips import Clip, ffmpeg
from PIL import Image
from user import PHOTO, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.geteuid() != 0, reason="debootstrap and chroot need root")]

MEDIA = ROOT / "tests/data/media"
GREEDY = ["--temperature", 0, "--max-tokens", 24, "--max-video-tokens", 600, "--json", "-q"]


@pytest.fixture(scope="module")
def standalone_wheel():
    [wheel] = (ROOT / "dist").glob("foveal-*manylinux_2_28*.whl")
    return wheel


@pytest.fixture(scope="module")
def with_wheel(standalone_wheel, tmp_path_factory):
    debian = BareDebian("bookworm", tmp_path_factory.mktemp("bare") / "root")
    debian.install("python3-venv")
    debian.put(standalone_wheel, f"/wheels/{standalone_wheel.name}")
    debian.run("python3", "-m", "venv", "/venv")
    debian.run("/venv/bin/pip", "install", f"/wheels/{standalone_wheel.name}")
    debian.put(MEDIA, "/media-files")
    return debian


def test_the_wheel_reads_a_photo_a_chinese_pdf_and_a_video(with_wheel, user, smolvlm2, tmp_path):
    ffmpeg("-loop", 1, "-i", PHOTO, "-t", 2, "-vf", "scale=320:240", "-pix_fmt", "yuv420p", tmp_path / "house.mp4")
    with_wheel.put(smolvlm2, "/smolvlm2")
    for file in (PHOTO, next(MEDIA.rglob("chinese_invoice.pdf")), tmp_path / "house.mp4"):
        with_wheel.put(file, f"/{file.name}")
        options = ["-p", "What is this?", *GREEDY, "--max-image-tokens", 400, "--logprobs", 1]
        found = json.loads(with_wheel.run("/venv/bin/foveal", "run", "/smolvlm2", f"/{file.name}", *options))
        expected = json.loads(user.run("run", smolvlm2, file, *options).stdout)
        assert found["prompt_token_ids"] == expected["prompt_token_ids"] and found["text"] == expected["text"], file


def test_the_wheel_decodes_each_file_as_a_source_build_does(with_wheel, user, tiny):
    """It has no decoder for HEIC or BMP, and says so."""
    with_wheel.put(tiny("omni"), "/omni")
    job = ["-p", "What is this?", "--max-tokens", 1, "--max-image-tokens", 64, "--per", "file", "-o"]
    with_wheel.attempt("/venv/bin/foveal", "batch", "/omni", "/media-files", *job, "/found.jsonl")
    user.attempt("batch", tiny("omni"), MEDIA, *job, "expected.jsonl")

    def outcomes(file, folder):
        lines = map(json.loads, file.read_text().splitlines())
        return {line["id"].removeprefix(folder): line.get("error") for line in lines}

    found = outcomes(with_wheel.folder / "found.jsonl", "/media-files")
    expected = outcomes(user.home / "expected.jsonl", str(MEDIA))
    assert found.keys() == expected.keys() and len(found) > 30
    unlike = {name: error for name, error in found.items() if bool(error) != bool(expected[name])}
    assert {name: error for name, error in unlike.items() if not re.search("(HEIC|BMP).*convert", error or "")} == {}


def test_the_wheels_python_hears_and_its_command_speaks(with_wheel, tiny, tmp_path):
    with_wheel.put(tiny("speaker"), "/speaker")
    script = """
import foveal, numpy as np
video = foveal.Video(np.zeros((4, 64, 64, 3), np.uint8), 2, foveal.Sound(np.zeros(32000), 16000))
print(foveal.Model("/speaker").generate("What?", media=video, max_tokens=1).media[0]["audio_tokens"])"""
    assert int(with_wheel.run("/venv/bin/python", "-c", script)) == 26
    for ending in ("mp3", "opus", "flac", "aac"):
        with_wheel.run("/venv/bin/foveal", "run", "/speaker", "-p", "Hi", "--speak", f"/a.{ending}", *GREEDY)
        assert len(ffmpeg("-i", with_wheel.folder / f"a.{ending}", "-f", "s16le", "-")) > 70_000
    for codec, ending in [("libvpx-vp9", "webm"), ("libaom-av1", "mkv"), ("libx265", "mov"), ("mpeg2video", "ts")]:
        clip = Clip.video(tmp_path / "a.mkv", 25, 25, sound=1)
        ffmpeg("-i", clip.path, "-c:v", codec, "-pix_fmt", "yuv420p", with_wheel.folder / f"clip.{ending}")
        answer = json.loads(
            with_wheel.run("/venv/bin/foveal", "run", "/speaker", f"/clip.{ending}", "-p", "Hi", *GREEDY)
        )
        assert answer["media"][0]["frames"] > 0 and answer["media"][0]["audio_tokens"] > 0


def test_the_wheel_labels_a_box_with_its_own_font(with_wheel, tiny_vl):
    with_wheel.put(tiny_vl, "/vl")
    Image.new("RGB", (800, 400), "white").save(with_wheel.folder / "blank.png")
    boxes = [{"bbox_2d": [250, 500, 750, 900], "label": "<门 & key"}]
    (with_wheel.folder / "boxes.json").write_text(json.dumps({"const": boxes}))
    options = ["-p", "Where?", "--max-image-tokens", 16, "--schema", "/boxes.json", "--draw", "/drawn.png"]
    with_wheel.run("/venv/bin/foveal", "run", "/vl", "/blank.png", *options)
    assert len(Image.open(with_wheel.folder / "drawn.png").crop((200, 180, 260, 200)).getcolors()) > 10


def test_the_wheel_times_a_model_on_its_own_picture(with_wheel, tiny_vl):
    with_wheel.put(tiny_vl, "/timed")
    assert (
        json.loads(with_wheel.run("/venv/bin/foveal", "bench", "/timed", "--rounds", 1, "--json"))["image_tokens"] > 0
    )


def test_the_wheels_newer_parser_leaves_values_and_examples_whole(with_wheel, user, tiny_qwen3):
    with_wheel.put(tiny_qwen3, "/qwen3")
    options = ["-p", "{}", "--system", "{}", "--max-tokens", 1, "--logprobs", 1, "--json"]
    found = json.loads(with_wheel.run("/venv/bin/foveal", "run", "/qwen3", *options))
    assert found["prompt_token_ids"] == json.loads(user.run("run", tiny_qwen3, *options).stdout)["prompt_token_ids"]
    example = user.run("batch", "--help").stdout.splitlines()[-1]
    assert with_wheel.run("/venv/bin/foveal", "batch", "--help").splitlines()[-1] == example


def test_the_wheel_runs_on_an_older_debian(standalone_wheel, user, tiny_vl, tmp_path):
    debian = BareDebian("bullseye", tmp_path / "root")
    subprocess.run(["unzip", "-q", standalone_wheel, "-d", debian.folder], check=True)
    debian.put(tiny_vl, "/model")
    for file in (PHOTO, ROOT / "examples/survey.pdf", MEDIA / "reference/clip.mp4"):
        debian.put(file, f"/{file.name}")
        found = json.loads(debian.run("/foveal/foveal", "run", "/model", f"/{file.name}", "-p", "Hi", *GREEDY))
        assert found["media"] and len(found["token_ids"]) == 24


def test_the_same_wheel_serves_a_later_python_and_has_its_notices(standalone_wheel, tiny_qwen3, tmp_path):
    with zipfile.ZipFile(standalone_wheel) as wheel:
        wheel.extractall(tmp_path)
    script = "import foveal, sys; print(len(foveal.Model(sys.argv[1]).generate('Hi', max_tokens=3).token_ids))"
    later = [ROOT / "build/package/tools/bin/python", "-c", script, tiny_qwen3]
    assert subprocess.run(later, cwd=tmp_path, capture_output=True, text=True).stdout == "3\n"
    [licences] = tmp_path.glob("*.dist-info/licenses")
    assert all(any((licences / part).iterdir()) for part in ("ffmpeg", "vips", "openssl", "fonts-wqy-microhei"))
    assert "LGPL version 2.1" in next((tmp_path / "foveal/foveal-bundle").glob("libavcodec*")).read_text("latin-1")


def test_the_deb_installs_answers_and_has_a_sound_unit(build, user, tiny_vl, tmp_path):
    release = re.search(r"VERSION_CODENAME=(\w+)", open("/etc/os-release").read())[1]  # noqa: SIM115
    debian = BareDebian(release, tmp_path / "root")
    subprocess.run(["cpack", "--config", build / "CPackConfig.cmake", "-B", tmp_path / "deb"], check=True)
    debian.put(next(tmp_path.glob("deb/*.deb")), "/foveal.deb")
    debian.install("/foveal.deb", "systemd")
    debian.put(tiny_vl, "/model")
    for file in (PHOTO, ROOT / "examples/survey.pdf"):
        debian.put(file, f"/{file.name}")
        found = json.loads(debian.run("foveal", "run", "/model", f"/{file.name}", "-p", "Hi", *GREEDY))
        assert found["token_ids"] == json.loads(user.run("run", tiny_vl, file, "-p", "Hi", *GREEDY).stdout)["token_ids"]
    verified = debian.attempt("systemd-analyze", "verify", "foveal.service")
    assert (verified.returncode, verified.stdout + verified.stderr) == (0, "")
    debian.run(
        "systemd-analyze", "security", "--offline=yes", "--threshold=20", "/usr/lib/systemd/system/foveal.service"
    )
    assert "_foveal" in debian.run("cat", "/usr/share/bash-completion/completions/foveal")


def test_the_containers_steps_give_a_healthy_server_that_is_not_root(standalone_wheel, tiny_vl, tmp_path):
    text = (ROOT / "packaging/Containerfile").read_text().replace("\\\n", "")
    steps = dict(line.split(" ", 1) for line in text.splitlines() if line and not line.startswith("#"))
    assert steps["FROM"].endswith("debian:13-slim")
    debian = BareDebian("trixie", tmp_path / "root")
    mount, script = steps["RUN"].split(" ", 1)
    debian.put(standalone_wheel, f"{mount.partition('target=')[2]}/{standalone_wheel.name}")
    debian.run("sh", "-c", script)

    as_user = {"user": steps["USER"], "env": dict(pair.split("=") for pair in shlex.split(steps["ENV"]))}
    assert debian.run("id", "-u", **as_user) != "0\n"
    model = shutil.copytree(tiny_vl, debian.folder / "model")
    subprocess.run(["chmod", "-R", "a+rX", model], check=True)
    check = json.loads(steps["HEALTHCHECK"].partition("CMD ")[2])
    # The server listens on all addresses, so it gets a network of its own, in which the check then runs too.
    isolated = ["unshare", "--net", "sh", "-c", 'ip link set lo up && echo up && exec "$@"', "sh"]
    serve = debian.command(*json.loads(steps["ENTRYPOINT"]), *json.loads(steps["CMD"]), "/model", **as_user)
    with subprocess.Popen([*isolated, *serve], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline() == b"up\n"
            beside = ["nsenter", "--net", "--target", str(server.pid), *debian.command(*check, **as_user)]
            wait_for(lambda: subprocess.run(beside, capture_output=True).returncode == 0)
        finally:
            server.kill()
    assert any((debian.folder / steps["VOLUME"].lstrip("/") / "packed").iterdir())
    assert subprocess.run(["unshare", "--net", *debian.command(*check, **as_user)], capture_output=True).returncode != 0

    debian.run("touch", "/models/of-another-user", user="12345:0")
    with subprocess.Popen(debian.command("foveal", "chat", "/model", **as_user), stdin=subprocess.PIPE) as container:

        def is_stopped():
            subprocess.run(["pkill", "-TERM", "--parent", str(container.pid)])
            return container.poll() is not None

        wait_for(is_stopped)
        assert container.returncode == 128 + signal.SIGTERM
