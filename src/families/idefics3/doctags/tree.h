#pragma once

#include <string_view>
#include <vector>

#include "families/idefics3/doctags/tags.h"

namespace foveal::idefics3::doctags {

struct Element {
  Kind kind = Kind::kGroup;
  int number = 0;
  std::string_view name;
  std::string_view text;  ///< Only characters have any.
  std::vector<int> locations;
  std::vector<int> links;  ///< The numbers of a key's values.
  std::vector<Element> children;
};

inline bool is_list(Kind kind) { return kind == Kind::kOrderedList || kind == Kind::kUnorderedList; }

/// Gives the page as a group, which points into `answer`. An element that is not closed ends where one starts that it
/// cannot hold. The tree is shallow enough to walk by recursion.
Element read_tree(std::string_view answer);

}  // namespace foveal::idefics3::doctags
