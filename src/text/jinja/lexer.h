#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace foveal::jinja {

struct Token {
  enum Kind { kText, kOutputBegin, kOutputEnd, kTagBegin, kTagEnd, kName, kString, kInteger, kFloat, kOperator, kEnd };

  Kind kind;
  std::string text;  ///< A string's escapes are resolved.
  int line;
};

/// Applies white-space control, with trim_blocks and lstrip_blocks. The last token is kEnd.
/// `line` follows the work, so that it tells where an error was.
std::vector<Token> tokenize(std::string_view source, int& line);

}  // namespace foveal::jinja
