#pragma once

#include <functional>
#include <map>
#include <optional>

#include "text/schema/compile.h"
#include "text/schema/conjunction.h"
#include "text/schema/outline.h"

namespace foveal::schema {

/// Turns one document's schemas into rules. compiler.cpp has branches and scalars, beside arrays.cpp and objects.cpp.
class Compiler {
 public:
  Compiler(const Json& root, Grammar& grammar);

  RuleId value(const std::vector<Clause>& schemas) { return value(joined(schemas)); }
  RuleId fields(const FieldForm& form);

 private:
  /// The patterns that a string must match if it is written without quotes. Empty for a value in JSON.
  using Bare = std::optional<std::vector<std::string>>;
  using KnownRules = std::map<std::vector<const Json*>, RuleId>;

  /// The items of a list with `uniqueItems` get rules of their own, in which equal values are written alike.
  struct SetItems {
    [[noreturn]] void refuse_as_holding(std::string_view what) const;

    Clause keyword;
    KnownRules rules;
    std::map<std::string, std::size_t> field_ranks;
  };

  struct NamedFields {
    std::vector<std::string> names;
    std::map<std::string, bool> is_required;
    std::vector<std::map<std::string, Clause>> properties;  ///< Of each of the schemas.
    std::optional<RuleId> allowed_names;                    ///< What `propertyNames` takes, as JSON.
  };

  /// The keys that match the same `patternProperties`.
  struct KeyClass {
    std::vector<std::string> patterns;
    std::vector<Clause> value_schemas;
    bool is_matched = false;  ///< By a pattern of the schema that is being read.
  };

  Conjunction joined(const std::vector<Clause>& schemas) const;
  /// A schema that the document does not have.
  Clause made_up(const Json& schema, const std::string& where);
  void spend_on(const Conjunction& all);
  RuleId value(Conjunction all);
  std::vector<RuleId> branch_rules(const Conjunction& all, const Branching& branching,
                                   const std::function<RuleId(Conjunction)>& rule_of);
  std::vector<RuleId> ways_of(Conjunction all);
  RuleId any_branch(Conjunction all, const std::function<std::vector<RuleId>(const Conjunction&)>& ways_for);
  RuleId bare_value(const std::vector<Clause>& schemas, const Bare& bare);
  std::vector<RuleId> unbranched_ways(const Conjunction& all, const Bare& bare);

  std::optional<std::string> only_spelling(const Json& item, const Bare& bare);
  RuleId constant(const Json& item, const Bare& bare);
  std::vector<RuleId> listed_values(const Conjunction& all, const Bare& bare);
  bool obeys(const Clause& item, const Conjunction& all);
  RuleId number(const Conjunction& all);
  RuleId string(const Conjunction& all, const Bare& bare = {});
  RuleId enclosed(const char* opening, RuleId inside, bool may_be_empty, const char* closing);
  RuleId verbatim(const std::vector<std::string>& patterns);
  bool matches(const std::vector<std::string>& patterns, std::string_view text);

  RuleId array(const Conjunction& all);
  RuleId set(const Conjunction& all, const Clause& keyword, int least, int most);

  NamedFields named_fields(const Conjunction& all);
  std::vector<Clause> schemas_of_field(const Conjunction& all, const NamedFields& named, const std::string& key);
  RuleId object(const Conjunction& all);
  std::string mismatch_of(const std::string& pattern, const Clause& schema);
  std::vector<KeyClass> split(const std::vector<KeyClass>& classes, const std::string& pattern, const Clause& schema);
  std::vector<KeyClass> key_classes(const Conjunction& all);
  std::vector<Clause> schemas_of_keys(const Conjunction& all, const std::vector<std::string>& patterns);
  RuleId dictionary(const Conjunction& all);
  RuleId fields(const Conjunction& all, const FieldForm& form);

  const Json& root_;
  Grammar& g_;
  Outliner outliner_;
  RuleId space_;
  RuleId comma_;
  RuleId colon_;
  KnownRules rules_;
  std::map<std::vector<std::string>, RuleId> checks_;
  std::map<std::string, Json> made_up_;
  std::optional<SetItems> set_;  ///< While the items of a set are compiled.
  int depth_ = 0;
};

}  // namespace foveal::schema
