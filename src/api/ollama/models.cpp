#include "api/ollama/models.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/plain_call.h"
#include "base/hash.h"

namespace foveal::api::ollama {
namespace {

Json details_of(const ServedModel& model) {
  const auto parameters = static_cast<double>(model.info.parameters);
  const bool runs_as_stored = !model.info.quantization.empty() && model.precision == model.info.precision;
  return {{"parent_model", ""},
          {"format", model.is_gguf ? "gguf" : "safetensors"},
          {"family", model.info.architecture},
          {"families", Json::array({model.info.architecture})},
          {"parameter_size",
           parameters >= 1e9 ? fmt::format("{:.1f}B", parameters / 1e9) : fmt::format("{:.0f}M", parameters / 1e6)},
          {"quantization_level", runs_as_stored ? model.info.quantization : name_of(model.precision)}};
}

/// Clients use the digest only to tell models apart, so it is made of the name.
Json entry_of(const ServedModel& model, std::int64_t bytes) {
  std::string digest;
  for (int seed = 0; seed < 4; ++seed) digest += fmt::format("{:016x}", hash_of(model.name, seed));
  return {
      {"name", model.name}, {"model", model.name}, {"size", bytes}, {"digest", digest}, {"details", details_of(model)}};
}

}  // namespace

Json model_list(std::span<const ServedModel> models) {
  Json list = Json::array();
  for (const ServedModel& model : models) {
    list.push_back(
        entry_of(model, std::ranges::find(model.info.memory, model.precision, &MemoryNeed::precision)->weight_bytes));
    list.back()["modified_at"] = timestamp_of(model.started);
  }
  return {{"models", std::move(list)}};
}

Json loaded_list(std::span<const ServedModel> models) {
  Json list = Json::array();
  for (const ServedModel& model : models) {
    if (!model.loaded_until || !model.alias_of.empty()) continue;
    list.push_back(entry_of(model, model.bytes));
    list.back().update(
        {{"expires_at", timestamp_of(*model.loaded_until)}, {"size_vram", 0}, {"context_length", model.context}});
  }
  return {{"models", std::move(list)}};
}

std::optional<std::string> shown_model_in(const Json& json) {
  const Field body{json, ""};
  return body["name"] && !model_in(body) ? body["name"].text() : model_in(body);
}

Json model_description(const ServedModel& model) {
  const Abilities& abilities = model.abilities;
  Json capabilities = Json::array();
  for (const auto& [name, has_it] : {std::pair{"completion", abilities.task == Task::kGenerate},
                                     {"embedding", abilities.task == Task::kEmbed},
                                     {"vision", abilities.images},
                                     {"tools", abilities.tools},
                                     {"thinking", abilities.reasoning}}) {
    if (has_it) capabilities.push_back(name);
  }
  const std::string& architecture = model.info.architecture;
  return {{"modelfile", ""},
          {"parameters", ""},
          {"template", ""},
          {"modified_at", timestamp_of(model.started)},
          {"details", details_of(model)},
          {"capabilities", std::move(capabilities)},
          {"model_info",
           {{"general.architecture", architecture},
            {"general.basename", model.name},
            {"general.parameter_count", model.info.parameters},
            {architecture + ".context_length", model.context},
            {architecture + ".embedding_length", model.info.width},
            {architecture + ".block_count", model.info.layers}}}};
}

// Clients decide by the version which fields they may send, so it is that of the Ollama whose API this follows.
Json version() { return {{"version", "0.12.11"}, {"foveal", FOVEAL_VERSION}}; }

}  // namespace foveal::api::ollama
