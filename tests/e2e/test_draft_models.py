"""Guesses from a draft head and from a smaller model."""

import copy
import json

import pytest
import torch
from guessing import GREEDY, SAMPLED, answer_of, chat, probe, total
from hub_models import load_model
from PIL import Image
from safetensors.torch import load_file
from serving import attached, noise
from test_experts import WEIGHTS, with_tensors
from test_ranks import under_mpirun
from transformers import AutoProcessor

DEPTH = 3


class DraftHead:
    """Qwen3.5's multi-token prediction, with no cache: transformers' own layer, on the whole sequence each time."""

    def __init__(self, folder):
        self.model = load_model(folder)
        self.decoder = getattr(self.model.model, "language_model", self.model.model)
        stored = {name[4:]: t.float() for name, t in load_file(folder / WEIGHTS).items() if name.startswith("mtp.")}
        self.fc = stored["fc.weight"]
        self.norms = {}
        for name in ("pre_fc_norm_embedding", "pre_fc_norm_hidden", "norm"):
            self.norms[name] = copy.deepcopy(self.decoder.norm)
            self.norms[name].load_state_dict({"weight": stored[f"{name}.weight"]})
        self.layer = copy.deepcopy(self.decoder.layers[3])
        own = {name.removeprefix("layers.0."): t for name, t in stored.items() if name.startswith("layers.0.")}
        if experts := range(sum(".experts." in name for name in own) // 3):
            gate, up, down = (
                torch.stack([own.pop(f"mlp.experts.{expert}.{part}_proj.weight") for expert in experts])
                for part in ("gate", "up", "down")
            )
            own |= {"mlp.experts.gate_up_proj": torch.cat([gate, up], 1), "mlp.experts.down_proj": down}
        self.layer.load_state_dict(own)

    @torch.no_grad()
    def read(self, tokens, **media):
        """Keeps the embeddings, the rotations and the final hidden states of the decoder's pass."""

        def keep(_, arguments, keywords):
            self.embeddings = (*arguments, keywords.get("hidden_states"))[0][0]
            self.rotations = keywords["position_embeddings"]

        hooks = [
            self.decoder.layers[0].register_forward_pre_hook(keep, with_kwargs=True),
            self.decoder.norm.register_forward_hook(lambda _, __, out: setattr(self, "hidden", out[0])),
        ]
        self.model(input_ids=torch.tensor([tokens]), use_cache=False, **media)
        for hook in hooks:
            hook.remove()

    @torch.no_grad()
    def logits(self, known, guesses):
        """For each guess, after the first `known` tokens and the guesses before it."""
        embeddings, hidden = self.embeddings[1:known], self.hidden[: known - 1]
        for guess in guesses:
            rows = len(hidden)
            joined = [self.norms["pre_fc_norm_embedding"](embeddings), self.norms["pre_fc_norm_hidden"](hidden)]
            mask = torch.full((1, 1, rows, rows), -torch.inf).triu(1)
            rotations = tuple(part[:, :rows] for part in self.rotations)
            out = self.layer((torch.cat(joined, 1) @ self.fc.T)[None], rotations, attention_mask=mask)
            last = self.norms["norm"](out[0, -1:])
            yield self.model.lm_head(last)[0]
            embeddings = torch.cat([embeddings, self.decoder.embed_tokens(torch.tensor([guess]))])
            hidden = torch.cat([hidden, last])


@pytest.mark.parametrize("family, ranks", [("hybrid", 1), ("hybrid", 2), ("hybrid_moe", 1), ("next", 1)])
def test_the_head_guesses_as_its_transcription_does(build, tiny, tmp_path, family, ranks):
    """The prompt is read in chunks that cut its picture. In float32, no rounding sends a token to other experts."""
    model, media, content = tiny(family), {}, ["What is this?"]
    if family != "next":
        (tmp_path / "noise.png").write_bytes(noise(1))
        content.insert(0, attached(tmp_path / "noise.png"))
        media = AutoProcessor.from_pretrained(model).image_processor(
            Image.open(tmp_path / "noise.png"), return_tensors="pt"
        )
    bodies = [chat(*content, **SAMPLED | {"seed": seed}) for seed in (1, 2)]
    options = {"is_reference": True, "chunk": 23, "ranks": ranks}
    plain = probe(build, model, [{"body": body} for body in bodies], draft="off", **options)
    requests = [{"body": body, "asked": asked} for body, asked in zip(bodies, (DEPTH - 1, DEPTH), strict=True)]
    # A random head is next to never right, so one answer has right guesses from elsewhere in every other step.
    requests[1] |= {"known": plain[1]["token_ids"], "wrong_place": 9}
    results = probe(build, model, requests, draft="mtp", **options)
    assert results[1]["timings"]["accepted_tokens"] > 10
    assert list(map(answer_of, results)) == list(map(answer_of, plain))

    head, shortfalls = DraftHead(model), []
    for result in results:
        tokens = result["prompt_token_ids"] + result["token_ids"]
        if media:
            media["mm_token_type_ids"] = (torch.tensor([tokens]) == head.model.config.image_token_id).int()
        head.read(tokens, **media)
        for length, guesses in result["guesses"].items():
            known = len(result["prompt_token_ids"]) + int(length)
            for guess, logits in zip(guesses, head.logits(known, guesses), strict=True):
                common = logits[: (len(logits) + 3) // 4]
                shortfalls.append(float(common.max() - common[guess]))
    assert len(shortfalls) > 80 and max(shortfalls) < 1e-3


@pytest.mark.parametrize("family", ["qwen3", "hybrid"])
def test_a_model_that_drafts_for_itself_is_always_right(build, tiny, family):
    """So its own cache has followed every chunk, shared block, snapshot and preemption."""
    model = tiny(family)
    bodies = [chat("Why? " * 6 + "So?" * (number % 3), **GREEDY) for number in range(4)]
    requests = [{"body": body, "asked": 1 + 2 * number} for number, body in enumerate(bodies)]
    options = {"chunk": 7, "context": 96, "kv_contexts": 1}
    results = probe(build, model, requests, requests, draft=str(model), **options)
    plain = probe(build, model, [{"body": body} for body in bodies], draft="off", **options)
    assert list(map(answer_of, results)) == 2 * list(map(answer_of, plain))
    assert total(results, "accepted_tokens") == total(results, "drafted_tokens") > 100
    assert results[-1]["preemptions"] > 0 and results[-1]["cached_tokens"] > 0


@pytest.mark.parametrize("family", ["qwen3", "hybrid"])
def test_a_draft_model_goes_back_after_a_wrong_guess(build, tiny, family):
    """Sampling often takes another token, and the next guess must still be the likeliest after that."""
    (result,) = probe(
        build, tiny(family), [{"body": chat("Why?", temperature=0.3, seed=1), "asked": 4}], draft=str(tiny(family))
    )
    firsts = {int(length): guesses[0] for length, guesses in result["guesses"].items()}
    assert firsts == {length: result["logprobs"][length][0]["id"] for length in firsts}
    assert 0 < result["timings"]["accepted_tokens"] < result["timings"]["drafted_tokens"]


@pytest.mark.parametrize("family, draft", [("vl", "llama"), ("hybrid_moe", "hybrid"), ("hybrid", "mtp")])
def test_the_command_gives_the_same_answer_about_a_picture(user, tiny, family, draft):
    (user.home / "noise.png").write_bytes(noise(1))
    question = ["run", tiny(family), "noise.png", "-p", "What?", "--seed", 1, "--max-tokens", 30, "--logprobs", 3]
    plain = user.json(*question, "--draft", "off")
    for _ in ("packing", "from the packed cache"):
        assert answer_of(user.json(*question, "--draft", draft if draft == "mtp" else tiny(draft))) == answer_of(plain)


def test_the_head_under_mpirun(user, tiny):
    question = ["run", tiny("hybrid"), "-p", "Why?", "--seed", 1, "--max-tokens", 20, "--logprobs", 3, "--json"]
    plain, guessed = (json.loads(under_mpirun(user, 2, *question, "--draft", draft).stdout) for draft in ("off", "mtp"))
    assert answer_of(guessed) == answer_of(plain)


def test_one_trained_model_drafts_for_another(build, smolvlm, smollm):
    request = {"body": chat("List the days of the week in order.", max_tokens=20, **GREEDY), "asked": 3}
    (plain,) = probe(build, smolvlm, [{"body": request["body"]}], draft="off")
    (result,) = probe(build, smolvlm, [request], draft=str(smollm))
    assert answer_of(result) == answer_of(plain) and result["timings"]["accepted_tokens"] >= 5


def test_a_draft_model_that_cannot_serve_is_refused(user, tiny, smollm, tmp_path):
    def error(model, draft):
        return user.error(2, "run", model, "-p", "Hi", "--draft", draft)

    assert "Qwen3 models have no draft head for --draft mtp" in error(tiny("qwen3"), "mtp")
    assert "another tokenizer" in error(tiny("qwen3"), smollm)
    assert "has delta nets" in error(tiny("qwen3"), tiny("hybrid"))
    tensors = load_file(tiny("hybrid") / WEIGHTS)
    headless = {name: tensor for name, tensor in tensors.items() if not name.startswith("mtp.")}
    assert "saved without the draft head" in error(with_tensors(tiny("hybrid"), tmp_path / "bare", headless), "mtp")


def test_a_tensor_of_the_head_that_nothing_reads_is_reported(user, tiny, tmp_path):
    tensors = load_file(tiny("hybrid") / WEIGHTS) | {"mtp.layers.0.mlp.extra.weight": torch.ones(2)}
    question = ["run", with_tensors(tiny("hybrid"), tmp_path / "more", tensors), "-p", "Hi", "--max-tokens", 1]
    assert "mtp.layers.0.mlp.extra.weight" in user.json(*question, "--draft", "mtp")["notices"][0]
    assert user.json(*question)["notices"] == []
