#pragma once

#include <string>

#include "families/idefics3/doctags/tree.h"
#include "text/markdown/page.h"

namespace foveal::idefics3::doctags {

/// The element's own characters, without those of the elements in it.
std::string characters_of(const Element& element);

struct Code {
  std::string language;
  std::string text;
};

Code code_of(const Element& element);

/// All the text in the element, with inline markup for code and formulas. Lists are left out unless `with_lists`.
PageText inlines_of(const Element& element, bool with_lists = true);

}  // namespace foveal::idefics3::doctags
