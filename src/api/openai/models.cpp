#include "api/openai/models.h"

namespace foveal::api::openai {

Json model_entry(const ServedModel& model) {
  const Abilities& abilities = model.abilities;
  Json entry = {{"id", model.name},
                {"object", "model"},
                {"created", model.started},
                {"owned_by", "foveal"},
                {"max_model_len", model.context},
                {"task", abilities.task == Task::kGenerate ? "chat"
                         : abilities.task == Task::kEmbed  ? "embedding"
                                                           : "rerank"},
                {"inputs", Json::array({"text"})},
                {"loaded", model.loaded_until.has_value()}};
  if (abilities.images) entry["inputs"].push_back("image");
  if (abilities.video) entry["inputs"].push_back("video");
  if (abilities.audio) entry["inputs"].push_back("audio");
  if (!abilities.voices.empty()) entry["voices"] = abilities.voices;
  if (!model.alias_of.empty()) entry["alias_of"] = model.alias_of;
  return entry;
}

Json model_list(std::span<const ServedModel> models) {
  Json list = Json::array();
  for (const ServedModel& model : models) list.push_back(model_entry(model));
  return {{"object", "list"}, {"data", std::move(list)}};
}

}  // namespace foveal::api::openai
