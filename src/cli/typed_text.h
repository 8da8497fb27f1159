#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/ascii.h"
#include "foveal/request.h"

namespace foveal {

struct TypedWord {
  std::string text;       ///< Without its quotes and backslashes.
  std::size_t start = 0;  ///< Where it lies in what was typed.
  std::size_t end = 0;
};

/// Splits a text as a shell does. A quote that is still open ends with the text.
std::vector<TypedWord> typed_words(std::string_view text);

/// With the backslashes that make it one word for `typed_words`.
std::string as_typed(std::string_view word);

/// As in "1-3,7,12-".
std::string typed_pages(const std::vector<PageRange>& ranges);

/// The paths in what follows `/attach`: one name, which may hold spaces, or several with a shell's quotes and
/// backslashes, as a terminal types them when files are dropped on it.
std::vector<std::string> typed_paths(std::string_view text);

/// Paths, and the words among them that start with two dashes.
struct PathsAndOptions {
  struct Option {
    std::string name;   ///< With its dashes.
    std::string value;  ///< What follows "=", or the next word if the option is the one that takes a value.
  };

  std::vector<std::string> paths;
  std::vector<Option> options;
};

PathsAndOptions typed_paths_and_options(std::string_view text, std::string_view option_with_value = {});

}  // namespace foveal
