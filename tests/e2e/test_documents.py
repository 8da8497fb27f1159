"""PDFs and TIFFs of several pages."""

import base64
import re

import numpy as np
import pypdf
import pypdfium2
import pytest
from chats import PAGE, SCENE
from pdfs import locked, write_pdf, write_text_pdf
from PIL import Image
from serving import Server

DATA = SCENE.parents[1]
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


def test_a_pdf_gives_the_answer_of_its_pages_as_pictures(ask, tmp_path):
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
        page = pypdfium2.PdfDocument(tmp_path / "scan.jpg")[media["page"] - 1]
        # pypdfium2 rounds a size up, so the scale is a hair under 200 dots an inch.
        page.render(scale=200 / 72 - 1e-6).to_pil().save(tmp_path / f"{media['page']}.png")
    pictures = ask("1.png", "2.png", "--max-image-tokens", 100)
    assert answer["logprobs"] == pictures["logprobs"]
    assert [re.sub(r".*scan.jpg#page=(.)", r"\1.png", notice) for notice in answer["notices"]] == pictures["notices"]
    assert "is shrunk" in answer["notices"][0]


@pytest.fixture
def ink(user, tiny_vl):
    """ink(file) is true where the page that foveal draws is dark."""

    def get(*words, **options):
        user.run("run", tiny_vl, *words, "-p", "Hi", "--max-tokens", 1, "--draw", "seen.png", **options)
        return np.array(Image.open(user.home / "seen.png").convert("L")) < 128

    return get


@pytest.mark.parametrize("name", ["user_unit.pdf", "scan_small_page.pdf"])
def test_a_page_with_tiny_sides_is_drawn_at_its_real_size(ask, name):
    [media] = ask(DATA / name, "--max-image-tokens", 64)["media"]
    assert (media["source_width"], media["source_height"]) == (1700, 2200)


def test_chinese_without_its_font_is_drawn_or_names_what_to_install(user, tiny_vl, tmp_path, ink):
    assert ink(DATA / "chinese_invoice.pdf")[170:235, 50:170].sum() > 1000
    (tmp_path / "no-fonts").mkdir()
    bare = {"env": {"FOVEAL_FONTS": str(tmp_path / "no-fonts")}}
    assert "fonts-wqy-microhei" in user.error(1, "run", tiny_vl, DATA / "chinese_invoice.pdf", "-p", "Hi", **bare)
    assert ink(write_text_pdf(tmp_path / "latin.pdf"), **bare).any()


@pytest.mark.parametrize("appearance", ["/AP << /N 6 0 R >>", ""])
def test_what_was_typed_into_a_form_is_drawn(tmp_path, ink, appearance):
    drawn = "BT /F 12 Tf 2 4 Td (314.00) Tj ET"
    field = "/Type /Annot /Subtype /Widget /FT /Tx /T (sum) /V (314.00) /DA (/F 12 Tf 0 g) /Rect [10 10 100 30] /F 4"
    fonts = "<< /Font << /F 3 0 R >> >>"
    look = f"<< /Subtype /Form /BBox [0 0 90 20] /Resources {fonts} /Length {len(drawn)} >>\nstream\n{drawn}\nendstream"
    form = {"catalog": f"/AcroForm << /Fields [5 0 R] /DR {fonts} >>", "more": [f"<< {field} {appearance} >>", look]}
    assert ink(write_text_pdf(tmp_path / "form.pdf", page="/Annots [5 0 R]", **form))[215:275].sum() > 300
    assert not ink(write_text_pdf(tmp_path / "plain.pdf"))[215:275].any()


def test_a_page_is_cropped_and_turned_as_a_viewer_shows_it(tmp_path, ink):
    plain = ink(write_text_pdf(tmp_path / "a.pdf"))
    assert plain.any() and (ink(write_text_pdf(tmp_path / "b.pdf", page="/Rotate 360")) == plain).all()
    assert (ink(write_text_pdf(tmp_path / "c.pdf", page="/CropBox [0 72 144 108]")) == plain[:100]).all()
    turned = ink(write_text_pdf(tmp_path / "d.pdf", page="/Rotate -270"))
    assert turned.shape == (400, 300) and turned[:, 200:].any() and not turned[:, :200].any()


def test_a_password_opens_the_pdfs_that_need_it(user, tiny_vl, tmp_path, ask):
    plain, secret = write_pdf(tmp_path / "a.pdf", 1), locked(write_pdf(tmp_path / "b.pdf", 1), "Süd 1")
    free = locked(write_pdf(tmp_path / "c.pdf", 1), "")
    assert ask(secret, free, plain, "--password", "Süd 1")["logprobs"] == ask(plain, plain, plain)["logprobs"]
    assert "does not open with this --password" in user.error(2, "run", tiny_vl, secret, "-p", "Hi", "--password", "x")
    user.run("batch", tiny_vl, secret, "-p", "Hi", "--max-tokens", 1, "--password", "Süd 1", "-o", "out.jsonl")
    assert "d 1" not in (tmp_path / "out.jsonl").read_text()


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
    assert "dynamic XFA form" in refusal(DATA / "xfa_form.pdf")
    (tmp_path / "moved.pdf").write_bytes(whole.read_bytes().replace(b"startxref\n", b"startxref\n9"))
    assert "has a flaw" in ask("moved.pdf", "--pages", 1)["notices"][-1]
    for pages in ("0", "3-1", "1,", "-2", "a"):
        assert "as in 1-3,7" in refusal(whole, f"--pages={pages}")


def test_the_server_and_chat_take_documents(user, tiny_vl, tmp_path):
    pdf = write_pdf(tmp_path / "a.pdf", 3)
    expected = user.json("run", tiny_vl, pdf, "--pages", "2-", "-p", "What?", "--temperature", 0, "--max-tokens", 6)
    data = base64.b64encode(b"\r\n" + locked(write_pdf(tmp_path / "b.pdf", 3), "key").read_bytes()).decode()
    with Server(user, tiny_vl) as server:
        for file_data in (data, "data:application/pdf;base64," + data):
            part = {"type": "file", "file": {"filename": "report.pdf", "file_data": file_data}}
            reply = server.chat(
                part, "What?", temperature=0, max_tokens=6, extra_body={"pages": "2-", "password": "key"}
            )
            assert (reply.choices[0].message.content, reply.media) == (expected["text"], expected["media"])
            assert "report.pdf" in reply.notices[0]
    chat = user.run(
        "chat", tiny_vl, "--pages", "2-", "--temperature", 0, "--max-tokens", 6, input="/attach a.pdf\nWhat?\n"
    )
    assert chat.stdout.rstrip("\n") == expected["text"].rstrip("\n")
