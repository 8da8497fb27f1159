#include "engine/drafts/draft_planner.h"

#include <algorithm>
#include <bit>
#include <functional>

namespace foveal {
namespace {

/// How far one step moves an estimate.
constexpr double kLearningRate = 0.1;

/// How many of a step's rows come after 2^doubling others, and before twice as many.
int rows_in(int doubling, int rows) { return std::clamp(rows - (1 << doubling), 0, 1 << doubling); }

/// Before it is measured, reading the weights is taken to cost as much as seven rows.
double usual_row_ms(const DraftPlanner::Step& step) { return step.model_ms / (step.rows + 7); }

void move_towards(double value, double& estimate) {
  estimate = estimate == 0 ? value : estimate + kLearningRate * (value - estimate);
}

struct Candidate {
  int draft;
  float chance;  ///< That it is right, and all the guesses before it too.
  bool asks_model;
};

}  // namespace

double DraftPlanner::row_ms(int rows_before) const {
  const double measured = row_ms_[std::min<int>(std::bit_width(unsigned(rows_before)), kDoublings) - 1];
  return measured > 0 ? measured : usual_row_ms(last_);
}

// Two steps in a row differ in little but their guesses. So the difference of their times is what the rows between them
// cost, however long the contexts are and however busy the machine is.
void DraftPlanner::learn_row_costs(const Step& step) {
  constexpr double kReturnRate = 0.002;
  std::array<int, kDoublings> added{};
  double error = step.model_ms - last_.model_ms;
  double squares = 0;
  for (int doubling = 0; doubling < kDoublings; ++doubling) {
    added[doubling] = rows_in(doubling, step.rows) - rows_in(doubling, last_.rows);
    error -= added[doubling] * row_ms(1 << doubling);
    squares += added[doubling] * added[doubling];
  }
  // A step that the system has held up says little.
  const double most = std::min(step.model_ms, last_.model_ms) / 2;
  error = std::clamp(error, -most, most);
  const double usual = usual_row_ms(step);
  for (int doubling = 0; doubling < kDoublings; ++doubling) {
    double& cost = row_ms_[doubling];
    if (added[doubling] != 0) {
      cost = std::max(usual / 8, row_ms(1 << doubling) + kLearningRate * error * added[doubling] / squares);
    } else if (cost > usual) {
      // Rows that once seemed dear would otherwise never be tried, and so never be measured again.
      cost += kReturnRate * (usual - cost);
    }
  }
}

void DraftPlanner::record(const Step& step) {
  if (step.sequences == last_.sequences) {
    learn_row_costs(step);
  } else {
    recent_ms_ = recent_tokens_ = 0;
  }
  move_towards(step.model_ms + step.asking_ms, recent_ms_);
  move_towards(step.tokens, recent_tokens_);
  if (step.asked > 0) move_towards(step.asking_ms / step.asked, asked_ms_);
  last_ = step;
}

std::vector<int> DraftPlanner::widths(std::span<const std::span<const Guess>> drafts) const {
  // So likely a guess cannot lose much, and trying it keeps the costs measured.
  constexpr float kSureChance = 0.9F;
  std::vector<Candidate> candidates;
  for (int draft = 0; draft < std::ssize(drafts); ++draft) {
    for (float chance = 1; const Guess& guess : drafts[draft]) {
      chance *= guess.chance;
      candidates.push_back({draft, chance, guess.token == Guess::kAskModel});
    }
  }
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::chance);
  candidates.resize(std::min(candidates.size(), most_guesses_));

  // A dear row may be followed by cheap ones, so it does not stop at the first that loses.
  const double token_ms = recent_tokens_ > 0 ? recent_ms_ / recent_tokens_ : 0;
  double saved_ms = 0;
  double best_ms = 0;
  int best = 0;
  for (int taken = 0; const Candidate& next : candidates) {
    const int rows_before = static_cast<int>(drafts.size()) + taken++;
    saved_ms += next.chance * token_ms - row_ms(rows_before) - (next.asks_model ? asked_ms_ : 0);
    if (saved_ms <= best_ms && next.chance < kSureChance) continue;
    best_ms = saved_ms;
    best = taken;
  }

  std::vector<int> widths(drafts.size());
  for (const Candidate& chosen : std::span(candidates).first(best)) ++widths[chosen.draft];
  return widths;
}

}  // namespace foveal
