#include "text/schema/compiler.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "text/schema/matcher.h"
#include "text/schema/one_of.h"
#include "text/schema/scalars.h"
#include "text/schema/text_pattern.h"

namespace foveal::schema {
namespace {

constexpr int kMostSchemaDepth = 200;
constexpr int kMostIndent = 40;
constexpr std::size_t kMostListedValues = 250'000;

/// As JSON Schema calls it.
std::string_view type_of(const Json& value) { return value.is_number_integer() ? "integer" : value.type_name(); }

/// Pydantic writes a `Decimal` as a number or any string, yet takes only a string that holds a number.
std::vector<Clause> without_decimal_string(std::vector<Clause> branches) {
  const auto is_only = [&](std::size_t index, const char* type) {
    return *branches[index].value == Json{{"type", type}};
  };
  const bool has_that_size = branches.size() == 2 || (branches.size() == 3 && is_only(2, "null"));
  const std::optional<Clause> first_type = has_that_size ? branches[0].find("type") : std::nullopt;
  if (first_type && *first_type->value == "number" && is_only(1, "string")) branches.erase(branches.begin() + 1);
  return branches;
}

/// A refusal while the rule is built names the keyword.
RuleId enforce(const Clause& keyword, const std::function<RuleId()>& build) {
  try {
    return build();
  } catch (const InputError& error) {
    keyword.refuse_as(fmt::format("cannot be enforced: {}", error.what()));
  }
}

/// Draft-04 and OpenAPI 3.0 make a bound exclusive with a flag beside it.
std::vector<std::string> bound_patterns(const Clause& schema, bool is_lower) {
  std::optional<Clause> exclusive = schema.find(is_lower ? "exclusiveMinimum" : "exclusiveMaximum");
  const bool is_flagged = exclusive && *exclusive->value == true;
  if (exclusive && exclusive->value->is_boolean()) exclusive.reset();
  std::vector<std::string> patterns;
  const auto add = [&](const std::optional<Clause>& bound, bool is_exclusive) {
    if (!bound) return;
    if (!bound->value->is_number()) bound->refuse_as("must be a number");
    patterns.push_back(bound_pattern(*bound->value, is_lower, is_exclusive));
  };
  add(schema.find(is_lower ? "minimum" : "maximum"), is_flagged);
  add(exclusive, true);
  return patterns;
}

}  // namespace

Compiler::Compiler(const Json& root, Grammar& grammar) : root_(root), g_(grammar), outliner_(root, grammar) {
  // White space is bounded, so that a model cannot be lost in it.
  const RuleId indent = g_.repeat(g_.choice({g_.literal(" "), g_.literal("\t")}), g_.sequence({}), 0, kMostIndent);
  space_ = g_.optional(g_.choice({g_.literal(" "), g_.sequence({g_.literal("\n"), indent})}));
  comma_ = g_.sequence({g_.literal(","), space_});
  colon_ = g_.sequence({g_.literal(":"), g_.optional(g_.literal(" "))});
}

RuleId Compiler::fields(const FieldForm& form) {
  return any_branch(joined({{&root_, "#"}}), [&](const Conjunction& all) {
    return all.allows_type("object") ? std::vector{fields(all, form)} : std::vector<RuleId>();
  });
}

Conjunction Compiler::joined(const std::vector<Clause>& schemas) const {
  Conjunction all(root_);
  for (const Clause& schema : schemas) all.add(schema);
  return all;
}

Clause Compiler::made_up(const Json& schema, const std::string& where) {
  return {&made_up_.try_emplace(schema.dump(), schema).first->second, where};
}

void Compiler::spend_on(const Conjunction& all) {
  for (const Clause& schema : all.schemas()) g_.spend(20 + static_cast<std::int64_t>(schema.value->size()));
}

RuleId Compiler::value(Conjunction all) {
  spend_on(all);
  const auto [found, is_new] = (set_ ? set_->rules : rules_).try_emplace(all.identity());
  if (!is_new) return found->second;
  const RuleId rule = found->second = g_.choice({});
  if (++depth_ > kMostSchemaDepth) refuse("the schema nests deeper than the limit of {} levels", kMostSchemaDepth);
  for (const RuleId way : ways_of(std::move(all))) g_.add_way(rule, way);
  --depth_;
  return rule;
}

std::vector<RuleId> Compiler::branch_rules(const Conjunction& all, const Branching& branching,
                                           const std::function<RuleId(Conjunction)>& rule_of) {
  std::vector<Clause> branches = branching.branches.items();
  if (!branching.is_exclusive && all.allows_type("number")) branches = without_decimal_string(std::move(branches));
  const std::vector<Json> extras =
      branching.is_exclusive ? tell_apart(branching, all, outliner_, g_) : std::vector<Json>(branches.size());
  std::vector<RuleId> ways;
  for (std::size_t i = 0; i < branches.size(); ++i) {
    Conjunction chosen = all;
    chosen.add(branches[i]);
    if (!extras[i].is_null()) chosen.add(made_up(extras[i], branches[i].where));
    ways.push_back(rule_of(std::move(chosen)));
  }
  return ways;
}

std::vector<RuleId> Compiler::ways_of(Conjunction all) {
  if (all.is_false()) return {};
  const std::optional<Branching> branches = all.take_branching();
  if (!branches) return unbranched_ways(all, {});
  return branch_rules(all, *branches, [&](Conjunction chosen) { return value(std::move(chosen)); });
}

/// Joins what `ways_for` gives once every branch is chosen. Only the outermost levels are written outside JSON, so
/// these rules never refer to themselves.
RuleId Compiler::any_branch(Conjunction all, const std::function<std::vector<RuleId>(const Conjunction&)>& ways_for) {
  spend_on(all);
  if (all.is_false()) return g_.choice({});
  const std::optional<Branching> branches = all.take_branching();
  if (!branches) return g_.choice(ways_for(all));
  return g_.choice(
      branch_rules(all, *branches, [&](Conjunction chosen) { return any_branch(std::move(chosen), ways_for); }));
}

RuleId Compiler::bare_value(const std::vector<Clause>& schemas, const Bare& bare) {
  return any_branch(joined(schemas), [&](const Conjunction& all) { return unbranched_ways(all, bare); });
}

std::vector<RuleId> Compiler::unbranched_ways(const Conjunction& all, const Bare& bare) {
  if (all.has("const") || all.has("enum")) return listed_values(all, bare);
  std::vector<RuleId> ways;
  if (all.allows_type("null")) ways.push_back(constant(nullptr, bare));
  if (all.allows_type("boolean")) ways.insert(ways.end(), {constant(true, bare), constant(false, bare)});
  if (all.allows_type("integer")) ways.push_back(number(all));
  if (all.allows_type("string")) ways.push_back(string(all, bare));
  if (all.allows_type("array")) ways.push_back(array(all));
  if (all.allows_type("object")) ways.push_back(object(all));
  return ways;
}

/// Nothing if it has several, none, or an empty one.
std::optional<std::string> Compiler::only_spelling(const Json& item, const Bare& bare) {
  if (!bare || item.is_number() || item.is_structured()) return item.dump();
  const auto* text = item.get_ptr<const std::string*>();
  if (text && !text->empty() && matches(*bare, *text)) return *text;
  return {};
}

RuleId Compiler::constant(const Json& item, const Bare& bare) {
  if (const std::optional<std::string> spelling = only_spelling(item, bare)) return g_.literal(*spelling);
  if (item.is_null()) return g_.choice({g_.literal("null"), g_.literal("None")});
  if (item.is_boolean()) return g_.choice({g_.literal(item.dump()), g_.literal(item == true ? "True" : "False")});
  const auto* text = item.get_ptr<const std::string*>();
  return text && text->empty() && bare && matches(*bare, "") ? g_.sequence({}) : g_.choice({});
}

std::vector<RuleId> Compiler::listed_values(const Conjunction& all, const Bare& bare) {
  std::vector<std::vector<Clause>> lists;
  for (const Clause& only : all.all("const")) lists.push_back({only});
  for (const Clause& list : all.all("enum")) {
    if (list.value->size() > kMostListedValues) {
      list.refuse_as(fmt::format("has more values than the limit of {}; use a pattern instead", kMostListedValues));
    }
    lists.push_back(list.items());
  }
  std::map<std::string, std::set<std::size_t>> lists_with;
  for (std::size_t i = 0; i < lists.size(); ++i) {
    g_.spend(10 * std::ssize(lists[i]));
    if (i == 0) continue;
    for (const Clause& item : lists[i]) lists_with[item.value->dump()].insert(i);
  }
  std::vector<RuleId> ways;
  const auto words = std::make_shared<std::vector<Word>>();
  const RuleId nothing = g_.sequence({});
  for (const Clause& item : lists.front()) {
    const Json& value = *item.value;
    const bool is_in_all = lists.size() == 1 || lists_with[value.dump()].size() == lists.size() - 1;
    if (!is_in_all || !obeys(item, all)) continue;
    if (set_ &&
        (value.is_structured() || (value.is_number_float() && !matches({number_pattern(false, true)}, value.dump())))) {
      set_->refuse_as_holding(fmt::format("the value at {}", item.where));
    }
    if (std::optional<std::string> text = only_spelling(value, bare)) {
      words->push_back({*std::move(text), nothing});
    } else {
      ways.push_back(constant(value, bare));
    }
  }
  sort_words(*words);
  if (!words->empty()) ways.push_back(g_.words(words, 0, {nothing}));
  return ways;
}

/// Whether a listed value also meets the keywords beside its list.
bool Compiler::obeys(const Clause& item, const Conjunction& all) {
  const auto has_any = [&](std::initializer_list<const char*> keywords) {
    return std::ranges::any_of(keywords, [&](const char* keyword) { return all.has(keyword); });
  };
  if (!all.allows_type(type_of(*item.value))) return false;
  const bool is_set =
      std::ranges::any_of(all.all("uniqueItems"), [](const Clause& flag) { return *flag.value != false; });
  if (item.value->is_structured() && (is_set || has_any({"items", "prefixItems", "minItems", "maxItems", "properties",
                                                         "required", "additionalProperties", "patternProperties",
                                                         "propertyNames", "minProperties", "maxProperties"}))) {
    item.refuse_as("cannot be enforced beside the keywords for lists and objects; remove those");
  }
  const bool is_bounded =
      item.value->is_number() && has_any({"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"});
  if (!is_bounded && !item.value->is_string()) return true;
  if (!is_bounded && !has_any({"pattern", "format", "minLength", "maxLength"})) return true;
  Matcher matcher(g_);
  return matcher.may_end(matcher.next(matcher.start(is_bounded ? number(all) : string(all)), item.value->dump()));
}

RuleId Compiler::number(const Conjunction& all) {
  std::vector<std::string> patterns;
  for (const Clause& schema : all.schemas()) {
    for (const bool is_lower : {true, false})
      std::ranges::move(bound_patterns(schema, is_lower), std::back_inserter(patterns));
  }
  const std::vector<Clause> steps = all.all("multipleOf");
  // A multiple must stay one when it is read as a double.
  if (!steps.empty()) patterns.emplace_back(R"(^(?!-?\d{16}))");
  patterns.push_back(number_pattern(!all.allows_type("number"), !patterns.empty() || set_));
  RuleId rule = g_.text(Rule::kBare, patterns, 0, kUnbounded);
  for (const Clause& step : steps) {
    if (!step.value->is_number() || step.value->get<double>() <= 0) step.refuse_as("must be a number above 0");
    rule = enforce(step, [&] { return g_.multiples(rule, magnitude_of(*step.value)); });
  }
  return rule;
}

RuleId Compiler::string(const Conjunction& all, const Bare& bare) {
  const Rule::Kind kind = bare ? Rule::kVerbatim : Rule::kQuoted;
  std::vector<std::string> patterns = bare.value_or(std::vector<std::string>());
  std::optional<RuleId> inside;
  const int least = all.lower_bound("minLength");
  const int most = all.upper_bound("maxLength");
  const auto with = [&](const Clause& clause, auto pattern_of) {
    const std::string& text = clause.text();
    inside = enforce(clause, [&] {
      if (const std::optional<std::string> pattern = pattern_of(text)) patterns.push_back(*pattern);
      return g_.text(kind, patterns, least, most);
    });
  };
  for (const Clause& format : all.all("format")) with(format, format_pattern);
  for (const Clause& pattern : all.all("pattern")) with(pattern, [](const std::string& text) { return text; });
  for (const Clause& length : inside ? std::vector<Clause>() : all.all("minLength")) {
    inside = enforce(length, [&] { return g_.text(kind, patterns, least, most); });
  }
  const RuleId text = inside ? *inside : g_.text(kind, patterns, least, most);
  return bare ? text : g_.sequence({g_.literal("\""), text, g_.literal("\"")});
}

RuleId Compiler::enclosed(const char* opening, RuleId inside, bool may_be_empty, const char* closing) {
  const RuleId filled = g_.sequence({space_, inside, space_});
  return g_.sequence({g_.literal(opening), may_be_empty ? g_.optional(filled) : filled, g_.literal(closing)});
}

RuleId Compiler::verbatim(const std::vector<std::string>& patterns) {
  const auto [known, is_new] = checks_.try_emplace(patterns);
  if (is_new) known->second = g_.text(Rule::kVerbatim, patterns, 0, kUnbounded);
  return known->second;
}

bool Compiler::matches(const std::vector<std::string>& patterns, std::string_view text) {
  g_.spend(1 + std::ssize(text));
  return takes_text(g_[verbatim(patterns)], text);
}

}  // namespace foveal::schema
