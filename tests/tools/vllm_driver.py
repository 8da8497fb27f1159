"""Runs vLLM's `LLM` in its own environment: JOB.pickle OUT.json.

The job has the engine's arguments and rounds of requests. A request is a prompt and its sampling options.
"""

import json
import pickle
import sys
from pathlib import Path


def describe(output):
    def scores(steps):
        return steps and [step and {id: [each.logprob, each.rank] for id, each in step.items()} for step in steps]

    return {
        "prompt_token_ids": output.prompt_token_ids,
        "prompt_logprobs": scores(output.prompt_logprobs),
        "cached_tokens": output.num_cached_tokens,
        "token_ids": list(output.outputs[0].token_ids),
        "text": output.outputs[0].text,
        "logprobs": scores(output.outputs[0].logprobs),
    }


def main():
    from vllm import LLM, SamplingParams
    from vllm.sampling_params import StructuredOutputsParams

    job = pickle.loads(Path(sys.argv[1]).read_bytes())
    llm = LLM(**job["engine"], disable_log_stats=False)
    rounds = []
    for requests in job["rounds"]:
        prompts, params = [], []
        for prompt, options in requests:
            if "schema" in options:
                options["structured_outputs"] = StructuredOutputsParams(json=options.pop("schema"))
            prompts.append(prompt)
            params.append(SamplingParams(**options))
        try:
            rounds.append([describe(output) for output in llm.generate(prompts, params, use_tqdm=False)])
        except Exception as error:
            rounds.append(f"{type(error).__name__}: {error}")
    preemptions = sum(metric.value for metric in llm.get_metrics() if metric.name == "vllm:num_preemptions")
    Path(sys.argv[2]).write_text(json.dumps({"rounds": rounds, "preemptions": preemptions}))


if __name__ == "__main__":
    main()
