"""All that depends on vLLM's release: its platform, its worker, and the types that they are handed.

vLLM loads the platform in the middle of its own imports, so its other modules are imported where they are used.
"""

import functools
import os
import random
from typing import Any

import numpy as np
import torch
from foveal import InputError
from foveal.network import Features, Network, Sampler
from vllm.platforms.interface import Platform, PlatformEnum

from foveal_vllm.choosing import Chooser
from foveal_vllm.runner import Item, Request, Runner

# What vLLM leaves to its worker.
MISSING_ENGINE_ARGUMENTS = (
    "data_parallel_size download_dir ec_transfer_config enable_lora enable_mm_embeds enable_prompt_embeds "
    "enable_sleep_mode hf_overrides kv_cache_dtype kv_offloading_size kv_transfer_config load_format "
    "logits_processors logprobs_mode masked_token_ids pipeline_parallel_size quantization return_sampling_mask "
    "spec_method spec_model spec_tokens speculative_config tensor_parallel_size video_pruning_rate watermark_config"
)
MOST_STEP_TOKENS = 65_536
MISSING_SAMPLING_OPTIONS = (
    "logprob_token_ids prompt_logprob_start prompt_logprob_token_ids thinking_token_budget trace_decode_token_ids"
)
SAMPLER_OPTIONS = "temperature top_p min_p presence_penalty frequency_penalty repetition_penalty logit_bias"


def wrap_engine_arguments() -> None:
    """`MaxTextForCausalLM` cannot be an alias in vLLM's registry, where a name has one class and one processor."""
    from vllm.engine.arg_utils import EngineArgs

    create = EngineArgs.create_model_config

    @functools.wraps(create)
    def create_model_config(arguments: Any) -> Any:
        overrides = arguments.hf_overrides
        if isinstance(overrides, dict) and overrides.get("architectures") == ["MaxTextForCausalLM"]:
            arguments.hf_overrides = {key: value for key, value in overrides.items() if key != "architectures"}
        for name in MISSING_ENGINE_ARGUMENTS.split():
            if (value := getattr(arguments, name)) and value != getattr(EngineArgs, name, None):
                raise ValueError(f"foveal's plugin has no {name}; its own options go in additional_config['foveal']")
        arguments.dtype = "float32"  # It is that of the processors' outputs.
        if arguments.max_model_len is None:
            arguments.max_model_len = -1  # As much as fits.
        model = create(arguments)
        if model.is_hybrid:
            kind = model.hf_config.model_type
            raise ValueError(f"foveal's plugin does not serve {kind}, which has recurrent layers; use `foveal serve`")
        return model

    EngineArgs.create_model_config = create_model_config


def refuse_what_is_missing(config: Any) -> None:
    if "maxtext_config" in config.additional_config:
        raise ValueError("in place of maxtext_config, give additional_config['foveal'] its weights and tensor_parallel")
    if {"context", "prefill_chunk"} & config.additional_config.get("foveal", {}).keys():
        raise ValueError(
            "vLLM schedules, so give max_model_len and max_num_batched_tokens for context and prefill_chunk"
        )
    if config.scheduler_config.max_num_batched_tokens > MOST_STEP_TOKENS:
        raise ValueError(f"max_num_batched_tokens must be at most {MOST_STEP_TOKENS}, and so must an unchunked prompt")
    if config.aux_output_config.enable_return_routed_experts:
        raise ValueError("foveal's plugin has no enable_return_routed_experts")


def is_encodable(item: Any) -> bool:
    """A processor's options can make tensors that no encoder takes."""
    for name in item.keys() & {"pixel_values", "pixel_values_videos", "input_audio_features"}:
        if not item[name].data.is_floating_point() or not item[name].data.isfinite().all():
            return False
    return "second_per_grid_ts" not in item or 0 <= float(item["second_per_grid_ts"].data) < 1e9


def sampler_of(params: Any, prompt: list[int], vocabulary: int, seed: int | None) -> Sampler:
    options = {name: getattr(params, name) for name in SAMPLER_OPTIONS.split()}
    return Sampler(vocabulary, prompt, top_k=min(max(params.top_k, 0), vocabulary), seed=seed, **options)


class FovealPlatform(Platform):  # type: ignore[misc]
    _enum = PlatformEnum.OOT
    device_name = "cpu"
    device_type = "cpu"
    vocabulary = 0

    @classmethod
    def import_kernels(cls) -> None:
        pass

    @classmethod
    def is_pin_memory_available(cls) -> bool:
        return False

    @classmethod
    def update_block_size_for_backend(cls, vllm_config: Any) -> None:
        pass

    @classmethod
    def apply_config_platform_defaults(cls, vllm_config: Any) -> None:
        if vllm_config.model_config and (media := vllm_config.model_config.multimodal_config):
            media.mm_device_do_normalize = False

    @classmethod
    def check_and_update_config(cls, vllm_config: Any) -> None:
        from vllm.config import CompilationMode

        refuse_what_is_missing(vllm_config)
        vllm_config.parallel_config.worker_cls = f"{__name__}.FovealWorker"
        vllm_config.scheduler_config.async_scheduling = False
        vllm_config.compilation_config.mode = CompilationMode.NONE
        if vllm_config.model_config:
            cls.vocabulary = vllm_config.model_config.get_vocab_size()

    @classmethod
    def validate_request(cls, processed_inputs: Any, params: Any) -> None:
        """What failed in the worker would end every request."""
        from vllm.exceptions import VLLMValidationError

        missing = [name for name in MISSING_SAMPLING_OPTIONS.split() if getattr(params, name) is not None]
        if params.prompt_logprobs is not None and not params.skip_reading_prefix_cache:
            missing.append("skip_reading_prefix_cache")
        if missing:
            raise VLLMValidationError(f"foveal's plugin has no {missing[0]}; leave it out", parameter=missing[0])
        for name in ("allowed_token_ids", "stop_token_ids"):
            if not all(0 <= token < cls.vocabulary for token in getattr(params, name) or ()):
                raise VLLMValidationError(f"{name} has a token that the model lacks", parameter=name)
        for kind, items in processed_inputs.get("mm_kwargs", {}).items():
            if not all(is_encodable(item) for item in items if item):
                raise VLLMValidationError(
                    f"the {kind} is not finite floats at a positive fps; check mm_processor_kwargs"
                )
        try:
            sampler_of(params, processed_inputs["prompt_token_ids"], cls.vocabulary, params.seed)
        except InputError as error:
            raise VLLMValidationError(str(error)) from None


def item_of(feature: Any) -> Item:
    span = feature.mm_position
    places = np.arange(span.length) if span.is_embed is None else np.flatnonzero(span.is_embed.numpy())
    item = Item(feature.identifier, feature.modality, span.offset + places)
    if feature.modality != "audio":
        item.grid = feature.data[f"{feature.modality}_grid_thw"].data.tolist()
        if "second_per_grid_ts" in feature.data:
            item.seconds_per_frame = float(feature.data["second_per_grid_ts"].data)
    return item


def encode(network: Network, item: Item, data: Any) -> Features:
    if item.kind == "audio":
        return network.encode_sound(data["input_audio_features"].data[:, : int(data["audio_feature_lengths"].data)])
    return network.encode_frames(
        data["pixel_values" if item.kind == "image" else "pixel_values_videos"].data, item.grid
    )


class WorkerDuties:
    """With `WorkerBase`, this is the `FovealWorker`."""

    vllm_config: Any
    model_config: Any
    cache_config: Any
    scheduler_config: Any

    def init_device(self) -> None:
        self.seeds = random.Random(self.model_config.seed)
        self.inputs: dict[str, dict[int, Any]] = {}  # Of each request's items, until they are past.
        self.scheduled: list[str] = []

    def load_model(self, *, load_dummy_weights: bool = False) -> None:
        config = self.model_config
        name = f"{config.model}@{config.revision}" if config.revision and config.model.count("/") == 1 else config.model
        if isinstance(config.hf_token, str):
            os.environ["HF_TOKEN"] = config.hf_token
        self.network = Network(name, **self.vllm_config.additional_config.get("foveal", {}))
        if config.is_multimodal_model and not (self.network.shape.patch_values or self.network.shape.mel_bins):
            raise ValueError(f"foveal's plugin does not have the encoders of {config.hf_config.model_type}")
        self.runner = Runner(self.network)

    def get_model(self) -> Network:
        return self.network

    def get_supported_tasks(self) -> tuple[str, ...]:
        return ("generate",)

    def get_kv_cache_layer_configs(self) -> dict[str, Any]:
        """The bytes are ours, so vLLM sees one layer of the whole cache's size."""
        from vllm.v1.core.single_type_kv_cache_manager import FullAttentionManager
        from vllm.v1.kv_cache_interface import AttentionSpec

        half = self.network.shape.kv_bytes_per_token // 2
        spec = AttentionSpec(block_size=self.cache_config.block_size, num_kv_heads=1, head_size=half, dtype=torch.uint8)
        return {"foveal": FullAttentionManager.layer_config(spec)}

    def get_supported_kv_cache_layouts(self) -> list[str]:
        return ["LBHNC"]

    def determine_available_memory(self) -> int:
        shape = self.network.shape
        wanted = (
            self.model_config.max_model_len + 2 * self.cache_config.block_size
        ) * self.scheduler_config.max_num_seqs
        tokens = min(wanted, shape.kv_tokens_that_fit)
        return int(self.cache_config.kv_cache_memory_bytes or tokens * shape.kv_bytes_per_token)

    def update_max_model_len(self, max_model_len: int) -> None:
        self.model_config.max_model_len = max_model_len

    def initialize_from_config(self, kv_cache_config: Any) -> None:
        self.network.allocate_cache(kv_cache_config.num_blocks, self.cache_config.block_size)

    def compile_or_warm_up_model(self) -> Any:
        from vllm.v1.worker.worker_base import CompilationTimes

        return CompilationTimes(0, 0)

    def reset_encoder_cache(self) -> None:
        self.runner.features.clear()

    def synchronize_device(self) -> None:
        pass

    def shutdown(self) -> None:
        if hasattr(self, "network"):
            self.network.close()

    def execute_model(self, step: Any) -> Any:
        from vllm.v1.outputs import ModelRunnerOutput

        runner = self.runner
        for name in step.finished_req_ids:
            runner.requests.pop(name, None)
            self.inputs.pop(name, None)
        for key in step.free_encoder_mm_hashes:
            runner.features.pop(key, None)
        for new in step.scheduled_new_reqs:
            runner.add(new.req_id, self.request_of(new))
            self.inputs[new.req_id] = {index: feature.data for index, feature in enumerate(new.mm_features)}
        running = step.scheduled_cached_reqs
        for name, blocks, cached in zip(
            running.req_ids, running.new_block_ids, running.num_computed_tokens, strict=True
        ):
            runner.requests[name].blocks += blocks[0] if blocks else []
            runner.requests[name].cached = cached
        for name, updates in step.encoder_input_updates.items():
            self.inputs[name] |= updates
        for name, indices in step.scheduled_encoder_inputs.items():
            for index in indices:
                item = runner.requests[name].items[index]
                runner.features[item.key] = encode(self.network, item, self.inputs[name][index])

        self.scheduled = list(step.num_scheduled_tokens)
        if not self.scheduled:
            return ModelRunnerOutput(req_ids=[])
        runner.forward(step.num_scheduled_tokens)
        return None

    def sample_tokens(self, grammar: Any) -> Any:
        from vllm.v1.outputs import LogprobsLists, LogprobsTensors, ModelRunnerOutput

        masks = (
            dict(zip(grammar.structured_output_request_ids, grammar.grammar_bitmask, strict=False)) if grammar else {}
        )
        chosen = self.runner.sample(masks)
        scores = self.runner.score(self.scheduled)
        prompts = self.runner.take_prompt_scores()
        return ModelRunnerOutput(
            req_ids=self.scheduled,
            sampled_token_ids=[[chosen[name]] if name in chosen else [] for name in self.scheduled],
            logprobs=scores and LogprobsLists(*scores),
            prompt_logprobs_dict={name: LogprobsTensors(*map(torch.from_numpy, one)) for name, one in prompts.items()},
        )

    def request_of(self, new: Any) -> Request:
        params, vocabulary = new.sampling_params, self.network.shape.vocabulary
        seed = self.seeds.getrandbits(64) if params.seed is None else params.seed
        chooser = Chooser(
            sampler_of(params, new.prompt_token_ids, vocabulary, seed),
            params.all_stop_token_ids,
            params.min_tokens,
            params.allowed_token_ids,
            params.bad_words_token_ids or (),
        )
        return Request(
            tokens=list(new.prefill_token_ids),
            prompt_length=len(new.prompt_token_ids),
            items=[item_of(feature) for feature in new.mm_features],
            blocks=list(new.block_ids[0]),
            cached=new.num_computed_tokens,
            chooser=chooser,
            logprobs=vocabulary if params.logprobs == -1 else params.logprobs,
            prompt_logprobs=vocabulary if params.prompt_logprobs == -1 else params.prompt_logprobs,
        )


def __getattr__(name: str) -> type:
    if name != "FovealWorker":
        raise AttributeError(name)
    from vllm.v1.worker.worker_base import WorkerBase

    return type(name, (WorkerDuties, WorkerBase), {})
