"""Conversations, written as transformers takes them, and foveal's greedy answers to them."""

import json
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HOUSE = ROOT / "examples/house.jpg"
SCENE = ROOT / "tests/data/media/reference/scene.png"
PAGE = ROOT / "tests/data/media/reference/page_1.png"  # Of SCENE's size.
STRIP = ROOT / "tests/data/media/image/strip_305x30.png"
PIXEL = ROOT / "tests/data/media/image/pixel_1x1.png"
SECOND_PAGE = ROOT / "tests/data/media/reference/page_2.png"


def turn(role, *parts):
    """A message of texts and paths. Qwen3's template for text takes no list."""
    if len(parts) == 1 and isinstance(parts[0], str):
        return {"role": role, "content": parts[0]}
    content = [{"type": "text", "text": p} if isinstance(p, str) else {"type": "image", "path": str(p)} for p in parts]
    return {"role": role, "content": content}


def question(*parts):
    return [turn("user", *parts)]


def prompt_arguments(chat, folder):
    """Files and -p where that can say it, and otherwise --messages."""
    content = chat[0]["content"]
    if len(chat) > 1:
        (folder / "chat.json").write_text(json.dumps(chat))
        return ["--messages", folder / "chat.json"]
    if isinstance(content, str):
        return ["-p", content]
    return [*(part["path"] for part in content[:-1]), "-p", content[-1]["text"]]


def ask(user, model, chat, *options, precision="full", tokens=9, logprobs=20, env=None):
    greedy = ["--temperature", 0, "--max-tokens", tokens, "--logprobs", logprobs]
    arguments = [*prompt_arguments(chat, user.home), "--precision", precision, *greedy, *options]
    return user.json("run", model, *arguments, env=env)
