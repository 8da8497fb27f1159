#include "text/quoted_text.h"

#include <algorithm>

namespace foveal {

Unmarked::Unmarked(std::string_view marked) : text_(marked) {
  if (marked.find(kQuoteMark) == std::string_view::npos) return;
  copy_.reserve(marked.size());
  for (const char byte : marked) {
    if (byte == kQuoteMark) {
      marks_.push_back(copy_.size());
    } else {
      copy_ += byte;
    }
  }
  text_ = copy_;
}

std::size_t Unmarked::marked_offset(std::size_t offset) const {
  return offset + (std::upper_bound(marks_.begin(), marks_.end(), offset) - marks_.begin());
}

std::string without_marks(std::string_view marked) {
  std::string text(marked);
  std::erase(text, kQuoteMark);
  return text;
}

}  // namespace foveal
