#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "foveal/result.h"
#include "platform/rehearsal.h"

namespace foveal {

/// What `bench --cores` predicts. The rounds take the same steps, and noise only ever slows one down, so each step
/// counts with its best round.
class Prediction {
 public:
  Prediction(int cores, JoinCost join) : cores_(cores), join_(join) {}

  void add_round(const Rehearsal& rehearsal, Rehearsal::Clock::time_point submitted, const Result& result);

  std::string text() const;
  Json json() const;

 private:
  using Steps = std::vector<Rehearsal::Step>;

  struct Stage {
    const char* key;
    const char* label;
    double one_core_ms = 0;
    double predicted_ms = 0;
    double serial_ms = 0;  ///< This and `joins_ms` are parts of the prediction.
    double joins_ms = 0;
    double efficiency = 0;
  };

  /// Divides the times by `parts`.
  Stage sum_up(const char* key, const char* label, std::span<const Rehearsal::Step> steps, double parts = 1) const;
  std::vector<Stage> stages() const;

  int cores_;
  JoinCost join_;
  Steps first_token_;
  std::size_t preprocessed_ = 0;  ///< These two are places in `first_token_`.
  std::size_t encoded_ = 0;
  Steps decode_;
  double decoded_tokens_ = 0;
};

}  // namespace foveal
