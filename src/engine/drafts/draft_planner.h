#pragma once

#include <array>
#include <span>
#include <vector>

#include "engine/drafts/drafter.h"

namespace foveal {

/// Decides how many of each answer's guesses a step tries. A guess is tried if the time that it should save is more
/// than the time that its row takes. Both are measured, so they follow the model, the machine and the load.
class DraftPlanner {
 public:
  /// A step that did nothing but decode.
  struct Step {
    int sequences = 0;
    int rows = 0;
    int tokens = 0;  ///< That it gave.
    double model_ms = 0;
    int asked = 0;         ///< Guesses that the draft model made,
    double asking_ms = 0;  ///< and the time that it took.
  };

  /// A step tries at most `most_guesses`, of all answers together.
  explicit DraftPlanner(int most_guesses) : most_guesses_(most_guesses) {}

  void record(const Step& step);

  /// Takes the guesses of each answer that is decoding, and gives how many of them to try.
  std::vector<int> widths(std::span<const std::span<const Guess>> drafts) const;

 private:
  /// Rows are cheap while a step waits for memory, and dear after that. So each doubling of them has its own cost.
  static constexpr int kDoublings = 7;

  void learn_row_costs(const Step& step);
  double row_ms(int rows_before) const;

  std::size_t most_guesses_;
  Step last_;
  std::array<double, kDoublings> row_ms_{};  ///< 0 until a step has had that many rows.
  double recent_ms_ = 0;
  double recent_tokens_ = 0;
  double asked_ms_ = 0;  ///< For each guess of the draft model.
};

}  // namespace foveal
