#pragma once

#include <cstdint>

#include "text/schema/grammar.h"

namespace foveal::schema {

/// How far a rule with an automaton has been read, which may be to the middle of a character or an escape.
struct TextProgress {
  /// False if no text of the rule goes on with this byte.
  bool read(const Rule& rule, unsigned char byte);
  bool may_go_on(const Rule& rule) const;
  bool may_end(const Rule& rule) const { return spelling == kBetween && rule.automaton->distance(state) == 0; }

  bool operator==(const TextProgress&) const = default;

  enum Spelling : std::int16_t { kBetween, kAfterBackslash, kHexadecimal, kTwoBytes, kThreeBytes, kFourBytes };

  int state = 0;   ///< The automaton's.
  int length = 0;  ///< Counted only if the rule bounds it.
  int code = 0;    ///< The digits of a character so far. Negative once the rest of them make no difference.
  Spelling spelling = kBetween;
  std::int16_t digits_left = 0;
};

}  // namespace foveal::schema
