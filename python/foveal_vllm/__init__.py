"""Lends foveal's model to vLLM, which keeps its scheduler, processors and API.

vLLM imports this in every process, so nothing else is loaded unless FOVEAL_VLLM=1 asks for it.
"""

import importlib.metadata
import os

RELEASE = "0.35"


def is_asked_for() -> bool:
    return os.environ.get("FOVEAL_VLLM", "").lower() not in ("", "0", "false", "no", "off")


def check_release() -> None:
    found = importlib.metadata.version("vllm")
    if not found.startswith(f"{RELEASE}."):
        raise RuntimeError(
            f"foveal's plugin is for vLLM {RELEASE}, and this is {found}; pip install 'vllm=={RELEASE}.*'"
        )


def choose_platform() -> str | None:
    """vLLM only logs what this raises, so another release is refused in `register`."""
    if not is_asked_for():
        return None
    check_release()
    return "foveal_vllm.adapter.FovealPlatform"


def register() -> None:
    if is_asked_for():
        check_release()
        importlib.import_module("foveal_vllm.adapter").wrap_engine_arguments()
