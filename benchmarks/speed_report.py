"""Turns the samples of one run into the tables and the chart."""

import json
import subprocess
from collections.abc import Iterator

from document import PAGE, bar_chart, replace_section, table
from rounds import Results
from work import FOVEAL, THREADS, Sample

TITLES = {"photo": "640x536 photo", "page": "1216x1696 page", "long": "8,000 tokens of text"}
EIGHT_BITS = ["llama.cpp Q8_0", "ik_llama.cpp Q8_0", "OpenVINO GenAI int8"]
FOUR_BITS = ["llama.cpp Q4_0", "ik_llama.cpp Q4_0", "OpenVINO GenAI int8"]

# What is compared, the work, the figure, our engine, and the peers of which the best counts.
RATIOS = [
    ("First token, photo", "photo", "first_token_s", "int8", EIGHT_BITS),
    ("First token, page", "page", "first_token_s", "int4", FOUR_BITS),
    ("First token, photo", "photo", "first_token_s", "full", ["transformers"]),
    ("First token, photo", "photo", "first_token_s", "int8, avx2", ["llama.cpp Q8_0, avx2"]),
    ("Decode after the photo", "photo", "tokens_per_s", "int8", EIGHT_BITS),
    ("Decode after the photo", "photo", "tokens_per_s", "int4", FOUR_BITS),
    ("Decode after the page", "page", "tokens_per_s", "int4", FOUR_BITS),
    ("Decode at 8,000 tokens", "long", "tokens_per_s", "int4", FOUR_BITS),
    ("Second start", "start", "start_s", "int8", EIGHT_BITS),
    ("Peak memory, page", "page", "peak_bytes", "int4", FOUR_BITS),
]


def figure_rows(results: Results) -> Iterator[list[str]]:
    for work, engine in results.measured():
        if work in TITLES:
            first, decode, peak, tokens = (
                results.best(work, engine, figure)
                for figure in ["first_token_s", "tokens_per_s", "peak_bytes", "prompt_tokens"]
            )
            yield [TITLES[work], f"{tokens:,}", engine, f"{first:.1f}", f"{decode:.1f}", f"{peak / 1e9:.2f}"]


def ratio_rows(results: Results) -> Iterator[list[str]]:
    for title, work, figure, precision, peers in RATIOS:
        if lead := results.lead(work, f"foveal {precision}", peers, figure):
            ratio, peer = lead
            yield [f"{title}, {precision}", peer, f"{ratio:.2f}x"]


def share_rows(results: Results) -> Iterator[list[str]]:
    """Shares are of the highest limits that any of the run's processes measured with the same kernels."""
    native = [sample.profile for (_, name), each in results.samples.items() if "," not in name for sample in each]
    limits = [profile for profile in native if profile]

    def of_peak(sample: Sample, name: str) -> float:
        assert sample.profile
        chosen = [op for op in sample.profile["operations"] if op["name"] == name and op["rows"] > op["calls"]]
        peaks = [max(profile["operations_per_s"][op["format"]] for profile in limits) for op in chosen]
        least_s = sum(op["operations"] / peak for op, peak in zip(chosen, peaks, strict=True))
        return float(1000 * least_s / sum(op["ms"] for op in chosen))

    for title, work, precision, operation in [
        ("Large matmuls", "photo", "int8", "matmul"),
        ("Tower attention, page", "page", "int4", "attention"),
    ]:
        if samples := results.of(work, f"foveal {precision}"):
            share = max(of_peak(sample, operation) for sample in samples)
            yield [f"{title}, {precision}", "The instructions' peak", f"{share:.0%}"]


def describe_cpu() -> str:
    machine = json.loads(subprocess.check_output([FOVEAL, "info", "--json"]))["machine"]
    return f"{THREADS} cores of an {machine['cpu']}, with the `{machine['kernels']}` kernels"


def describe_machine(results: Results) -> str:
    profiles = results.profiles()
    int16, int8, int4 = (max(p["operations_per_s"][name] for p in profiles) / 1e9 for name in ["int16", "int8", "int4"])
    return (
        f"{describe_cpu()}. They read "
        f"{max(profile['read_bytes_per_s'] for profile in profiles) / 1e9:.1f} GB/s, and peak at\n"
        f"{int16:.0f} Gop/s with 16-bit weights, {int8:.0f} with 8-bit and {int4:.0f} with 4-bit ones."
    )


def write_report(results: Results) -> None:
    groups: dict[str, dict[str, float]] = {}
    for work, engine in results.measured():
        if work in ("photo", "page"):
            groups.setdefault(f"{TITLES[work]}: first token", {})[engine] = results.best(work, engine, "first_token_s")
    PAGE.with_suffix(".svg").write_text(bar_chart(groups))

    paragraphs = [
        describe_machine(results),
        "![Seconds to the first token](performance.svg)",
        table(["Work", "Tokens", "Engine", "First token, s", "Decode, tokens/s", "Peak GB"], figure_rows(results)),
        table(["foveal", "Against the best peer", "Measured"], [*ratio_rows(results), *share_rows(results)]),
    ]
    if sizes := [key for key in results.measured() if key[0].startswith("memory")]:
        heading = ["Image tokens", *(f"{int(work.split()[1]):,}" for work, _ in sizes)]
        peaks = [f"{results.best(*key, 'peak_bytes') / 1e9:.2f}" for key in sizes]
        paragraphs.append(table(heading, [["Peak GB, with one block and one layer", *peaks]]))
    replace_section("speed", *paragraphs)
