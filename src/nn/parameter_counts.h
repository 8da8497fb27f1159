#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>

#include "nn/model.h"

namespace foveal {

/// How many numbers a model holds. They are counted by building it from blank tensors, so no shape is written twice.
struct ParameterCounts {
  /// The format of a tensor that is stored quantised.
  using FormatOf = std::function<std::optional<GroupFormat>(const std::string& tensor)>;

  explicit ParameterCounts(const ModelConfig& config, const FormatOf& format_of = {});
  /// Of the part that `build` makes, which goes with that decoder.
  ParameterCounts(const std::function<void(const Weights&)>& build, const DecoderConfig& decoder,
                  const FormatOf& format_of);

  std::int64_t in_matrices(WeightRole role) const { return matrices.contains(role) ? matrices.at(role) : 0; }
  std::int64_t in_matrices() const;
  /// In the matrices that one rank holds whole.
  std::int64_t undivided() const {
    return in_matrices(WeightRole::kTower) + in_matrices(WeightRole::kTowerBlock) + in_matrices(WeightRole::kRouter);
  }

  std::int64_t total = 0;                                                ///< A tied table counts once.
  std::map<WeightRole, std::int64_t> matrices;                           ///< What a backend packs.
  std::map<std::pair<WeightRole, GroupFormat>, std::int64_t> quantized;  ///< Those of them that are stored in groups.
  std::int64_t embeddings = 0;
  std::int64_t others = 0;  ///< Gains, biases and position tables.
};

}  // namespace foveal
