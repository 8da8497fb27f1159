#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

namespace foveal::schema {

inline constexpr int kUnbounded = std::numeric_limits<int>::max();

/// A deterministic automaton over characters. It starts in state 0.
class Automaton {
 public:
  /// Takes the texts of at least `least_length` characters that match all the patterns. Building it uses up some of
  /// `work`, and is refused if that runs out.
  Automaton(std::span<const std::string> patterns, int least_length, std::int64_t& work);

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
