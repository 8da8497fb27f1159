#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace foveal::schema {

/// A schema, or a keyword's value, with the JSON pointer that errors name it by.
struct Clause {
  std::optional<Clause> find(std::string_view key) const;
  /// Refuses a value that is no list, or for `members` no object.
  std::vector<Clause> items() const;
  std::vector<std::pair<std::string, Clause>> members() const;
  const std::string& text() const;
  int count() const;

  [[noreturn]] void refuse_as(std::string_view why) const;

  const Json* value;
  std::string where;
};

/// An `anyOf` or a `oneOf`.
struct Branching {
  Clause branches;
  bool is_exclusive = false;
  std::optional<std::string> tag;  ///< The field that a `discriminator` names.
};

/// The schemas that all hold for one value: its own, and those that `$ref`, `allOf` and chosen branches bring.
class Conjunction {
 public:
  explicit Conjunction(const Json& root) : root_(&root) {}

  /// Refuses the keywords that cannot be enforced.
  void add(const Clause& schema);

  /// What each of the schemas says under this keyword.
  std::vector<Clause> all(std::string_view keyword) const;
  bool has(std::string_view keyword) const { return !all(keyword).empty(); }
  int lower_bound(std::string_view keyword) const;
  int upper_bound(std::string_view keyword) const;
  bool allows_type(std::string_view type) const;

  /// Whether one of them is the schema `false`, or means that.
  bool is_false() const;
  /// Takes out an `anyOf` or `oneOf`, of whose branches one is still to be chosen.
  std::optional<Branching> take_branching();

  const std::vector<Clause>& schemas() const { return schemas_; }
  /// Equal for conjunctions that mean the same.
  std::vector<const Json*> identity() const;

 private:
  Clause resolve(const Clause& reference) const;

  const Json* root_;
  std::vector<Clause> schemas_;
  std::vector<Branching> branchings_;
};

}  // namespace foveal::schema
