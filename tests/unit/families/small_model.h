#pragma once

#include <fmt/format.h>

#include <string>

#include "families/qwen3/answer_format.h"
#include "families/registry.h"
#include "prompt/builder.h"
#include "support/temp_folder.h"
#include "text/tokenizer.h"

namespace foveal {

/// Keeps only the first system message, and only users' images. Ignores tool calls and reasoning.
inline constexpr const char* kVisionTemplate =
    "{% for m in messages %}{% if m.role != 'system' or loop.first %}<|turn|>{% for part in m.content %}"
    "{% if part.type == 'text' %}{{ part.text }}"
    "{% elif m.role == 'user' %}<|vision_start|><|image_pad|><|vision_end|>{% endif %}"
    "{% endfor %}{% endif %}{% endfor %}";

inline constexpr const char* kTextTemplate =
    "{% for m in messages %}<|turn|>{{ m.reasoning_content }}{{ m.content }}{% for call in m.tool_calls %}"
    "{{ call.function.name }}{{ call.function.arguments | tojson }}{% endfor %}{% endfor %}"
    "{% if enable_thinking is false %}!{% endif %}";

/// The files of a model that a prompt depends on. Each printable ASCII character is a token.
struct SmallModel {
  SmallModel(const std::string& type, const std::string& chat_template) {
    std::string vocabulary = R"("Ċ": 10, "Ġ": 32)";
    for (int c = '!'; c <= '~'; ++c) vocabulary += fmt::format(R"(, "\u{:04x}": {})", c, c);
    folder.write("vocab.json", "{" + vocabulary + "}");
    folder.write("merges.txt", "");
    folder.write("tokenizer_config.json", R"({"tokenizer_class": "Qwen2Tokenizer", "added_tokens_decoder": {
        "200": {"content": "<|turn|>", "special": true}, "201": {"content": "<|vision_start|>", "special": true},
        "202": {"content": "<|image_pad|>", "special": true}, "203": {"content": "<|vision_end|>", "special": true},
        "204": {"content": "<image>", "special": true}, "205": {"content": "<|video_pad|>", "special": true}}})");
    folder.write("config.json", R"({"model_type": ")" + type + R"(", "scale_factor": 4,
        "vision_config": {"patch_size": 16, "image_size": 512, "spatial_merge_size": 2, "temporal_patch_size": 2,
                          "out_hidden_size": 4096}})");
    folder.write("preprocessor_config.json", R"({"image_mean": 0.5, "image_std": 0.5, "min_pixels": 65536,
        "max_pixels": 16777216, "size": {"longest_edge": 2048}, "max_image_size": {"longest_edge": 512}})");
    if (!chat_template.empty()) folder.write("chat_template.jinja", chat_template);
  }

  Processor processor(const Tokenizer& tokenizer) const {
    const Settings config = folder.files().settings("config.json");
    const Family& family = family_of(config);
    return load_processor(family, family.read_config(config), folder.files(), tokenizer);
  }

  Prompt build(const Request& request, int context = 100'000) const {
    const Tokenizer tokenizer(folder.files());
    return PromptBuilder(folder.files(), processor(tokenizer), qwen3::kAnswerFormat, tokenizer).build(request, context);
  }

  auto building(const Request& request, int context = 100'000) const {
    return [this, request, context] { build(request, context); };
  }

  TempFolder folder;
};

}  // namespace foveal
