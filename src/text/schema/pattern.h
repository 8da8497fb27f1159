#pragma once

#include <string_view>
#include <vector>

namespace foveal::schema {

inline constexpr char32_t kLastCharacter = 0x10FFFF;

struct CharacterRange {
  char32_t first;
  char32_t last;
};

/// Regular expressions as a graph, in which each node says what must hold for the rest of the text.
class PatternGraph {
 public:
  enum Kind { kMatched, kCharacter, kEither, kAtStart, kAtEnd, kAhead, kNotAhead };

  struct Node {
    Kind kind;
    int next = 0;
    int other = 0;  ///< The second way, what is looked for ahead, or the number of a set of characters.
  };

  /// Reads ECMA-262's syntax, without what looks back, and gives the first node. As in JSON Schema, a match may lie
  /// anywhere in the text. But with a `$` anywhere it must reach the end, which Pydantic's decimals count on.
  int add(std::string_view pattern);

  std::vector<Node> nodes = {{kMatched}};
  std::vector<std::vector<CharacterRange>> sets;
};

}  // namespace foveal::schema
