"""The page, in Chromium."""

import base64
import json
import shutil

import pytest
from pdfs import write_pdf
from playwright.sync_api import expect, sync_playwright
from serving import Server, noise, token_id
from user import PATIENCE, PHOTO, wait_for

pytestmark = pytest.mark.slow

MARKDOWN = """# Found
A **bold `x<y`** and *slanted* snake_case_name, 2 * 3 * 4
<img src=x onerror="window.ran=1"><script>window.ran=1</script>
[bad](javascript:window.ran=1) ![picture](https://example.com/a.png)

1. one
   - inner
2. two

| a | b |
|---|---|
| 1 | 2 |

```json
[{"bbox_2d": [250, 500, 750, 1000], "label": "<i>door</i>"}]
```"""


@pytest.fixture
def page():
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        problems = []
        page.on("pageerror", lambda error: problems.append(error))
        page.on(
            "request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "data:")) or problems.append(sent.url)
        )
        yield page
        browser.close()
    assert problems == []


def ask(page, text):
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def changing_requests(page, **fields):
    page.route(
        "**/completions", lambda route: route.continue_(post_data=json.dumps(route.request.post_data_json | fields))
    )


def hand_over(page, event, name, data):
    page.evaluate(
        """([type, name, data]) => {
          const files = new DataTransfer();
          files.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], name, {type: "image/png"}));
          const Kind = type == "drop" ? DragEvent : ClipboardEvent;
          document.dispatchEvent(new Kind(type, {dataTransfer: files, clipboardData: files}));
        }""",
        [event, name, base64.b64encode(data).decode()],
    )


def test_a_conversation_by_keyboard_with_dropped_and_pasted_files(user, tiny_vl, page):
    with Server(user, tiny_vl, "--max-tokens", 8, "--ignore-eos", "--api-key", "secret") as server:
        page.goto(server.url)
        expect(page.get_by_label("API key")).to_be_focused()
        ask(page, "secret")
        expect(page.locator("#model")).to_have_text(server.model)
        hand_over(page, "drop", "first.png", noise(1))
        hand_over(page, "paste", "<b>broken.png", b"nothing")
        ask(page, "What?")
        expect(page.get_by_role("alert")).to_contain_text("<b>broken.png is not an image")
        expect(page.get_by_label("Message")).to_have_value("What?")
        page.get_by_label("Remove <b>broken.png").press("Enter")
        ask(page, "")
        expect(page.locator(".facts")).to_contain_text("8 generated at")
        ask(page, "Why?")
        expect(page.locator(".facts").nth(1)).to_contain_text("cached")
        page.get_by_text("New chat").click()
        expect(page.locator("#welcome")).to_be_visible()


def test_reasoning_is_folded_and_escape_stops(user, tiny_qwen3, page):
    with Server(user, tiny_qwen3, "--ignore-eos") as server:
        page.goto(server.url)
        changing_requests(page, logit_bias={token_id(tiny_qwen3, "<think>"): 100})
        ask(page, "Think")
        expect(page.get_by_text("Reasoning")).to_be_visible()
        expect(page.locator("details div")).to_be_hidden()
        page.get_by_text("Reasoning").click()
        expect(page.locator("details div")).to_contain_text("<think>")
        page.keyboard.press("Escape")
        expect(page.get_by_role("button", name="Send")).to_be_visible()
        expect(page.get_by_label("Message")).to_have_value("Think")
        wait_for(lambda: server.metric("running") == 0)


def test_markdown_is_rendered_and_never_html(user, tiny_qwen3, page):
    with Server(user, tiny_qwen3) as server:
        page.goto(server.url)
        page.evaluate(
            "async (text) => turns.append(...(await import('./markdown.js')).renderMarkdown(text))",
            MARKDOWN,
        )
    texts = {
        tag: page.locator(f"#turns {tag}").all_text_contents()
        for tag in ("h1", "strong code", "em", "a", "ol ul", "td", "img", "script")
    }
    assert texts == {
        "h1": ["Found"],
        "strong code": ["x<y"],
        "em": ["slanted"],
        "a": ["picture"],
        "ol ul": ["inner"],
        "td": ["1", "2"],
        "img": [],
        "script": [],
    }
    assert page.evaluate("window.ran") is None


def test_a_page_in_doctags_is_shown_as_a_document(user, granite, page):
    with Server(user, granite) as server:
        page.goto(server.url)
        page.locator("#files").set_input_files(PHOTO.with_name("survey.pdf"))
        ask(page, "Convert this page to docling.")
        expect(page.locator("#turns th")).to_have_text(["Room", "Length", "Width", "Condition"])
    assert (
        "<doctag>" not in page.locator(".answer").inner_text() and "(picture)" in page.locator("em").all_inner_texts()
    )


def test_boxes_lie_on_the_image_at_phone_width_in_the_dark(user, tiny_vl, page, tmp_path):
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    answer = {"const": {"bbox_2d": [250, 500, 750, 1000], "label": "<img/src=x>"}}
    with Server(user, tiny_vl) as server:
        page.goto(server.url)
        changing_requests(page, response_format={"type": "json_schema", "json_schema": {"schema": answer}})
        page.locator("#files").set_input_files([write_pdf(tmp_path / "a.pdf", 2), PHOTO])
        ask(page, "Where?")
        expect(page.locator(".box")).to_have_text("<img/src=x>")
    expect(page.locator(".located img")).to_have_attribute("alt", PHOTO.name)
    image, box = page.locator(".located img").bounding_box(), page.locator(".box").bounding_box()
    expected = {
        "x": image["x"] + image["width"] / 4,
        "y": image["y"] + image["height"] / 2,
        "width": image["width"] / 2,
        "height": image["height"] / 2,
    }
    assert box == pytest.approx(expected, abs=1) and page.locator(".answer img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != "rgb(255, 255, 255)"
