#pragma once

#include <compare>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "text/schema/matcher.h"

namespace foveal::schema {

/// The start of a JSON value, spelt in one way whatever its white space, its escapes and the zeros that end its
/// fractions. Its numbers must have no exponent.
struct CanonicalText {
  void append(char byte);
  auto operator<=>(const CanonicalText&) const = default;

  std::string settled;
  std::string pending;  ///< Part of an escape, or a point and zeros that may turn out to end a number.
  bool is_in_string = false;
  bool is_in_fraction = false;
};

/// Reads the rules of kind `kSet` for a matcher. No grammar can say that items differ, so this remembers them.
class SetReader {
 public:
  /// How far a set has been read. From each place, some text finishes the set.
  using Place = int;
  static constexpr Place kStart = 0;
  static constexpr Place kNowhere = -1;
  /// A preview has come to depend on text that it did not keep.
  static constexpr Place kUnsure = -2;

  explicit SetReader(const Grammar& grammar);

  /// Whether `item` has as many different values. The grammar is charged for the search.
  static bool has_values(Grammar& grammar, RuleId item, int count);

  Place next(const Rule& set, Place place, unsigned char byte);
  bool may_end(const Rule& set, Place place) const;

  /// The same place, from which an item's text is dropped as soon as it differs from all the earlier ones.
  Place preview(const Rule& set, Place place);
  /// This reader's number for a place of another.
  Place adopt(const SetReader& other, Place place);
  void renew_work();

 private:
  /// Sorted canonical texts.
  using Items = std::vector<std::shared_ptr<const std::string>>;

  struct Progress {
    auto operator<=>(const Progress&) const = default;

    std::shared_ptr<const Items> earlier;
    Matcher::State state = Matcher::kStuck;  ///< Within the item.
    bool is_preview = false;
    bool is_dropped = false;
    CanonicalText text;
  };

  Progress progress_at(const Rule& set, Place place);
  Place number(Progress progress);
  Place after_comma(const Rule& set, const Progress& progress);
  /// The steps that one byte more can take, without white space, which no value needs.
  std::vector<Progress> successors(const Progress& progress);
  /// The first earlier item that starts with the text so far, if there is one.
  static const std::string* rival_of(const Progress& progress);
  bool ends_new_item(const Progress& progress) const;
  bool leads_to_new_item(const Progress& progress);
  void spend(std::size_t steps);

  Matcher items_;
  std::map<Progress, Place> numbers_;
  std::vector<const Progress*> places_ = {nullptr};
  std::int64_t work_ = 0;
};

}  // namespace foveal::schema
