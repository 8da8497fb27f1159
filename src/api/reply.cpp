#include "api/reply.h"

#include <fmt/format.h>

#include <random>
#include <utility>

namespace foveal::api {

void Reply::record(int index, Result result) {
  // The engine caps the notices of one prompt, but a call may have many prompts.
  constexpr std::size_t kMostNotices = 200;
  for (std::string& notice : std::exchange(result.notices, {})) {
    if (!said_.insert(notice).second) continue;
    if (notices_.size() < kMostNotices) {
      notices_.push_back(std::move(notice));
    } else {
      notices_.back() = fmt::format("and {} more notices", said_.size() - kMostNotices + 1);
    }
  }
  results_[index] = std::move(result);
}

Usage Reply::usage() const {
  Usage usage;
  for (int index = 0; index < std::ssize(results_); ++index) {
    const Result& result = results_[index];
    usage.completion_tokens += std::ssize(result.token_ids);
    if (result.prediction) {
      const auto [accepted, rejected] = usage.prediction.value_or(PredictionCounts());
      usage.prediction = {accepted + result.prediction->accepted, rejected + result.prediction->rejected};
    }
    if (index % choices_ != 0) continue;  // The choices for a prompt share it, so it counts once.
    usage.prompt_tokens += std::ssize(result.prompt_token_ids);
    usage.cached_tokens += result.cached_tokens;
  }
  return usage;
}

std::string new_id() {
  std::random_device device;
  return fmt::format("{:08x}{:08x}{:08x}", device(), device(), device());
}

}  // namespace foveal::api
