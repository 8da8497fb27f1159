#include "checkpoint/sources/orbax_source.h"

#include <fmt/format.h>

#include "checkpoint/orbax/locate.h"
#include "checkpoint/orbax/orbax.h"

namespace foveal {

AliasedCheckpoint OrbaxSource::open_tensors(const TensorNames& names, std::vector<std::string>& notices) const {
  const std::filesystem::path found = orbax::locate(weights_);
  if (found != weights_) notices.push_back(fmt::format("the weights are those in {}", found.string()));
  auto checkpoint = std::make_unique<orbax::Orbax>(found, names.orbax);
  if (const std::vector<std::string> arrays = checkpoint->unnamed_arrays(); !arrays.empty()) {
    notices.push_back(
        fmt::format("{} has arrays that are no part of this model, such as {} ({} in all); they are not used",
                    found.string(), arrays.front(), arrays.size()));
  }
  return {std::move(checkpoint), {}};
}

}  // namespace foveal
