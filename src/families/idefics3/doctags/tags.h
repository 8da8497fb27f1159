#pragma once

#include <optional>
#include <string_view>

namespace foveal::idefics3::doctags {

inline constexpr int kLocationScale = 500;

enum class Kind {
  kUnknown,  ///< It only looks like a tag, as in vector<int>.
  kIgnored,
  kLocation,
  kLink,
  kCharacters,  ///< What stands between tags.
  kGroup,
  kText,
  kHeading,  ///< Its number is the level, and the title's is 0.
  kFurniture,
  kCaption,
  kFootnote,
  kChecked,
  kUnchecked,
  kKey,
  kValue,
  kFormula,
  kCode,
  kSmiles,
  kInline,
  kOrderedList,
  kUnorderedList,
  kListItem,
  kPicture,
  kTable,
  kGrid,  ///< The cells of a table or a chart. It has no tag.
  kCell,
  kLeftCell,
  kUpCell,
  kRowEnd,
};

struct Tag {
  Kind kind = Kind::kUnknown;
  std::string_view spelling;
  std::string_view name;
  int number = 0;  ///< As in <loc_12>.
  bool closes = false;
};

/// The tag that `text` starts with, or nothing if it does not start with the shape of one.
std::optional<Tag> tag_at(std::string_view text);

/// Whether `text` is the first part of a tag, and no more.
bool is_cut_off_tag(std::string_view text);

}  // namespace foveal::idefics3::doctags
