#include "nn/rope.h"

#include <cmath>
#include <numbers>

namespace foveal {
namespace {

/// In float32, as the reference has it: at a late position the frequency's last bit shows in the angle.
float period(float base, int index, int count) {
  return std::pow(base, static_cast<float>(index) / static_cast<float>(count));
}

/// How much of the slowed frequency a pair gets under YaRN.
float yarn_share(const RopeConfig& config, int index, int count) {
  const RopeScaling& yarn = config.scaling;
  const auto pair_that_turns = [&](double turns) {
    return count * std::log(yarn.trained_context / (2 * std::numbers::pi * turns)) / std::log(double{config.base});
  };
  double first = pair_that_turns(yarn.many_turns);
  double last = pair_that_turns(yarn.few_turns);
  first = std::max(yarn.blends_whole_pairs ? std::floor(first) : first, 0.0);
  last = std::min(yarn.blends_whole_pairs ? std::ceil(last) : last, 2.0 * count - 1);
  const auto width = static_cast<float>(last == first ? 0.001 : last - first);
  return std::clamp((static_cast<float>(index) - static_cast<float>(first)) / width, 0.0F, 1.0F);
}

float scaled_frequency(const RopeConfig& config, int index, int count) {
  const RopeScaling& scaling = config.scaling;
  const auto factor = static_cast<float>(scaling.factor);
  const float own = 1 / period(config.base, index, count);
  if (scaling.kind == RopeScaling::Kind::kYarn) {
    const float kept = 1 - yarn_share(config, index, count);
    return 1 / (factor * period(config.base, index, count)) * (1 - kept) + own * kept;
  }
  if (scaling.kind == RopeScaling::Kind::kSmooth) {
    const double turns = scaling.trained_context * own / (2 * std::numbers::pi);
    const auto kept = static_cast<float>(
        std::clamp((turns - scaling.few_turns) / (scaling.many_turns - scaling.few_turns), 0.0, 1.0));
    return (1 - kept) * own / factor + kept * own;
  }
  return own / (scaling.kind == RopeScaling::Kind::kDivisors ? scaling.divisors[index] : factor);
}

}  // namespace

Rope Rope::interleaved(int head_size, const RopeConfig& config) {
  constexpr std::array kAxes = {&Position::time, &Position::row, &Position::column};
  Rope rope;
  rope.amplitude_ = static_cast<float>(config.scaling.attention_factor);
  for (int i = 0; i < head_size / 2; ++i) {
    rope.pairs_.push_back(
        {scaled_frequency(config, i, head_size / 2), kAxes[i / 3 < config.sections[i % 3] ? i % 3 : 0]});
  }
  return rope;
}

Rope Rope::axial(int head_size, float base) {
  Rope rope;
  for (const auto axis : {&Position::row, &Position::column}) {
    for (int i = 0; i < head_size / 4; ++i) rope.pairs_.push_back({1 / period(base, i, head_size / 4), axis});
  }
  return rope;
}

void Rope::write_rotations(Backend& backend, std::span<const Position> positions, Tensor out) const {
  constexpr int kValuesPerSine = 32;
  staged_.resize(out.size());
  const int half = static_cast<int>(pairs_.size());
  backend.pool().for_each(out.rows, kValuesPerSine * out.columns, [&](int row) {
    float* cosines = &staged_[std::size_t{1} * row * out.columns];
    for (int i = 0; i < half; ++i) {
      const float angle = positions[row].*pairs_[i].axis * pairs_[i].frequency;
      cosines[i] = amplitude_ * std::cos(angle);
      cosines[half + i] = amplitude_ * std::sin(angle);
    }
  });
  backend.upload(staged_, out);
}

}  // namespace foveal
