#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace foveal::schema {

inline constexpr int kUnbounded = std::numeric_limits<int>::max();

/// A condition on texts that is easier to count than to write as a pattern.
struct Tally {
  static constexpr std::int64_t kNever = -1;

  std::int64_t start = 0;
  std::function<std::int64_t(std::int64_t count, char32_t code)> next;
  std::function<bool(std::int64_t count)> is_final;
  std::string_view characters;  ///< The ASCII characters that `next` tells apart from the others.
};

/// A deterministic automaton over characters. It starts in state 0.
class Automaton {
 public:
  /// Takes the texts that match all the patterns. Building it uses up some of `work`, and is refused if that runs out.
  Automaton(std::span<const std::string> patterns, std::int64_t& work);
  /// Takes the texts that both `base` and the tally do.
  Automaton(const Automaton& base, const Tally& tally, std::int64_t& work);

  /// Neighbouring characters that no pattern tells apart are of one class.
  int class_of(char32_t code) const;
  int next(int state, int character_class) const { return next_[state * class_starts_.size() + character_class]; }

  /// The fewest characters that complete a text from here. `kUnbounded` if none can.
  int distance(int state) const { return distances_[state]; }

 private:
  void measure_distances();

  std::vector<char32_t> class_starts_;
  std::vector<int> next_;
  std::vector<int> distances_;
};

}  // namespace foveal::schema
