#include "server/service.h"

#include <fmt/format.h>

#include <algorithm>

namespace foveal::server {

api::ServedModel Service::model_named(const std::optional<std::string>& asked) const {
  const std::vector<std::string>& names = options.model_names;
  const auto found = asked ? std::ranges::find(names, *asked) : names.begin();
  if (found != names.end()) return {.name = *found, .context = engine.context(), .started = started};
  throw HttpError(
      404, "model_not_found",
      fmt::format("the model '{}' is not served; ask for {}, leave it out, or add it with --served-model-name",
                  asked.value_or(""), fmt::join(names, " or ")));
}

}  // namespace foveal::server
