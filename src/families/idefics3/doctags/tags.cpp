#include "families/idefics3/doctags/tags.h"

#include <algorithm>

#include "text/markdown/scan.h"

namespace foveal::idefics3::doctags {
namespace {

struct TagName {
  std::string_view name;  ///< A number follows one that ends with an underscore.
  Kind kind;
};

constexpr TagName kTagNames[] = {
    {"loc_", Kind::kLocation},
    {"link_", Kind::kLink},
    {"doctag", Kind::kIgnored},
    {"page_break", Kind::kIgnored},
    {"|end_of_text|", Kind::kIgnored},
    {"end_of_utterance", Kind::kIgnored},
    {"group", Kind::kGroup},
    {"form", Kind::kGroup},
    {"key_value_region", Kind::kGroup},
    {"text", Kind::kText},
    {"paragraph", Kind::kText},
    {"reference", Kind::kText},
    {"references", Kind::kText},
    {"handwritten_text", Kind::kText},
    {"title", Kind::kHeading},
    {"section_header_level_", Kind::kHeading},
    {"page_header", Kind::kFurniture},
    {"page_footer", Kind::kFurniture},
    {"caption", Kind::kCaption},
    {"footnote", Kind::kFootnote},
    {"checkbox_selected", Kind::kChecked},
    {"checkbox_unselected", Kind::kUnchecked},
    {"key_", Kind::kKey},
    {"value_", Kind::kValue},
    {"formula", Kind::kFormula},
    {"code", Kind::kCode},
    {"smiles", Kind::kSmiles},
    {"inline", Kind::kInline},
    {"ordered_list", Kind::kOrderedList},
    {"unordered_list", Kind::kUnorderedList},
    {"list_item", Kind::kListItem},
    {"picture", Kind::kPicture},
    {"chart", Kind::kPicture},
    {"otsl", Kind::kTable},
    {"document_index", Kind::kTable},
    {"fcel", Kind::kCell},
    {"ecel", Kind::kCell},
    {"ched", Kind::kCell},
    {"rhed", Kind::kCell},
    {"srow", Kind::kCell},
    {"lcel", Kind::kLeftCell},
    {"xcel", Kind::kLeftCell},
    {"ucel", Kind::kUpCell},
    {"nl", Kind::kRowEnd},
};

constexpr int kLargestTagNumber = 1'000'000;
constexpr std::string_view kTagLetters = "abcdefghijklmnopqrstuvwxyz_|";

}  // namespace

std::optional<Tag> tag_at(std::string_view text) {
  std::string_view rest = text;
  if (!markdown::take(rest, "<")) return {};
  Tag tag;
  tag.closes = markdown::take(rest, "/");
  tag.name = markdown::take_while(rest, kTagLetters);
  const std::optional<int> number = markdown::take_number(rest, kLargestTagNumber);
  if (tag.name.empty() || !markdown::take(rest, ">")) return {};
  tag.spelling = text.substr(0, text.size() - rest.size());
  tag.number = number.value_or(0);
  const auto* known = std::ranges::find(kTagNames, tag.name, &TagName::name);
  if (known != std::end(kTagNames) && number.has_value() == tag.name.ends_with('_')) tag.kind = known->kind;
  return tag;
}

bool is_cut_off_tag(std::string_view text) {
  if (!markdown::take(text, "<")) return false;
  markdown::take(text, "/");
  const std::string_view name = markdown::take_while(text, kTagLetters);
  if (name.ends_with('_')) markdown::take_while(text, markdown::kDigits);
  return text.empty() && std::ranges::any_of(kTagNames, [&](const TagName& tag) { return tag.name.starts_with(name); });
}

}  // namespace foveal::idefics3::doctags
