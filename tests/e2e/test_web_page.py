"""The page, in Chromium."""

import base64
import itertools
import json
import re
import shutil

import pytest
from pdfs import locked, write_pdf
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


# To the browser this is another machine, whose plain http gets no clipboard.
ELSEWHERE = "foveal.test"
MODELS = [
    {"id": "embedder", "task": "embedding", "inputs": ["text"], "loaded": True},
    {"id": "reader", "task": "chat", "inputs": ["text"], "loaded": False},
    {"id": "viewer", "task": "chat", "inputs": ["text", "image"], "loaded": True},
    {"id": "nickname", "task": "chat", "inputs": ["text", "image"], "loaded": True, "alias_of": "viewer"},
    {"id": "omni", "task": "chat", "inputs": ["text", "image", "video", "audio"], "loaded": False},
]


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        names = f"--host-resolver-rules=MAP {ELSEWHERE} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        microphone = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]  # It beeps.
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[names, *microphone])


@pytest.fixture
def page(browser):
    problems = []
    own = ("http://127.0.0.1:", f"http://{ELSEWHERE}:", "data:")
    with browser.new_context() as context:
        context.on("weberror", lambda failure: problems.append(failure.error))
        context.on("request", lambda sent: sent.url.startswith(own) or problems.append(sent.url))
        context.on("console", lambda said: "Content Security Policy" in said.text and problems.append(said.text))
        context.on("dialog", lambda dialog: dialog.accept())
        yield context.new_page()
    assert problems == []


@pytest.fixture(scope="module")
def host(module_user, tiny_qwen3):
    with Server(module_user, tiny_qwen3, "--allow-host", ELSEWHERE) as server:
        yield server


class Script:
    """Stands in for the server's models. It gives the `answers` in turn, and then numbered ones."""

    def __init__(self, context):
        self.models, self.answers, self.notices, self.requests = MODELS, [], [], []
        context.route("**/v1/models", lambda route: route.fulfill(json={"data": self.models}))
        context.route("**/completions", self.answer)

    def answer(self, route):
        self.requests.append(route.request.post_data_json)
        text = self.answers.pop(0) if self.answers else f"Answer {len(self.requests)}"
        if isinstance(text, Exception):
            return route.fulfill(status=400, json={"error": {"message": str(text)}})
        timings = {"first_token_ms": 100, "decode_tokens_per_s": 10}
        usage = {"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 0}}
        chunks = [
            {"choices": [{"delta": {"content": text}}]},
            {"choices": [{"finish_reason": "stop"}], "media": [], "notices": self.notices, "timings": timings},
            {"choices": [], "usage": usage},
        ]
        route.fulfill(body="".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n")

    def last_texts(self):
        contents = [message["content"] for message in self.requests[-1]["messages"]]
        return [content if isinstance(content, str) else content[-1]["text"] for content in contents]


@pytest.fixture
def script(page, host):
    script = Script(page.context)
    visit(page, host.url)
    return script


def visit(page, url):
    page.goto(url)
    expect(page.locator("#model option").first).to_be_attached()


def press(page, name, index=-1):
    page.get_by_role("button", name=name, exact=True).nth(index).click()


def choose_files(page, *paths):
    page.locator("footer input[type=file]").set_input_files(paths)
    expect(page.get_by_label(f"Remove {paths[-1].name}")).to_be_visible()


def converse(page, text):
    """Asks, and waits for the whole answer."""
    count = page.locator(".reply").count()
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Enter")
    expect(page.locator(".facts").nth(count)).to_contain_text("generated")


def set_settings(page, fields):
    page.get_by_role("button", name="Settings").click()
    for label, value in fields.items():
        field = page.get_by_role("dialog").get_by_label(label)
        field.select_option(value) if label in ("Thinking", "Voice") else field.fill(value)
    press(page, "Save")


def stored(page, store):
    """How many entries the browser holds."""
    return page.evaluate(
        """async (store) => {
          const result = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
          return result((await result(indexedDB.open("foveal /"))).transaction(store).objectStore(store).count());
        }""",
        store,
    )


def reload(page):
    page.evaluate("async () => (await import('./store.js')).listChats()")  # It waits for the saves before it.
    page.reload()
    expect(page.locator("#model option").first).to_be_attached()


def ask(page, text):
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def changing_requests(page, **fields):
    page.route(
        "**/completions", lambda route: route.continue_(post_data=json.dumps(route.request.post_data_json | fields))
    )


def hand_over(page, event, name, data, kind="image/png"):
    page.evaluate(
        """([type, name, data, kind]) => {
          const files = new DataTransfer();
          files.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], name, {type: kind}));
          const Kind = type == "drop" ? DragEvent : ClipboardEvent;
          document.dispatchEvent(new Kind(type, {dataTransfer: files, clipboardData: files}));
        }""",
        [event, name, base64.b64encode(data).decode(), kind],
    )


def test_a_conversation_by_keyboard_with_dropped_and_pasted_files(user, tiny_vl, page):
    with Server(user, tiny_vl, "--max-tokens", 8, "--ignore-eos", "--api-key", "secret") as server:
        page.goto(server.url)
        expect(page.get_by_label("API key")).to_be_focused()
        assert "--" not in page.get_by_role("alert").inner_text()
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
        visit(page, server.url)
        changing_requests(page, logit_bias={token_id(tiny_qwen3, "<think>"): 100})
        ask(page, "Think")
        expect(page.get_by_text("Reasoning")).to_be_visible()
        expect(page.locator(".reply details > div")).to_be_hidden()
        page.get_by_text("Reasoning").click()
        expect(page.locator(".reply details > div")).to_contain_text("<think>")
        page.keyboard.press("Escape")
        expect(page.get_by_role("button", name="Send")).to_be_visible()
        expect(page.get_by_label("Message")).to_have_value("Think")
        wait_for(lambda: server.metric("running") == 0)


def test_markdown_is_rendered_and_never_html(page, script):
    script.answers = [MARKDOWN]
    converse(page, MARKDOWN)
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
    reload(page)
    expect(page.locator("#chats a")).to_contain_text("<img src")
    assert page.locator("img").count() == 0 and page.evaluate("window.ran") is None


def test_a_page_in_doctags_is_shown_as_a_document(user, granite, page):
    with Server(user, granite) as server:
        visit(page, server.url)
        choose_files(page, PHOTO.with_name("survey.pdf"))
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
        visit(page, server.url)
        changing_requests(page, response_format={"type": "json_schema", "json_schema": {"schema": answer}})
        choose_files(page, write_pdf(tmp_path / "a.pdf", 2), PHOTO)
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


def test_each_of_a_servers_models_answers(user, tiny_qwen3, tiny_vl, page):
    with Server(user, tiny_qwen3, tiny_vl, "--max-tokens", 4) as server:
        visit(page, server.url)
        page.get_by_label("Model").select_option(str(tiny_vl))
        choose_files(page, PHOTO)
        converse(page, "What?")
        press(page, "New chat")
        page.get_by_label("Model").select_option(str(tiny_qwen3))
        expect(page.get_by_role("button", name="Attach")).to_be_hidden()
        converse(page, "Why?")


def test_only_models_that_chat_are_offered_and_the_choice_is_kept(page, script):
    expect(page.locator("#model option")).to_have_text(["reader (not loaded)", "viewer", "omni (not loaded)"])
    converse(page, "One")
    page.get_by_label("Model").select_option("omni")
    reload(page)
    converse(page, "Two")
    assert [request["model"] for request in script.requests] == ["viewer", "omni"]
    expect(page.locator(".facts")).to_have_text([re.compile("^viewer · 9 prompt"), re.compile("^9 prompt")])

    script.models = MODELS[:3]
    reload(page)
    expect(page.locator("#warning")).to_contain_text("no longer has omni, so viewer answers")
    script.models = MODELS[:1]
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("no model that can chat")


def test_only_the_models_media_are_offered(page, script):
    expect(page.locator("#welcome")).to_contain_text("a picture or a PDF, and")
    accepted = page.locator("input[type=file]").get_attribute("accept")
    assert ".pdf" in accepted and "video" not in accepted and "audio" not in accepted
    hand_over(page, "drop", "clip.mp4", b"frames", "video/mp4")
    expect(page.get_by_role("alert")).to_have_text("This model takes no video, so it cannot take clip.mp4.")

    page.get_by_label("Model").select_option("reader")
    expect(page.locator("#welcome")).to_contain_text("only text")
    expect(page.get_by_role("button", name="Attach")).to_be_hidden()
    hand_over(page, "paste", "a.png", noise(1))
    expect(page.get_by_role("alert")).to_contain_text("reads only text, so it cannot take a.png")

    page.get_by_label("Model").select_option("omni")
    expect(page.locator("#welcome")).to_contain_text("a video or a sound file")
    hand_over(page, "drop", "clip.mp4", b"frames", "video/mp4")
    expect(page.locator(".attachments .file")).to_have_text(["clip.mp4"])


@pytest.mark.parametrize("name", ["127.0.0.1", ELSEWHERE])
def test_a_question_an_answer_and_its_code_are_copied(page, host, script, name):
    visit(page, f"http://{name}:{host.port}")
    assert page.evaluate("isSecureContext") == (name != ELSEWHERE)
    answer = "**So** $x$\n```\nif a:\n  b()\n```"
    script.answers = [answer]
    converse(page, "How?")
    message = page.get_by_label("Message")
    for place, copied in ((".asked", "How?"), (".code", "if a:\n  b()"), (".reply .actions", answer)):
        page.locator(place).get_by_text("Copy").click()
        expect(page.locator(place).get_by_text("Copied")).to_be_visible()
        message.clear()
        message.press("Control+V")
        expect(message).to_have_value(copied)


def test_retry_and_edit_keep_the_earlier_versions(page, script):
    choose_files(page, PHOTO)
    converse(page, "One")
    converse(page, "Two")
    press(page, "Retry")
    expect(page.locator(".answer")).to_have_text(["Answer 1", "Answer 3"])
    assert script.last_texts() == ["One", "Answer 1", "Two"]

    press(page, "Edit", 0)
    ask(page, " more")
    expect(page.locator(".answer")).to_have_text(["Answer 4"])
    assert script.last_texts() == ["One more"]
    assert script.requests[-1]["messages"][0]["content"][0] == script.requests[0]["messages"][0]["content"][0]

    reload(page)
    press(page, "Previous version")
    expect(page.locator(".answer")).to_have_text(["Answer 1", "Answer 3"])
    press(page, "Previous version")
    converse(page, "Three")
    assert script.last_texts() == ["One", "Answer 1", "Two", "Answer 2", "Three"]
    assert stored(page, "files") == 1


def test_a_retry_or_an_edit_that_fails_loses_nothing(page, script):
    converse(page, "One")
    converse(page, "Two")
    script.answers = [Exception("first fault"), Exception("second fault")]
    press(page, "Retry", 0)
    expect(page.get_by_role("alert")).to_have_text("First fault.")
    expect(page.locator(".answer")).to_have_text(["Answer 1", "Answer 2"])
    press(page, "Edit", 0)
    ask(page, " more")
    expect(page.get_by_role("alert")).to_have_text("Second fault.")
    expect(page.get_by_label("Edited message")).to_have_value("One more")
    page.get_by_label("Edited message").press("Escape")
    expect(page.locator(".question")).to_have_text(["One", "Two"])
    expect(page.get_by_role("button", name="Edit").first).to_be_focused()


def test_settings_reach_the_model_and_stay_with_their_chat(user, tiny_qwen3, page):
    with Server(user, tiny_qwen3, "--ignore-eos") as server:
        visit(page, server.url)
        fields = {"System prompt": "Be brief.", "Temperature": "0", "Max tokens": "5", "Thinking": "Off"}
        set_settings(page, fields | {"Top-p": "0.5", "Top-k": "3", "Seed": "7", "Repetition penalty": "1.5"})
        with page.expect_request("**/completions") as sent:
            converse(page, "One")
        body = sent.value.post_data_json
        assert body["messages"][0] == {"role": "system", "content": "Be brief."}
        assert [body[key] for key in ("temperature", "reasoning_effort", "top_k", "seed")] == [0, "none", 3, 7]
        expect(page.locator(".facts")).to_contain_text("5 generated")
        assert not any("not used" in notice for notice in page.locator(".notice").all_inner_texts())

        press(page, "New chat")
        expect(page.locator("#system")).to_contain_text("Be brief.")
        set_settings(page, {"Max tokens": "0"})
        expect(page.get_by_role("dialog")).to_be_visible()
        press(page, "Reset")
        press(page, "Save")
        expect(page.locator("#system")).to_be_hidden()
        reload(page)
        page.get_by_role("link", name="One").click()
        expect(page.locator(".reply")).to_have_count(1)
        converse(page, "Two")
        expect(page.locator(".facts").last).to_contain_text("5 generated")


def test_each_pdf_has_its_own_pages(user, tiny_vl, page, tmp_path):
    files = write_pdf(tmp_path / "a.pdf", 5), locked(write_pdf(tmp_path / "b.pdf", 3), "sesame"), PHOTO
    with Server(user, tiny_vl, "--max-tokens", 2) as server:
        visit(page, server.url)
        choose_files(page, *files)
        expect(page.get_by_label("Pages of")).to_have_count(2)
        page.get_by_label("Pages of b.pdf").fill("3")
        page.get_by_label("Pages of a.pdf").fill("4-2")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("pages of a.pdf must be like 1-3")
        page.get_by_label("Pages of a.pdf").fill("1, 4-")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("give it as “PDF password” in Settings")
        set_settings(page, {"PDF password": "sesame"})
        with page.expect_request("**/completions") as sent:
            converse(page, "What?")
        expect(page.locator(".question .file")).to_have_text(["a.pdf, pages 1, 4-", "b.pdf, pages 3"])
        assert "sesame" not in json.dumps(page.context.storage_state(indexed_db=True))
        body = sent.value.post_data_json | {"stream": False, "stream_options": None}
        media = json.loads(server.request("POST", "/v1/chat/completions", body).text)["media"]
    assert [entry.get("page") for entry in media] == [1, 4, 5, 3, None]


def test_a_notice_is_shown_once_and_names_no_flag(user, tiny_vl, page):
    with Server(user, tiny_vl, "--max-tokens", 2, "--max-image-tokens", 12, "--context", 256) as server:
        visit(page, server.url)
        choose_files(page, PHOTO)
        converse(page, "One")
        converse(page, "Two")
        hand_over(page, "drop", "noise.png", noise(1))
        converse(page, "Three")
        notices = [reply.locator(".notice").all_inner_texts() for reply in page.locator(".reply").all()]
        page.get_by_label("Message").fill("long " * 300)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("raise the server's limit on a chat's length")
    assert [len(each) for each in notices] == [1, 0, 1] and notices[0][0].startswith("house.jpg is shrunk")
    assert not re.search("--|`", notices[0][0] + page.get_by_role("alert").inner_text())


def test_any_flag_is_reworded_but_no_files_name(page, script):
    name = "a --b `c`.png"
    hand_over(page, "drop", name, noise(1))
    script.notices = [
        f"{name} is large; send less, or raise --some-new-limit",
        "it is long; take a part with the server's --start and the server's --end",
        "the answer was cut off; set `max_tokens` for more",
    ]
    converse(page, "One")
    converse(page, "Two")
    expect(page.locator(".notice")).to_have_text(
        [
            f"{name} is large; send less, or raise the server's “some new limit” setting.",
            "It is long; take a part by cutting the file.",
            *["The answer was cut off; set “Max tokens” in Settings for more."] * 2,
        ]
    )


def test_chats_outlive_a_reload_until_they_are_deleted(page, script):
    picture = noise(1, 1500, 1500)  # It is more than localStorage holds.
    hand_over(page, "drop", "large.png", picture)
    converse(page, "First")
    press(page, "New chat")
    expect(page.locator("#welcome")).to_be_visible()
    converse(page, "Second")
    page.keyboard.type("Unsent")
    reload(page)
    expect(page.locator(".answer")).to_have_text(["Answer 2"])
    expect(page.get_by_label("Message")).to_have_value("Unsent")
    expect(page.locator("#chats a")).to_have_text(["Second", "First · large.png"])

    page.get_by_role("link", name="First").click()
    expect(page.get_by_alt_text("large.png")).to_be_visible()
    converse(page, "More")
    assert script.requests[-1]["messages"][0]["content"][0]["file"]["file_data"].endswith(
        base64.b64encode(picture).decode()
    )
    page.go_back()
    expect(page.locator(".question")).to_have_text(["Second"])
    page.get_by_label("Delete First").click()
    expect(page.locator("#chats a")).to_have_text(["Second"])
    assert (stored(page, "chats"), stored(page, "files")) == (1, 0)
    page.go_forward()
    expect(page.get_by_role("alert")).to_contain_text("no chat at that address")


def test_an_answer_goes_on_behind_another_chat_and_a_reload_keeps_its_start(page, script):
    # A route can give only a whole answer.
    page.evaluate(
        """() => {
          const stream = new ReadableStream({start: (out) => (window.say = (content) =>
            out.enqueue(new TextEncoder().encode(`data: ${JSON.stringify({choices: [{delta: {content}}]})}\\n\\n`)))});
          window.fetch = async () => new Response(stream);
        }"""
    )
    ask(page, "Slow")
    press(page, "New chat")
    expect(page.locator("#welcome")).to_be_visible()
    page.clock.set_fixed_time(page.evaluate("Date.now() / 1000 + 60"))
    page.evaluate("say('Half')")
    page.get_by_role("link", name="Answering: Slow").click()
    expect(page.locator(".answer")).to_have_text("Half")
    reload(page)
    expect(page.locator(".answer")).to_have_text("Half")
    expect(page.locator(".facts")).to_have_text("Not finished")


def test_a_message_that_fails_behind_another_chat_is_kept(page, script):
    held = []
    page.route("**/completions", lambda route: held.append(route))
    with page.expect_request("**/completions"):
        ask(page, "Doomed")
    press(page, "New chat")
    expect(page.locator("#welcome")).to_be_visible()
    held[0].abort()
    page.get_by_role("link", name="Failed: Doomed").click()
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    expect(page.get_by_label("Message")).to_have_value("Doomed")


def test_a_chat_that_cannot_be_saved_says_so(page, host, script):
    limit = {"origin": host.url, "quotaSize": 100_000}
    page.context.new_cdp_session(page).send("Storage.overrideQuotaForOrigin", limit)
    hand_over(page, "drop", "large.png", noise(1, 600, 600))
    converse(page, "One")
    expect(page.locator("#warning")).to_contain_text("not saved, as the browser has no room")


def test_the_page_works_in_a_browser_that_stores_nothing(page, script):
    page.add_init_script(
        """for (const name of ["indexedDB", "localStorage", "sessionStorage"])
             Object.defineProperty(window, name, {get() { throw new DOMException("denied", "SecurityError"); }});"""
    )
    page.reload()
    page.get_by_label("Model").select_option("omni")
    converse(page, "One")
    expect(page.locator("#warning")).to_contain_text("not saved, as the browser refuses")


def test_two_tabs_follow_each_other_and_overwrite_nothing(page, script):
    converse(page, "One")
    wait_for(lambda: stored(page, "chats") == 1)
    other = page.context.new_page()
    visit(other, page.url)
    expect(other.locator(".facts")).to_contain_text("generated")
    converse(other, "Two")
    expect(page.locator(".answer")).to_have_text(["Answer 1", "Answer 2"])

    other.evaluate("BroadcastChannel.prototype.postMessage = () => {}")
    converse(other, "Three")
    reload(other)
    converse(page, "Four")
    expect(page.get_by_role("alert")).to_contain_text("goes on here as a copy")
    expect(other.locator("#chats a")).to_have_count(2)
    expect(other.locator(".question")).to_have_text(["One", "Two", "Three"])


def rendered(page, texts):
    """Each text as it is drawn, with a formula as «tag(children)», and TeX's source as ‹source›."""
    return page.evaluate(
        """async (texts) => {
          const {renderMarkdown} = await import("./markdown.js");
          const tree = (node) => node.children.length
            ? `${node.localName.replace(/^mrow$/, "")}(${[...node.children].map(tree).filter(Boolean).join(" ")})`
            : node.textContent;
          const shown = (node) => {
            if (node.localName == "math") return `«${tree(node.firstChild.firstChild)}»`;
            if (node.localName == "code") return `‹${node.textContent}›`;
            const inside = node.data ?? [...node.childNodes].map(shown).join("");
            return node.localName == "td" ? `[${inside}]` : inside;
          };
          return Object.fromEntries(texts.map((text) => [text, renderMarkdown(text).map(shown).join("¶")]));
        }""",
        list(texts),
    )


def test_formulas_are_found_and_prices_are_not(page, script):
    formulas = {
        r"$a$, \(b\), $$c$$ and \[d^2\]": "«a», «b»,«c»and«msup(d 2)»",
        "$ x = 1 $ is the $n$th": "«(x = 1)» is the «n»th",
        r"$ \pi$": "«π»",
        "$5, or $x_1$ and $y_1$": "$5, or «msub(x 1)» and «msub(y 1)»",
        "So:\n$$\na\n- b\n\n+ c\n$$\nEnd": "So:«(a − b + c)»End",
        "1. **$a*b$**\n   \\[\n   c\n   \\]": "«(a ∗ b)»«c»",
        "|a|b|\n|-|-|\n| $|x|$ | $5 |": "ab[«(| x |)»][$5]",
        r"`$x$` \$y\$ \[1\]": "‹$x$› $y$ [1]",
        "$$x^": "$$x^",
    }
    prices = ["$5 and $10", "$5-$10", "5 $ and 10 $", "$5 or 10$", "US$5, A$ 7", "$HOME/$USER", "$$ is dear, $$ too"]
    expected = formulas | {text: text for text in prices}
    assert rendered(page, expected) == expected


def test_tex_becomes_mathml_or_stays_as_it_was_written(page, script):
    known = {
        r"x^23 + 1.5_i": "(msup(x 2) 3 + msub(1.5 i))",
        r"\frac{-b}{2a} \sqrt[3]\pi": "(mfrac((− b) (2 a)) mroot(π 3))",
        r"\sum_{i}^n \int^1_0 f''": "(munderover(∑ i n) msubsup(∫ 0 1) f ′ ′)",
        r"\mathbb{R} \mathbf{v1} {\cal L} L \not\in \hat x": "(ℝ (𝐯 𝟏) ℒ L ∉ mover(x ˆ))",
        r"\left\{ a \right. \text{if <b>}": "(({ a) if\xa0<b>)",
        r"\begin{bmatrix} 1 & 2 \\ 3 \\ \end{bmatrix}": "([ mtable(mtr(mtd((1)) mtd((2))) mtr(mtd((3)))) ])",
    }
    unknown = [r"\href{javascript:x}{y}", r"\frac{1}", "{x", "x}", "x^1^2", r"\left( x", r"\constructor x"]
    unknown += [r"\begin{tikz} x \end{tikz}", r"\begin{array}{c onclick} x \end{array}", "{" * 900 + "x" + "}" * 900]
    expected = {f"${tex}$": f"«{tree}»" for tex, tree in known.items()} | {f"${tex}$": f"‹${tex}$›" for tex in unknown}
    assert rendered(page, expected) == expected


def test_a_phone_has_the_chats_in_a_drawer_and_nothing_wider_than_itself(page, script):
    page.set_viewport_size({"width": 320, "height": 600})
    script.answers = ["$$\\frac{a}{b}" + " + x" * 80 + "$$ $" + "y + " * 80 + "z$"]
    converse(page, "long" * 50)
    top, bottom = (page.locator("mfrac mi").nth(index).bounding_box() for index in (0, 1))
    assert top["y"] + top["height"] <= bottom["y"]
    expect(page.get_by_role("navigation")).to_be_hidden()
    page.get_by_role("button", name="Chats").press("Enter")
    expect(page.get_by_role("button", name="New chat")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.get_by_role("navigation")).to_be_hidden()
    press(page, "Settings")
    for name in ("html", "main", "dialog"):
        assert page.locator(name).evaluate("(node) => node.scrollWidth - node.clientWidth") == 0, name


NOTE_SOUNDS = """
window.sounds = [];
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (time) {
  sounds.push({ time, samples: [...this.buffer.getChannelData(0)] });
  start.call(this, time);
};"""


def test_a_recorded_question_is_heard_and_its_answer_is_played(page, user, tiny):
    page.add_init_script(NOTE_SOUNDS)
    with Server(user, tiny("speaker"), "--max-tokens", 9, "--seed", 1) as server:
        visit(page, server.url)
        set_settings(page, {"Voice": "chelsie"})
        press(page, "Record")
        expect(page.get_by_role("button", name="Done")).to_be_visible()
        page.wait_for_timeout(1200)
        with page.expect_request("**/completions") as sent:
            press(page, "Send")
        expect(page.locator(".facts")).to_contain_text("generated")
        again = server.post("/v1/chat/completions", **sent.value.post_data_json | {"stream": False})
    assert again["media"][0]["kind"] == "audio" and again["media"][0]["seconds"] > 0.3
    expected = memoryview(base64.b64decode(again["choices"][0]["message"]["audio"]["data"])).cast("h").tolist()

    def played():
        return [round(32768 * sample) for sound in page.evaluate("sounds") for sample in sound["samples"]]

    expect(page.get_by_role("button", name="Play")).to_be_visible()
    assert played() == expected
    page.evaluate("sounds.length = 0")
    press(page, "Play")
    assert played() == expected
    for one, following in itertools.pairwise(page.evaluate("sounds")):
        assert following["time"] == pytest.approx(one["time"] + len(one["samples"]) / 24000, abs=1e-6)


def test_a_page_that_may_not_record_says_why(page, host):
    script = Script(page.context)
    visit(page, f"http://{ELSEWHERE}:{host.port}")
    expect(page.get_by_role("button", name="Record")).to_be_hidden()
    page.locator("#model").select_option("omni")
    press(page, "Record")
    expect(page.locator("#problem")).to_contain_text("localhost")
    converse(page, "Hello")
    assert "audio" not in script.requests[-1]
