"""One server for several models, and short names."""

import itertools
import json
import random
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import retrievers
from apis import ollama_client
from mock_hub import Hub, Storage
from serving import CHAT, Server, asking, read_until
from user import variant_of, wait_for

ENDLESS = {"messages": asking("Go"), "ignore_eos": True, "stream": True}
SMALL_REQUESTS = ["--max-body-mib", 1, "--request-memory-mib", 16]


def files_of(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def loaded(server):
    return [entry.id for entry in server.client.models.list() if entry.loaded]


def answer(server, model, text="Why?"):
    return server.chat(text, model=str(model), temperature=0, max_tokens=8).choices[0].message.content


def peak_mib(server):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) / 1024


@pytest.fixture(scope="module")
def three(tiny):
    return [tiny("qwen3"), tiny("llama"), tiny("moe")]


def with_room_for_one(user, models, *options):
    """A context of 30,000 tokens takes 120 MB in the first and the third."""
    return Server(user, models, "--context", 30000, "--memory-mib", 220, *SMALL_REQUESTS, *options)


def test_models_load_on_demand_and_answer_as_they_do_alone(user, three):
    with Server(user, three, "--served-model-name", "gpt-4o", "--context", 2000) as server:
        assert loaded(server) == [] and server.request("GET", "/health").status == 200
        assert [getattr(entry, "alias_of", None) for entry in server.client.models.list()] == [
            None,
            "gpt-4o",
            None,
            None,
        ]
        with ThreadPoolExecutor(6) as pool:
            found = list(pool.map(lambda model: answer(server, model), three * 2))
        assert server.metric("models_loaded") == server.metric("model_loads_total") == 3
        assert server.post(CHAT, messages=asking("Hi"), max_tokens=1)["model"] == "gpt-4o"
        assert server.chat("Hi", model="TINY-llama", max_tokens=1).model == str(three[1])
        assert "may mean" in server.refusal(404, {"model": "tiny", "messages": asking("Hi")}).message
    expected = [user.json("run", model, "-p", "Why?", "--temperature", 0, "--max-tokens", 8)["text"] for model in three]
    assert found == expected * 2 and len(set(expected)) == 3


def test_a_model_makes_room_only_once_its_answers_have_ended(user, three):
    first, _, other = three
    with with_room_for_one(user, [first, other]) as server, ThreadPoolExecutor(2) as pool:
        with server.begin(ENDLESS) as streaming:
            wait_for(lambda: server.metric("running") == 1 and server.metric("waiting") == 0)
            second = pool.submit(answer, server, other)
            wait_for(lambda: server.metric("waiting") == 1)
            # Were this one let in, a stream of them could keep the other model out for ever.
            third = pool.submit(answer, server, first)
            wait_for(lambda: server.metric("waiting") == 2)
            read_until(streaming, b"content")
            assert loaded(server) == [str(first)]
        assert second.result() != third.result()
        assert re.findall(r"(Loaded|Unloaded) \S*-(\w+)", server.logged()) == [
            ("Loaded", "qwen3"),
            ("Unloaded", "qwen3"),
            ("Loaded", "moe"),
            ("Unloaded", "moe"),
            ("Loaded", "qwen3"),
        ]


def test_a_client_that_stops_waiting_frees_those_behind_it(user, three):
    first, _, other = three
    with with_room_for_one(user, [first, other]) as server, ThreadPoolExecutor(1) as pool:
        streaming = server.begin(ENDLESS)
        wait_for(lambda: server.metric("running") == 1 and server.metric("waiting") == 0)
        with server.begin(ENDLESS | {"model": str(other)}) as waiting:
            read_until(waiting, b": progress")
            behind = pool.submit(answer, server, first)
            wait_for(lambda: server.metric("waiting") == 2)
        assert behind.result() and server.metric("model_loads_total") == 1
        streaming.close()


def interleave(server, models, budget_mib):
    """Sends 200 requests from 8 clients, and checks that none fails or starves."""
    questions = [(model, f"What is {number} times two?") for model in models for number in range(2)]
    expected = {question: answer(server, *question) for question in questions}
    asked, finished = random.Random(0).choices(questions, k=200), itertools.count()

    def ask(question):
        assert answer(server, *question) == expected[question]
        assert server.metric("models_loaded") < 3 and server.metric("model_bytes") <= budget_mib * 2**20
        return next(finished)

    with ThreadPoolExecutor(8) as pool:
        places = list(pool.map(ask, asked))
    assert max(place - number for number, place in enumerate(places)) < 50
    assert peak_mib(server) < budget_mib


def test_three_models_that_do_not_fit_together_answer_every_request(user, three, tmp_path):
    models = [three[0], three[2], variant_of(three[0], tmp_path / "other", rope_theta=100)]
    with with_room_for_one(user, models) as server:
        interleave(server, models, 220)


@pytest.mark.slow
def test_three_trained_models_stay_within_the_budget(user, smollm, smolvlm, granite):
    with Server(user, [smollm, smolvlm, granite], "--memory-mib", 1100, "--max-body-mib", 16) as server:
        interleave(server, [smollm, smolvlm, granite], 1100)


def test_idle_models_are_unloaded_and_keep_alive_is_heeded(user, three):
    first, second, _ = map(str, three)
    with Server(user, three, "--unload-after", 0) as server, ollama_client(server) as llama:
        assert llama.generate(second, keep_alive=-1).done_reason == "load"
        before = answer(server, first)
        wait_for(lambda: f"Unloaded {first}, as it was idle" in server.logged())
        assert (answer(server, first), answer(server, second) != before) == (before, True)
        wait_for(lambda: [entry.model for entry in llama.ps().models] == [second])
        assert llama.chat(second, keep_alive=0).done_reason == "unload" and llama.ps().models == []
        llama.generate(first, keep_alive="1h30m")
        [entry] = llama.ps().models
        assert (entry.expires_at - llama.list().models[0].modified_at).total_seconds() == pytest.approx(5400, abs=120)
        llama.generate(first, keep_alive="20ms")
        wait_for(lambda: server.metric("models_loaded") == 0)


def test_a_model_that_fails_to_load_harms_no_other(user, three, tmp_path):
    fragile = shutil.copytree(three[0], tmp_path / "fragile")
    with Server(user, [three[1], fragile]) as server:
        (fragile / "model.safetensors").rename(tmp_path / "aside")
        assert "failed to load" in server.refusal(500, {"model": "fragile", "messages": asking("Hi")}).message
        assert answer(server, three[1]) and server.request("GET", "/health").status == 200
        (tmp_path / "aside").rename(fragile / "model.safetensors")
        before = answer(server, fragile)
        (fragile / "model.safetensors").touch()
        assert "overwritten" in server.refusal(500, {"model": "fragile", "messages": asking("Hi")}).message
        wait_for(lambda: loaded(server) == [str(three[1])])
        assert answer(server, fragile) == before


def test_what_cannot_be_served_is_refused_at_the_start(user, three):
    assert "for a server of one model" in user.error(2, "serve", *three, "--port", 0, "--draft", three[0])
    assert "not among the MODELs" in user.error(2, "serve", *three[:2], "--port", 0, "--task", f"{three[2]}=embed")
    assert "too little memory" in user.error(1, "serve", *three, "--port", 0, "--memory-mib", 30, *SMALL_REQUESTS)


def test_cached_models_go_by_short_names_and_no_request_downloads(user, three, tmp_path):
    retrievers.make_embedder(three[0], tmp_path / "embedder")
    folders = {"acme/Tiny-Instruct": three[0], "acme/Tiny-Base": three[1], "acme/Finder": tmp_path / "embedder"}
    with Storage() as storage, Hub(storage) as hub:
        for name, folder in (folders | {"other/Tiny-Base": three[2]}).items():
            hub.publish(name, files_of(folder))
        user.use_hub(hub)
        with Server(user, []) as server:
            assert server.client.models.list().data == []
            assert (
                "foveal pull" in server.refusal(404, {"model": "acme/Finder", "input": "a"}, "/v1/embeddings").message
            )
            assert hub.seen == []
            for name in folders:
                user.run("pull", name)
            asked = len(hub.seen)
            expected = user.json("run", "tiny-instruct", "-p", "Why?", "--temperature", 0, "--max-tokens", 8)["text"]
            assert answer(server, "Tiny-Instruct:latest") == expected
            assert (
                server.post("/v1/embeddings", input="a")["data"][0]["embedding"]
                == user.json("embed", "finder", "-p", "a")["embedding"]
            )
            assert "names no model" in server.refusal(400, {"messages": asking("Hi")}).message
            assert len(hub.seen) == asked

            assert "may mean acme/Tiny-Base or acme/Tiny-Instruct" in user.error(2, "info", "tiny")
            user.run("pull", "other/Tiny-Base")
            assert "may mean" in server.refusal(404, {"model": "Tiny-Base", "messages": asking("Hi")}).message
            user.run("rm", "other/Tiny-Base", "--yes")
            assert server.refusal(404, {"model": "other/Tiny-Base", "messages": asking("Hi")}).code == "model_not_found"
            user.run("rm", "tiny-base", "--yes")
            assert json.loads(user.run("info", "tiny", "--json").stdout)["model"]["architecture"] == "qwen3"
            assert "is not a model" in user.error(2, "rm", "tiny", "--yes")
            assert [entry.id for entry in server.client.models.list()] == ["acme/Finder", "acme/Tiny-Instruct"]
        with Server(user, [], "--task", "tiny=embed") as server:
            assert [entry.task for entry in server.client.models.list()] == ["embedding"] * 2
