#include "families/idefics3/doctags/tree.h"

#include <algorithm>
#include <initializer_list>

#include "base/ascii.h"
#include "text/markdown/scan.h"

namespace foveal::idefics3::doctags {
namespace {

constexpr std::size_t kDeepestElement = 24;

bool is_among(Kind kind, std::initializer_list<Kind> kinds) { return std::ranges::find(kinds, kind) != kinds.end(); }

bool is_in_grid(Kind kind) { return is_among(kind, {Kind::kCell, Kind::kLeftCell, Kind::kUpCell, Kind::kRowEnd}); }

/// Whether elements are all that belongs directly in it.
bool is_container(Kind kind) {
  return is_list(kind) || is_among(kind, {Kind::kGroup, Kind::kInline, Kind::kPicture, Kind::kTable, Kind::kGrid});
}

bool may_hold(Kind parent, Kind child) {
  const bool is_note = is_among(child, {Kind::kCaption, Kind::kFootnote});
  const bool is_run = is_among(child, {Kind::kInline, Kind::kCode, Kind::kFormula});
  switch (parent) {
    case Kind::kGroup:
      return true;
    case Kind::kOrderedList:
    case Kind::kUnorderedList:
      return is_list(child) || child == Kind::kListItem;
    case Kind::kListItem:
      return is_list(child) || is_run;
    case Kind::kInline:
      return is_run || child == Kind::kText;
    case Kind::kPicture:
      return is_note || is_among(child, {Kind::kGrid, Kind::kTable, Kind::kSmiles});
    case Kind::kTable:
      return is_note || child == Kind::kGrid;
    case Kind::kGrid:
      return is_in_grid(child);
    case Kind::kCell:
      return is_list(child) || is_run || child == Kind::kText;
    case Kind::kCode:
      return is_note;
    case Kind::kText:
      return child == Kind::kInline || child == Kind::kFormula;
    default:
      return child == Kind::kInline;
  }
}

class TreeBuilder {
 public:
  Element read(std::string_view rest) {
    while (!rest.empty() && !is_cut_off_tag(rest)) {
      const std::optional<Tag> tag = tag_at(rest);
      const std::string_view piece = markdown::take_bytes(rest, tag ? tag->spelling.size() : rest.find('<', 1));
      if (tag && !is_quoted(*tag, rest)) {
        add_tag(*tag);
      } else {
        add_characters(piece);
      }
    }
    return std::move(page_);
  }

 private:
  Element& top() { return *open_.back(); }

  /// The depth of the innermost open element that has this name, or 0.
  std::size_t depth_of(std::string_view name) const {
    std::size_t depth = open_.size() - 1;
    while (depth > 0 && open_[depth]->name != name) --depth;
    return depth;
  }

  /// A page may itself speak of <title> or <form>. Where the model gives locations, they tell its own tags from those.
  bool is_quoted(const Tag& tag, std::string_view after) {
    // Any other tag in a picture names its class.
    if (tag.kind == Kind::kUnknown) return top().kind != Kind::kPicture;
    const bool is_word = tag.name.find('_') == std::string_view::npos && tag.kind != Kind::kIgnored;
    if (!is_word || is_in_grid(tag.kind) || is_container(top().kind) || !has_locations_) return false;
    const bool is_in_code = top().kind == Kind::kCode;
    if (tag.closes) return depth_of(tag.name) == 0 && (is_in_code || tag.name == quoted_);
    if (after.starts_with("<loc_") || is_cut_off_tag(after)) return false;
    if (!is_in_code && may_hold(top().kind, tag.kind)) return false;
    quoted_ = tag.name;
    return true;
  }

  void add_tag(const Tag& tag) {
    if (tag.kind == Kind::kUnknown || tag.kind == Kind::kIgnored) return;
    if (tag.kind == Kind::kLocation) {
      top().locations.push_back(tag.number);
      has_locations_ = true;
    } else if (tag.kind == Kind::kLink) {
      top().links.push_back(tag.number);
    } else if (tag.closes) {
      close(tag);
    } else if (tag.name != "chart" || top().kind != Kind::kPicture || !top().children.empty()) {
      // A <chart> at the start of a picture is only its class.
      if (is_in_grid(tag.kind)) reach_grid();
      open(tag);
      if (tag.kind == Kind::kRowEnd) open_.pop_back();
    }
  }

  void open(const Tag& tag) {
    // A grid at the greatest depth still takes its cells.
    const std::size_t deepest = kDeepestElement + (is_in_grid(tag.kind) ? 1 : 0);
    while (open_.size() > deepest || !may_hold(top().kind, tag.kind)) open_.pop_back();
    open_.push_back(&top().children.emplace_back(Element{.kind = tag.kind, .number = tag.number, .name = tag.name}));
  }

  void close(const Tag& tag) {
    if (const std::size_t depth = depth_of(tag.name); depth > 0) {
      open_.resize(depth);
    } else if (!is_container(top().kind) && !is_in_grid(top().kind)) {
      open_.pop_back();  // It was closed by the wrong name.
    }
  }

  void reach_grid() {
    if (std::ranges::find(open_, Kind::kGrid, &Element::kind) == open_.end()) open({.kind = Kind::kGrid});
  }

  void add_characters(std::string_view text) {
    if (top().kind == Kind::kGrid && !trim(text).empty()) open({.kind = Kind::kCell});
    std::vector<Element>& children = top().children;
    if (!children.empty() && children.back().kind == Kind::kCharacters) {
      std::string_view& last = children.back().text;
      if (last.data() + last.size() == text.data()) {
        last = {last.data(), last.size() + text.size()};
        return;
      }
    }
    if (is_container(top().kind) && trim(text).empty()) return;
    children.push_back({.kind = Kind::kCharacters, .text = text});
  }

  Element page_;
  std::vector<Element*> open_ = {&page_};  ///< Only the last one gains children, so none of them moves.
  std::string_view quoted_;                ///< The name of the last opening tag that was taken for text.
  bool has_locations_ = false;
};

}  // namespace

Element read_tree(std::string_view answer) { return TreeBuilder().read(answer); }

}  // namespace foveal::idefics3::doctags
