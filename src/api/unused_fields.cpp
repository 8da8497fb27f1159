#include "api/unused_fields.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "api/call.h"

namespace foveal::api {
namespace {

/// Fields of OpenAI, Anthropic, Ollama, vLLM and llama.cpp that change an answer, with the value at which each does
/// not.
const Json& lacking_fields() {
  static const Json fields = Json::parse(R"({
      "allowed_token_ids": null, "bad_words": null, "min_tokens": 0, "logits_processors": null, "n": 1, "best_of": 1,
      "use_beam_search": false, "length_penalty": 1, "typical_p": 1, "tfs_z": 1, "top_a": 0, "mirostat": 0,
      "dry_multiplier": 0, "xtc_probability": 0, "repeat_penalty": 1, "grammar": "", "guided_grammar": "",
      "structural_tag": null, "json_schema": null, "response_format": null, "whitespace_pattern": null,
      "guided_whitespace_pattern": null, "chat_template": null, "template": "", "documents": null, "suffix": "",
      "context": null, "prompt": null, "conversation": null, "background": false, "verbosity": "medium",
      "truncate_prompt_tokens": null, "web_search_options": null, "mcp_servers": null, "container": null,
      "moderation": null, "transformations": null, "normalize": true, "use_activation": true,
      "add_special_tokens": true, "embed_dtype": "float32", "max_chunks_per_doc": null, "rank_fields": null,
      "max_tokens_per_doc": null, "max_tokens_per_query": null, "output_dimension": null, "instruct": "",
      "prompt_name": null, "task": null, "max_completion_tokens": null, "max_output_tokens": null,
      "reasoning_effort": null, "stop_sequences": null, "enable_thinking": null, "functions": null})");
  return fields;
}

}  // namespace

void UnusedFields::allow_only(const Field& object, const std::vector<std::string_view>& known) {
  if (!object.value.is_object()) object.must_be("an object");
  for (const auto& [name, value] : object.value.items()) {
    if (value.empty() || std::ranges::count(known, name) > 0) continue;
    const auto idle = lacking_fields().find(name);
    if (idle != lacking_fields().end() && lacking_ == Lacking::kRefused) {
      if (*idle == value) continue;
      object[name].refuse_as("would change the answer, and foveal does not have it; leave it out");
    }
    names_.insert(name);
    if (idle != lacking_fields().end()) for_log_.insert(name);
  }
}

void UnusedFields::cannot_honour(const Field& field, std::string_view why) {
  if (lacking_ == Lacking::kRefused) field.refuse_as(fmt::format("cannot be honoured: {}", why));
  names_.insert(fmt::format("{} ({})", field.where, why));
  for_log_.insert(field.where);
}

void UnusedFields::add_notice(std::string_view source, std::vector<std::string>& notices) const {
  if (names_.empty()) return;
  notices.push_back(fmt::format("these fields of {} are not used: {}", source, fmt::join(names_, ", ")));
}

void UnusedFields::report_to(Call& call) const {
  add_notice("the request", call.notices);
  std::vector<std::string> named(for_log_.begin(), for_log_.end());
  if (const std::size_t others = names_.size() - named.size(); others > 0) {
    named.push_back(fmt::format("{} unknown field{}", others, others == 1 ? "" : "s"));
  }
  if (!named.empty()) call.remark = fmt::format("not used: {}", fmt::join(named, ", "));
}

}  // namespace foveal::api
