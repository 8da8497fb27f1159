#include "text/schema/one_of.h"

#include <algorithm>

#include "base/error.h"

namespace foveal::schema {
namespace {

class BranchSeparator {
 public:
  explicit BranchSeparator(Grammar& grammar) : grammar_(grammar) {}

  /// Narrows `own` until none of its values fits `other`, and writes in `extra` how. False if that cannot be done.
  bool separate(Outline& own, const Outline& other, Json& extra) {
    if (are_disjoint(own, other)) return true;
    if (share_more_than_objects(own, other)) return false;
    const auto require_field = [&](bool must_be_tag) {
      for (const auto& [name, field] : own.fields) {
        const Outline& rival = other.field(name);
        const bool is_tag = field.types == 0 && !rival.values.empty();
        if (field.allows_nothing() || (must_be_tag && !is_tag) || !are_disjoint(field, rival)) continue;
        require(own, name, extra);
        return true;
      }
      return false;
    };
    grammar_.spend(std::ssize(own.fields));
    return require_field(true) || leave_out_field(own, other, extra) || require_field(false);
  }

  static void require(Outline& own, const std::string& name, Json& extra) {
    if (own.required.insert(name).second) extra["required"].push_back(name);
  }

 private:
  /// A field that `own` does not name is tried first, because it would not have been written anyway.
  static bool leave_out_field(Outline& own, const Outline& other, Json& extra) {
    for (const bool is_named : {false, true}) {
      for (const std::string& name : other.required) {
        if (own.required.contains(name) || own.fields.contains(name) != is_named) continue;
        own.fields[name] = {.types = 0};
        extra["properties"][name] = false;
        return true;
      }
    }
    return false;
  }

  bool share_more_than_objects(const Outline& a, const Outline& b) {
    const auto has_value_in = [&](const Outline& listed, const Outline& other) {
      return std::ranges::any_of(listed.values, [&](const Json& value) {
        grammar_.spend(1);
        return other.allows(value);
      });
    };
    return (a.types & b.types & ~Outline::kObject) != 0 || has_value_in(a, b) || (a.types != 0 && has_value_in(b, a));
  }

  bool are_disjoint(const Outline& a, const Outline& b) {
    grammar_.spend(1);
    if (share_more_than_objects(a, b)) return false;
    if ((a.types & b.types & Outline::kObject) == 0) return true;
    const auto tells_apart = [&](const std::string& name) { return are_disjoint(a.field(name), b.field(name)); };
    if (tag_ && (a.required.contains(*tag_) || b.required.contains(*tag_)) && tells_apart(std::string(*tag_)))
      return true;
    for (const Outline* side : {&a, &b}) {
      const auto name = std::ranges::find_if(side->required, tells_apart);
      if (name == side->required.end()) continue;
      tag_ = *name;
      return true;
    }
    return false;
  }

  Grammar& grammar_;
  std::optional<std::string> tag_;  ///< What told the last two objects apart is likely to do so for the next.
};

}  // namespace

std::vector<Json> tell_apart(const Branching& one_of, const Conjunction& all, Outliner& outliner, Grammar& grammar) {
  Outline shared;
  for (const Clause& schema : all.schemas()) shared.narrow(outliner.own(*schema.value));
  std::vector<Outline> outlines;
  for (const Clause& branch : one_of.branches.items()) {
    const Outline& own = outliner.whole(*branch.value);
    grammar.spend(10 * (shared.size() + own.size()));
    outlines.emplace_back(shared).narrow(own);
  }
  BranchSeparator separator(grammar);
  std::vector<Json> extras(outlines.size());
  for (std::size_t i = 0; i < outlines.size(); ++i) {
    Outline own = outlines[i];
    // Pydantic needs the tag even where it has a default.
    if (one_of.tag && own.fields.contains(*one_of.tag)) BranchSeparator::require(own, *one_of.tag, extras[i]);
    for (std::size_t j = 0; j < outlines.size(); ++j) {
      if (i == j || separator.separate(own, outlines[j], extras[i])) continue;
      one_of.branches.refuse_as(fmt::format(
          "cannot be enforced, as no type, constant or required field tells branch {} from branch {}; use anyOf", i,
          j));
    }
  }
  return extras;
}

}  // namespace foveal::schema
