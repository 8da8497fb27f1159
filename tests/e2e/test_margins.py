"""--trim-margins"""

import json

import foveal
import numpy as np
import pypdfium2
import pytest
from chats import HOUSE, ROOT, SCENE
from pages import Rendered
from PIL import Image
from serving import Server, attached

# A 64th of the longer side is left around the picture.
CROP = {"left": 304, "top": 208, "right": 688, "bottom": 464}
SURVEY = ROOT / "examples/survey.pdf"
QUICK = ["-p", "What?", "--temperature", 0, "--max-tokens", 2]


def write_page(path, paper="white", grain=0):
    page = Image.new("RGB", (1024, 768), paper)
    noise = np.random.default_rng(0).integers(0, grain + 1, (768, 1024, 3), np.uint8)
    page = Image.fromarray(np.array(page) - noise)
    page.paste(Image.open(SCENE).convert("RGB").resize((352, 224)).point(lambda level: 64 + level // 2), (320, 224))
    page.save(path)
    return path


@pytest.mark.parametrize("paper, grain", [("white", 0), ("black", 0), ("#f4ecd8", 12)])
def test_a_trimmed_page_gives_the_answer_of_one_that_was_cropped_first(user, tiny_vl, tmp_path, paper, grain):
    page = write_page(tmp_path / "page.png", paper, grain)
    Image.open(page).crop(tuple(CROP.values())).save(tmp_path / "cropped.png")
    trimmed = user.json("run", tiny_vl, page, *QUICK, "--logprobs", 3, "--trim-margins")
    assert trimmed["logprobs"] == user.json("run", tiny_vl, "cropped.png", *QUICK, "--logprobs", 3)["logprobs"]
    [media] = trimmed["media"]
    assert (media["crop"], media["source_width"], media["tokens"]) == (CROP, 1024, 96)


def test_a_page_that_is_blank_or_full_stays_whole_and_a_speck_is_kept(user, tiny_vl, tmp_path):
    blank = Image.new("RGB", (640, 640), "white")
    blank.save(tmp_path / "blank.png")
    blank.putpixel((639, 639), (200, 200, 200))
    blank.save(tmp_path / "speck.png")
    blank, full, speck = user.json("run", tiny_vl, "blank.png", HOUSE, "speck.png", *QUICK, "--trim-margins")["media"]
    assert "crop" not in blank and "crop" not in full
    assert speck["crop"] == {"left": 629, "top": 629, "right": 640, "bottom": 640}


def test_boxes_lie_in_the_whole_page(user, tiny_vl, tmp_path):
    (tmp_path / "schema.json").write_text(json.dumps({"const": [{"bbox_2d": [250, 500, 750, 1000], "label": "a"}]}))
    page = write_page(tmp_path / "page.png")
    answer = user.json("run", tiny_vl, page, "-p", "Where?", "--schema", "schema.json", "--trim-margins")
    assert answer["boxes"] == [{"label": "a", "left": 400, "top": 336, "right": 592, "bottom": 464}]


def test_python_and_the_server_trim_too(user, tiny_vl, tmp_path):
    page = write_page(tmp_path / "page.png")
    with foveal.Model(tiny_vl) as model:
        result = model.generate("What?", media=page, max_tokens=1, trim_margins=True)
    assert result.media[0]["crop"] == CROP
    with Server(user, tiny_vl) as server:
        reply = server.chat(attached(page), "What?", max_tokens=1, extra_body={"trim_margins": True})
    assert reply.usage.prompt_tokens == len(result.prompt_token_ids)


def test_a_job_records_the_crop_and_does_not_mix_it_with_whole_pages(user, tiny_vl, tmp_path):
    job = ["batch", tiny_vl, write_page(tmp_path / "page.png"), *QUICK, "-o", "out.jsonl"]
    user.run(*job)
    assert "--redo" in user.error(2, *job, "--trim-margins")
    user.run(*job, "--trim-margins", "--redo")
    assert json.loads((tmp_path / "out.jsonl").read_text())["media"][0]["crop"] == CROP


def test_too_many_pictures_are_refused_before_the_rest_are_read(user, tiny_vl, tmp_path):
    (tmp_path / "broken.png").write_bytes(write_page(tmp_path / "page.png").read_bytes()[:200])
    question = ["run", tiny_vl, *["page.png"] * 3, "broken.png", *QUICK, "--context", 256, "--trim-margins"]
    assert "context" in user.error(2, *question)


@pytest.mark.slow
def test_a_trimmed_pages_picture_is_cut_from_the_right_place(user, granite, tmp_path, monkeypatch):
    monkeypatch.setattr("user.PATIENCE", 600)  # Perhaps beside the build of a wheel.
    pypdfium2.PdfDocument(SURVEY)[0].render(scale=2).to_pil().save(tmp_path / "survey.png")
    user.run("ocr", granite, "survey.png", "--trim-margins", "-o", "md")
    user.run("export", "md/ocr.jsonl", "--markdown", "again")
    assert json.loads((tmp_path / "md/ocr.jsonl").read_text())["media"][0]["tokens"] == 640
    for markdown in [tmp_path / "md/survey.md", tmp_path / "again/survey.png.md"]:
        picture = Image.open(markdown.parent / dict(Rendered(markdown.read_text()).attributes)["src"])
        small = [np.array(image.resize((16, 16)), float) for image in (picture, Image.open(HOUSE))]
        assert np.abs(small[0] - small[1]).mean() < 8


@pytest.mark.slow
def test_a_trained_model_gets_the_whole_page_if_it_fails_on_the_trimmed_one(user, granite, monkeypatch):
    monkeypatch.setattr("user.PATIENCE", 600)
    [page] = user.json("ocr", granite, SURVEY, "--trim-margins")["pages"]
    assert page["text_layer_match"] > 0.97 and "| Kitchen | 4.2 m |" in page["markdown"]
