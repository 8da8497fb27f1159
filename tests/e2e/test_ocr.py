"""`foveal ocr`. A tiny model's answers are noise, so it stands for a model that invents its pages."""

import json
import re
import shutil
import subprocess

import foveal
import numpy as np
import pypdfium2
import pytest
from chats import HOUSE, ROOT, SCENE
from pages import Rendered, table
from pdfs import locked, write_objects, write_pdf, write_text_pdf
from PIL import Image
from serving import Server, attached

SURVEY = ROOT / "examples/survey.pdf"
PROMPT = "Convert this page to docling."
WARNING = "> **Check this page against the original:**"


def stored(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture
def ocr(tiny_vl):
    return ["ocr", tiny_vl, "--max-image-tokens", 16, "--max-tokens", 8]


@pytest.fixture(scope="module")
def survey(module_user, granite):
    """The folder into which the trained model has read the example page."""
    shutil.copy(SURVEY, module_user.home)
    done = module_user.run("ocr", granite, "survey.pdf", "-o", "md")
    assert done.stdout == "" and "1 page: 0 failed, 0 flagged" in done.stderr and "note:" not in done.stderr
    return module_user.home / "md"


def test_a_trained_model_reads_the_example_page(survey):
    page = Rendered((survey / "survey.md").read_text())
    headings = [text for path, text in page.blocks if re.fullmatch("h[1-6]", path)]
    assert headings == ["Survey of a small house", "Rooms", "Work to be done"]
    rows = table(
        ["Room", "Length", "Width", "Condition"],
        ["Kitchen", "4.2 m", "3.1 m", "Good"],
        ["Living room", "5.6 m", "4.4 m", "Good"],
        ["Bedroom", "3.9 m", "3.5 m", "Damp wall"],
    )
    assert [block for block in page.blocks if block[0] in ("tr", "th", "td")] == rows
    assert sum(path.startswith("ul/li") for path, _ in page.blocks) == 3
    assert "Figure 1: The house from the lane." in page.text and "invented facts" not in page.text
    [result] = stored(survey / "ocr.jsonl")
    assert result["text_layer_match"] > 0.97 and result["tries"] == 1 and "<otsl>" in result["text"]

    picture = Image.open(survey / dict(page.attributes)["src"])
    small = [np.array(image.resize((16, 16)), float) for image in (picture, Image.open(HOUSE))]
    assert np.abs(small[0] - small[1]).mean() < 8


def test_an_export_gives_the_same_markdown_or_says_why_it_has_no_pictures(module_user, survey):
    module_user.run("export", survey / "ocr.jsonl", "--markdown", "again")
    again = (module_user.home / "again/survey.pdf.md").read_text()
    assert again.replace("survey.pdf.pictures", "survey.pictures") == (survey / "survey.md").read_text()
    with (module_user.home / "survey.pdf").open("ab") as file:
        file.write(b"\n")
    assert "has changed since" in module_user.run("export", survey / "ocr.jsonl", "--markdown", "third").stderr
    assert "<!-- image -->" in (module_user.home / "third/survey.pdf.md").read_text()


def test_granite_sees_a_page_as_docling_draws_it(user, granite, tmp_path):
    pdf = write_text_pdf(tmp_path / "a.pdf")
    pypdfium2.PdfDocument(pdf)[0].render(scale=3).to_pil().resize((288, 216)).save(tmp_path / "a.png")
    options = ["-p", PROMPT, "--max-tokens", 2, "--max-image-tokens", 64, "--logprobs", 5, "--no-cache"]
    drawn, picture = (user.json("run", granite, name, *options) for name in ("a.pdf", "a.png"))
    assert drawn["logprobs"] == picture["logprobs"] and drawn["text"].startswith("<doctag>")


def test_doctags_are_kept_unless_a_request_skips_them(user, granite, tmp_path):
    """A single line would as likely be taken for a running head, which Markdown leaves out."""
    lines = ["Rent is due on Friday of each week,", "and is paid to the owner of the", "house at his office."]
    content = "BT /F 8 Tf 10 90 Td " + " 0 -10 Td ".join(f"({line}) Tj" for line in lines) + " ET"
    page = write_objects(tmp_path / "a.pdf", content, "/MediaBox [0 0 144 144]")
    part = attached(page)
    with Server(user, granite, "--max-image-tokens", 320) as server:

        def answer(*earlier, **fields):
            messages = [{"role": "user", "content": [part, {"type": "text", "text": PROMPT}]}, *earlier]
            return server.chat(messages=messages, max_tokens=60, stop=" Friday", extra_body=fields).choices[0]

        usual = answer()
        assert re.match(r"<doctag><\w+><loc_\d+>", usual.message.content) and usual.finish_reason == "stop"
        assert Rendered(usual.markdown).text == "Rent is due on"
        assert answer(include_stop_str_in_output=True).message.content == usual.message.content + " Friday"
        assert answer(skip_special_tokens=True).message.content.startswith("<loc_")
        begun = answer({"role": "assistant", "content": "<doctag>"}, continue_final_message=True)
        assert "<doctag>" + begun.message.content == usual.message.content


def test_an_invented_page_is_tried_again_and_flagged_everywhere(user, ocr, tmp_path):
    write_text_pdf(tmp_path / "text.pdf", pages=2)
    write_pdf(tmp_path / "scan.pdf", 1)
    # The first character that the model writes ends its answer.
    first = user.json(*ocr, "text.pdf", "scan.pdf")["pages"]
    stops = [word for page in first for word in ("--stop", page["text"][0])]
    arguments = [*ocr, "text.pdf", "scan.pdf", *stops]
    report = user.json(*arguments)
    assert [page["id"] for page in report["pages"]] == ["text.pdf#page=1", "text.pdf#page=2", "scan.pdf#page=1"]
    assert [page.get("text_layer_match") for page in report["pages"]] == [0, 0, None]
    assert [page["tries"] for page in report["pages"]] == [2, 2, 1] and (report["flagged"], report["failed"]) == (2, 0)
    printed = user.run(*arguments, "--quiet")
    assert printed.stdout.count(f"{WARNING} only 0% of the words agree") == 2 and "<!-- scan.pdf -->" in printed.stdout
    assert "2 flagged (text.pdf#page=1, text.pdf#page=2), 1 without text" in printed.stderr.splitlines()[-1]


def test_a_folder_is_resumed_and_a_higher_limit_redoes_what_was_cut_off(user, ocr, tmp_path):
    (tmp_path / "in").mkdir()
    write_text_pdf(tmp_path / "in/a.pdf", pages=2)
    shutil.copy(SCENE, tmp_path / "in/a.png")
    (tmp_path / "in/a.pictures").mkdir()
    shutil.copy(SCENE, tmp_path / "in/a.pictures/page-1-1.png")
    job = [*ocr, "in", "-o", "in"]
    assert "3 pages, of which 3 are left" in user.run(*job).stderr
    assert sorted(path.name for path in (tmp_path / "in").glob("*.md")) == ["a-2.md", "a.md"]
    assert (tmp_path / "in/a.md").read_text().count(f"{WARNING} the answer was cut off") == 2
    short = stored(tmp_path / "in/ocr.jsonl")
    for same in ([], ["--redo"], ["--max-tokens", 12], ["--redo", "--max-tokens", 4]):
        again = user.run(*job, *same).stderr
        assert "0 are left" in again and "3 flagged" in again
    (tmp_path / "in/a.md").write_text("Corrected.")
    user.run(*job)
    user.run(*ocr, write_pdf(tmp_path / "A.pdf", 1), "-o", "in")
    assert (tmp_path / "in/a.md").read_text() == "Corrected." and "page 1" in (tmp_path / "in/A-3.md").read_text()
    assert "3 are left" in user.run(*job, "--redo", "--max-tokens", 12).stderr
    assert WARNING in (tmp_path / "in/a.md").read_text()
    assert len(stored(tmp_path / "in/ocr.jsonl")[-1]["text"]) > len(short[-1]["text"])
    assert "another prompt" in user.error(2, *job, "-p", "Read it.")


def test_batch_checks_pages_too_and_resumes_the_first_releases_results(user, tiny_vl, tmp_path):
    write_text_pdf(tmp_path / "a.pdf")
    job = ["batch", tiny_vl, "a.pdf", "--max-image-tokens", 16, "--max-tokens", 4, "-o", "out.jsonl"]
    user.run(*job, "-p", "What?")
    [result] = stored(tmp_path / "out.jsonl")
    assert result.pop("text_layer_match") == 0 and "flag" not in result
    del result["foveal"]["limits"]
    (tmp_path / "out.jsonl").write_text(json.dumps(result) + "\n")
    assert "0 are left" in user.run(*job, "-p", "What?", "--markdown", "md").stderr
    assert result["text"].strip() in (tmp_path / "md/a.pdf.md").read_text()
    assert "1 is left" in user.run(*job, "-p", "What?", "--redo").stderr
    assert "1 page is flagged" in user.run(*job, "-p", "QwenVL Markdown", "--redo", "--markdown", "md").stderr
    assert WARNING in (tmp_path / "md/a.pdf.md").read_text()


def test_python_reads_the_pages_that_the_command_does(user, ocr, tiny_vl, tmp_path):
    pdf = locked(write_text_pdf(tmp_path / "a.pdf", pages=3), "key")
    expected = user.json(*ocr, pdf, "--pages", "2-", "--password", "key")["pages"]
    with foveal.Model(tiny_vl) as model:
        pages = model.ocr(pdf.read_bytes(), pages="2-", password="key", max_image_tokens=16, max_tokens=8)
        with pytest.raises(foveal.InputError, match="password"):
            model.ocr(pdf)
    assert [page.page for page in pages] == [2, 3]
    assert [(page.markdown, page.flag, page.tries) for page in pages] == [
        (page["markdown"], page["flag"], page["tries"]) for page in expected
    ]


def test_what_cannot_be_read(user, ocr, smolvlm, tmp_path):
    (tmp_path / "cut.pdf").write_bytes(SURVEY.read_bytes()[:5000])
    assert "cut-off or damaged PDF" in user.error(2, *ocr, "cut.pdf")
    done = user.attempt(*ocr, "cut.pdf", SCENE)
    assert done.returncode == 1 and "<!-- failed: cut.pdf" in done.stdout and "2 pages: 1 failed" in done.stderr
    assert "granite-docling" in user.error(2, "ocr", smolvlm, SCENE, "--no-cache")
    assert "names a folder" in user.error(2, *ocr, SCENE, "-o", "cut.pdf")
    assert "--skip-special-tokens" in user.error(2, *ocr, SCENE, "--skip-special-tokens")


@pytest.mark.slow
def test_docling_converts_a_pdf_through_the_server(user, granite, survey):
    python = ROOT / "build/docling-venv/bin/python"
    with Server(user, granite) as server:
        command = [python, ROOT / "tests/tools/docling_convert.py", SURVEY, server.url, server.model]
        done = subprocess.run(command, env=user.environment, stdout=subprocess.PIPE, check=True)
    theirs = Rendered(json.loads(done.stdout)["markdown"]).blocks
    assert ("td", "Damp wall") in theirs
    [ours] = stored(survey / "ocr.jsonl")
    assert {block for block in Rendered(ours["markdown"]).blocks if block[0] in ("h2", "td")} <= set(theirs)
