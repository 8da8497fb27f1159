#pragma once

#include <span>

#include "api/protocol.h"

namespace foveal::api::openai {

Json model_entry(const ServedModel& model);
Json model_list(std::span<const ServedModel> models);

}  // namespace foveal::api::openai
