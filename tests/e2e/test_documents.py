"""PDFs and TIFFs of several pages."""

import base64
import shutil
import subprocess

import pypdf
import pytest
from chats import PAGE, SCENE
from pdfs import locked, write_pdf
from PIL import Image
from serving import Server

TIFF = SCENE.parents[1] / "image/multipage.tiff"
PAGES = [PAGE.with_name(f"page_{number}.png") for number in (1, 2, 3)]


@pytest.fixture
def ask(user, tiny_vl):
    return lambda *words: user.json(
        "run", tiny_vl, *words, "-p", "What?", "--temperature", 0, "--max-tokens", 2, "--logprobs", 3
    )


def test_a_tiff_is_its_pages(ask):
    assert ask(TIFF)["logprobs"] == ask(*PAGES)["logprobs"]
    some = ask(SCENE, TIFF, SCENE, "--pages", "3-, 1")
    assert some["logprobs"] == ask(SCENE, PAGES[0], PAGES[2], SCENE)["logprobs"]
    assert [media.get("page") for media in some["media"]] == [None, 1, 3, None] and "--pages takes 2" in some[
        "notices"
    ][0]


def test_a_pdf_is_drawn_upright_at_the_size_that_the_tokens_allow(ask, tmp_path):
    Image.open(SCENE).save(tmp_path / "flat.pdf", resolution=50)
    writer = pypdf.PdfWriter()
    for turn in (0, 90):
        writer.add_page(pypdf.PdfReader(tmp_path / "flat.pdf").pages[0]).rotate(turn)
    writer.add_metadata({"/Title": "A\nPages: 9"})
    writer.write(tmp_path / "scan.jpg")
    answer = ask(tmp_path / "scan.jpg", "--max-image-tokens", 100)
    wide, tall = answer["media"]
    assert (wide["source_width"], wide["source_height"]) == tuple(4 * side for side in Image.open(SCENE).size)
    assert (tall["height"], tall["width"]) == (wide["width"], wide["height"]) and 80 < tall["tokens"] <= 100
    for media in (wide, tall):
        size = ["-scale-to-x", media["width"], "-scale-to-y", media["height"], "-f", media["page"], "-singlefile"]
        size.append("-scale-dimension-before-rotation")
        subprocess.run(["pdftoppm", *map(str, size), "-png", "scan.jpg", str(media["page"])], cwd=tmp_path, check=True)
    assert answer["logprobs"] == ask("1.png", "2.png")["logprobs"] and answer["notices"] == []


def test_documents_that_cannot_be_read(user, tiny_vl, tmp_path, ask):
    def refusal(*words, status=2, **options):
        return user.error(status, "run", tiny_vl, *words, "-p", "What?", **options)

    whole = write_pdf(tmp_path / "a.pdf", 30)
    (tmp_path / "cut.pdf").write_bytes(whole.read_bytes()[:900])
    assert "cut.pdf is a cut-off or damaged PDF" in refusal("cut.pdf")
    assert "protected by a password" in refusal(locked(write_pdf(tmp_path / "b.pdf", 1), "secret"))
    assert len(ask(locked(write_pdf(tmp_path / "c.pdf", 1), ""))["media"]) == 1
    assert "ends at page 30" in refusal(whole, "--pages", 31)
    assert "#page=3 fill the context" in refusal(whole, "--context", 200)
    (tmp_path / "env").symlink_to(shutil.which("env"))
    assert "poppler-utils" in refusal(whole, status=1, env={"PATH": str(tmp_path)})
    for pages in ("0", "3-1", "1,", "-2", "a"):
        assert "as in 1-3,7" in refusal(whole, f"--pages={pages}")


def test_the_server_and_chat_take_documents(user, tiny_vl, tmp_path):
    pdf = write_pdf(tmp_path / "a.pdf", 3)
    expected = user.json("run", tiny_vl, pdf, "--pages", "2-", "-p", "What?", "--temperature", 0, "--max-tokens", 6)
    data = base64.b64encode(b"\r\n" + pdf.read_bytes()).decode()
    with Server(user, tiny_vl) as server:
        for file_data in (data, "data:application/pdf;base64," + data):
            part = {"type": "file", "file": {"filename": "report.pdf", "file_data": file_data}}
            reply = server.chat(part, "What?", temperature=0, max_tokens=6, extra_body={"pages": "2-"})
            assert (reply.choices[0].message.content, reply.media) == (expected["text"], expected["media"])
            assert "report.pdf" in reply.notices[0]
    chat = user.run(
        "chat", tiny_vl, "--pages", "2-", "--temperature", 0, "--max-tokens", 6, input="/attach a.pdf\nWhat?\n"
    )
    assert chat.stdout.rstrip("\n") == expected["text"].rstrip("\n")
