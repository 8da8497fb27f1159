#include "api/openai/models.h"

namespace foveal::api::openai {

Json model_entry(const ServedModel& model) {
  return {{"id", model.name},
          {"object", "model"},
          {"created", model.started},
          {"owned_by", "foveal"},
          {"max_model_len", model.context}};
}

Json model_list(std::span<const ServedModel> models) {
  Json list = Json::array();
  for (const ServedModel& model : models) list.push_back(model_entry(model));
  return {{"object", "list"}, {"data", std::move(list)}};
}

}  // namespace foveal::api::openai
