"""The rules of the source's layout that the compiler does not see."""

import re
import subprocess

import pytest
from chats import ROOT

# As code would name them. Sentences in comments, example ids and the names of tokenizers are no branches.
FAMILY = re.compile(r"qwen3|qwen3?_?(vl|omni)|omni|llama|smol|idefics|siglip|thinker", re.IGNORECASE)
TOKENIZERS = r'(\{"[\w-]+", ")?\w+Tokenizer\b|\.name = "[\w-]+", \.split'
HARMLESS = re.compile(rf"[oO]llama|llama\.cpp|//.*|#\s.*|(Qwen|HuggingFaceTB)/[\w.-]+|model_name=\S+|{TOKENIZERS}")


def test_only_families_and_maxtext_name_a_family():
    sources = [path for folder in ("src", "include", "python") for path in (ROOT / folder).rglob("*")]
    checked = [
        path
        for path in sources
        if path.suffix in (".h", ".cpp", ".cu", ".cuh", ".py")
        and not {"families", "maxtext"} & set(path.relative_to(ROOT).parts)
    ]
    docstring = re.compile(r'""".*?"""', re.DOTALL)
    found = [
        f"{path.relative_to(ROOT)}: {line.strip()}"
        for path in checked
        for line in docstring.sub("", path.read_text()).splitlines()
        if FAMILY.search(HARMLESS.sub("", line))
    ]
    assert len(checked) > 400 and found == []


@pytest.mark.parametrize(
    "include, passes", [("base/json.h", True), ("engine/scheduler.h", False), ("base/../engine/scheduler.h", False)]
)
def test_an_include_against_the_layers_fails_the_check(tmp_path, include, passes):
    (tmp_path / "model.cpp").write_text(f'#include <vector>\n#include "{include}"\n')
    command = ["cmake", f"-DFOLDER={tmp_path}", "-DALLOWED=base,nn", "-P", ROOT / "cmake/CheckIncludes.cmake"]
    assert (subprocess.run(command, capture_output=True).returncode == 0) == passes
