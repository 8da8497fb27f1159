"""An adapter by its id or as the model, through each front end."""

import json
import shutil

import foveal
import pytest
import torch
from foveal.network import Network
from mock_hub import Hub, Storage
from safetensors.torch import load_file, save_file
from serving import Server
from test_batch import pictures
from test_hub import contents, states
from user import wait_for

BASE, ADAPTER = "acme/base", "acme/tuned"
ASK = ("-p", "Why?", "--max-tokens", 6, "--temperature", 0)


def write_adapter(folder, model, seed=0, **config):
    name, weight = next(item for item in load_file(model / "model.safetensors").items() if "0.mlp.down_proj" in item[0])
    module, random = "base_model.model." + name.removesuffix(".weight"), torch.Generator().manual_seed(seed)
    folder.mkdir()
    tensors = {
        f"{module}.lora_A.weight": torch.randn(2, weight.shape[1], generator=random),
        f"{module}.lora_B.weight": torch.randn(weight.shape[0], 2, generator=random),
    }
    save_file(tensors, folder / "adapter_model.safetensors")
    settings = {"peft_type": "LORA", "r": 2, "lora_alpha": 2, "target_modules": ["down_proj"]}
    (folder / "adapter_config.json").write_text(json.dumps(settings | {"base_model_name_or_path": BASE} | config))
    return folder


def text(user, *arguments, **options):
    return user.json("run", *arguments, *ASK, **options)["text"]


@pytest.fixture(scope="module")
def adapter(tiny_qwen3, tmp_path_factory):
    return write_adapter(tmp_path_factory.mktemp("tuned") / "adapter", tiny_qwen3)


@pytest.fixture(scope="module")
def tuned(module_user, tiny_qwen3, adapter):
    answer = text(module_user, tiny_qwen3, "--lora", adapter)
    assert answer != text(module_user, tiny_qwen3)
    return answer


@pytest.fixture
def hub(user, tiny_qwen3, adapter):
    with Storage() as storage, Hub(storage) as hub:
        user.use_hub(hub)
        hub.publish(BASE, contents(tiny_qwen3))
        hub.publish(ADAPTER, contents(adapter) | {"checkpoint-5/adapter_model.safetensors": b"older"})
        yield hub


def test_an_adapter_runs_with_its_base_under_any_name(user, hub, adapter, tuned):
    assert text(user, ADAPTER) == tuned
    assert states(user) == {BASE: "ready", ADAPTER: "adapter"}
    hub.seen.clear()
    weights = adapter / "adapter_model.safetensors"
    for names in [["tuned"], [adapter], [BASE, "--lora", ADAPTER], ["base", "--lora", weights]]:
        assert text(user, *names) == tuned
    assert user.json("info", ADAPTER)["model"] == user.json("info", BASE)["model"]
    assert hub.seen == []
    assert "merges only one" in user.error(2, "run", ADAPTER, "--lora", adapter, *ASK)
    assert "needs a whole model" in user.error(2, "run", BASE, "--draft", ADAPTER, *ASK)
    assert "has no adapter_config.json" in user.error(2, "run", BASE, "--lora", BASE, *ASK)


def test_the_adapter_and_its_base_each_have_their_own_revision(user, hub, tiny_qwen3, tmp_path):
    hub.publish(BASE, contents(tiny_qwen3) | {"README.md": b"old"}, "v1")
    adapter = contents(write_adapter(tmp_path / "adapter", tiny_qwen3, revision="v1"))
    commit = hub.publish(ADAPTER, adapter, "v7")
    assert user.run("pull", f"{ADAPTER}@v7").stdout.strip().endswith(commit)
    assert {row["id"]: row["revisions"][0]["name"] for row in user.json("list")} == {BASE: "v1", ADAPTER: "v7"}


def test_a_base_that_is_a_path(user, hub, tiny_qwen3, tuned, tmp_path):
    here = write_adapter(tmp_path / "here", tiny_qwen3, base_model_name_or_path=str(tiny_qwen3))
    assert text(user, here) == tuned
    hub.publish(ADAPTER, contents(here))
    assert "a path where the adapter was trained" in user.error(2, "run", ADAPTER, *ASK)
    for number, (base, words) in enumerate(
        [("/content/drive/qwen", "/content/drive/qwen"), (None, "does not say"), ("models/qwen", "the base model of")]
    ):
        adapter = write_adapter(tmp_path / str(number), tiny_qwen3, base_model_name_or_path=base)
        error = user.error(2, "run", adapter, *ASK)
        assert words in error and "--lora" in error


def test_a_base_in_bitsandbytes_is_refused_with_the_way_round_it(user, hub, tiny_qwen3, tuned, tmp_path):
    """QLoRA names such a base."""
    files, quantized = contents(tiny_qwen3), {"quantization_config": {"quant_method": "bitsandbytes"}}
    config = json.dumps(json.loads(files["config.json"]) | quantized).encode()
    hub.publish("acme/base-bnb-4bit", files | {"config.json": config}, cardData={"base_model": BASE})
    adapter = write_adapter(tmp_path / "qlora", tiny_qwen3, base_model_name_or_path="acme/base-bnb-4bit")
    error = user.error(2, "run", adapter, *ASK)
    assert f"made from {BASE}" in error and "--lora" in error
    assert text(user, BASE, "--lora", adapter) == tuned


def test_idle_fields_of_other_versions_of_peft_change_nothing(user, tiny_qwen3, tuned, tmp_path):
    fields = {"enable_lora": None, "merge_weights": False, "layer_replication": None, "exclude_modules": None}
    assert text(user, tiny_qwen3, "--lora", write_adapter(tmp_path / "old", tiny_qwen3, **fields)) == tuned


def test_the_server_offers_an_adapter_once_its_base_is_cached(user, hub, tiny_qwen3, adapter, tuned):
    def answer(server, model):
        return server.chat("Why?", model=str(model), temperature=0, max_tokens=6).choices[0].message.content

    user.run("pull", ADAPTER)
    user.run("rm", BASE, "--yes")
    hub.seen.clear()
    with Server(user, []) as server:
        server.refusal(404, {"model": ADAPTER, "messages": [{"role": "user", "content": "Why?"}]})
        wait_for(lambda: f"{BASE} is not in the cache" in server.logged())
        assert hub.seen == []
        user.run("pull", BASE)
        assert answer(server, ADAPTER) == tuned != answer(server, BASE)
    with Server(user, [tiny_qwen3, adapter]) as server:
        assert answer(server, adapter) == tuned != answer(server, tiny_qwen3)
    for option in ["--lora", "--mmproj"]:
        assert f"{option} is for a server of one model" in user.error(2, "serve", BASE, tiny_qwen3, option, adapter)


def test_a_job_tells_adapters_apart(user, tiny_vl, tmp_path):
    first, second = (
        write_adapter(tmp_path / name, tiny_vl, seed, base_model_name_or_path=str(tiny_vl))
        for seed, name in enumerate("ab")
    )
    job = [pictures(tmp_path / "in", 1), *ASK, "--max-image-tokens", 4, "-o", "out.jsonl"]
    user.run("batch", tiny_vl, *job, "--lora", first)
    assert "another model" in user.error(2, "batch", tiny_vl, *job)
    assert "another model" in user.error(2, "batch", tiny_vl, *job, "--lora", second)
    assert "0 are left" in user.run("batch", shutil.copytree(first, tmp_path / "moved"), *job).stderr


def test_python_takes_an_adapter_at_both_levels(tiny_qwen3, adapter, tuned, tmp_path):
    own = write_adapter(tmp_path / "own", tiny_qwen3, base_model_name_or_path=str(tiny_qwen3))
    for name, options in [(tiny_qwen3, {"lora": adapter, "precision": "auto"}), (own, {})]:
        with foveal.Model(name, **options) as model:
            assert model.generate("Why?", max_tokens=6, temperature=0).text == tuned
    with pytest.raises(foveal.InputError, match="merges only one"):
        Network(own, lora=adapter)
