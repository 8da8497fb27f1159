#include "text/schema/compile.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/error.h"
#include "text/schema/conjunction.h"
#include "text/schema/matcher.h"
#include "text/schema/scalars.h"

namespace foveal::schema {
namespace {

constexpr int kMostSchemaDepth = 200;
constexpr int kMostIndent = 40;
constexpr std::size_t kMostListedValues = 250'000;
constexpr std::size_t kMostFields = 20'000;
/// Each is a way of its own where fields are written without JSON.
constexpr int kMostOptionalBareFields = 1000;

void sort_words(std::vector<Word>& words) {
  std::ranges::sort(words, {}, &Word::bytes);
  words.erase(std::ranges::unique(words, {}, &Word::bytes).begin(), words.end());
}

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

/// The patterns that a string must match if it is written without quotes. Empty for a value in JSON.
using Bare = std::optional<std::vector<std::string>>;

struct NamedFields {
  std::vector<std::string> names;
  std::map<std::string, bool> is_required;
  std::vector<std::map<std::string, Clause>> properties;  ///< Of each of the schemas.
};

class Compiler {
 public:
  Compiler(const Json& root, Grammar& grammar) : root_(root), g_(grammar) {
    // White space is bounded, so that a model cannot be lost in it.
    const RuleId indent = g_.repeat(g_.choice({g_.literal(" "), g_.literal("\t")}), g_.sequence({}), 0, kMostIndent);
    space_ = g_.optional(g_.choice({g_.literal(" "), g_.sequence({g_.literal("\n"), indent})}));
    comma_ = g_.sequence({g_.literal(","), space_});
    colon_ = g_.sequence({g_.literal(":"), g_.optional(g_.literal(" "))});
  }

  RuleId value(const std::vector<Clause>& schemas) { return value(joined(schemas)); }

  RuleId fields(const FieldForm& form) {
    return any_branch(joined({{&root_, "#"}}), [&](const Conjunction& all) {
      return all.allows_type("object") ? std::vector{fields(all, form)} : std::vector<RuleId>();
    });
  }

 private:
  Conjunction joined(const std::vector<Clause>& schemas) const {
    Conjunction all(root_);
    for (const Clause& schema : schemas) all.add(schema);
    return all;
  }

  void spend_on(const Conjunction& all) {
    for (const Clause& schema : all.schemas()) g_.spend(20 + static_cast<std::int64_t>(schema.value->size()));
  }

  RuleId value(Conjunction all) {
    spend_on(all);
    const auto [found, is_new] = rules_.try_emplace(all.identity());
    if (!is_new) return found->second;
    const RuleId rule = found->second = g_.choice({});
    if (++depth_ > kMostSchemaDepth) refuse("the schema nests deeper than the limit of {} levels", kMostSchemaDepth);
    for (const RuleId way : ways_of(std::move(all))) g_.add_way(rule, way);
    --depth_;
    return rule;
  }

  template <class RuleOf>
  static std::vector<RuleId> branch_rules(const Conjunction& all, const Clause& branches, const RuleOf& rule_of) {
    std::vector<RuleId> ways;
    for (const Clause& branch :
         all.allows_type("number") ? without_decimal_string(branches.items()) : branches.items()) {
      Conjunction chosen = all;
      chosen.add(branch);
      ways.push_back(rule_of(std::move(chosen)));
    }
    return ways;
  }

  std::vector<RuleId> ways_of(Conjunction all) {
    if (all.is_false()) return {};
    const std::optional<Clause> branches = all.take_branching();
    if (!branches) return unbranched_ways(all, {});
    return branch_rules(all, *branches, [&](Conjunction chosen) { return value(std::move(chosen)); });
  }

  /// Joins what `ways_for` gives once every branch is chosen. Only the outermost levels are written outside JSON, so
  /// these rules never refer to themselves.
  RuleId any_branch(Conjunction all, const std::function<std::vector<RuleId>(const Conjunction&)>& ways_for) {
    spend_on(all);
    if (all.is_false()) return g_.choice({});
    const std::optional<Clause> branches = all.take_branching();
    if (!branches) return g_.choice(ways_for(all));
    return g_.choice(
        branch_rules(all, *branches, [&](Conjunction chosen) { return any_branch(std::move(chosen), ways_for); }));
  }

  RuleId bare_value(const std::vector<Clause>& schemas, const Bare& bare) {
    return any_branch(joined(schemas), [&](const Conjunction& all) { return unbranched_ways(all, bare); });
  }

  std::vector<RuleId> unbranched_ways(const Conjunction& all, const Bare& bare) {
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
  std::optional<std::string> only_spelling(const Json& item, const Bare& bare) {
    if (!bare || item.is_number() || item.is_structured()) return item.dump();
    const auto* text = item.get_ptr<const std::string*>();
    if (text && !text->empty() && matches(*bare, *text)) return *text;
    return {};
  }

  RuleId constant(const Json& item, const Bare& bare) {
    if (const std::optional<std::string> spelling = only_spelling(item, bare)) return g_.literal(*spelling);
    if (item.is_null()) return g_.choice({g_.literal("null"), g_.literal("None")});
    if (item.is_boolean()) return g_.choice({g_.literal(item.dump()), g_.literal(item == true ? "True" : "False")});
    const auto* text = item.get_ptr<const std::string*>();
    return text && text->empty() && bare && matches(*bare, "") ? g_.sequence({}) : g_.choice({});
  }

  std::vector<RuleId> listed_values(const Conjunction& all, const Bare& bare) {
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
  bool obeys(const Clause& item, const Conjunction& all) {
    const auto has_any = [&](std::initializer_list<const char*> keywords) {
      return std::ranges::any_of(keywords, [&](const char* keyword) { return all.has(keyword); });
    };
    if (!all.allows_type(type_of(*item.value))) return false;
    if (item.value->is_structured() &&
        has_any({"items", "prefixItems", "minItems", "maxItems", "properties", "required", "additionalProperties",
                 "propertyNames", "minProperties", "maxProperties"})) {
      item.refuse_as("cannot be enforced beside the keywords for lists and objects; remove those");
    }
    const bool is_bounded =
        item.value->is_number() && has_any({"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"});
    if (!is_bounded && !item.value->is_string()) return true;
    if (!is_bounded && !has_any({"pattern", "format", "minLength", "maxLength"})) return true;
    Matcher matcher(g_);
    return matcher.may_end(matcher.next(matcher.start(is_bounded ? number(all) : string(all)), item.value->dump()));
  }

  RuleId number(const Conjunction& all) {
    std::vector<std::string> patterns;
    for (const std::string_view keyword : {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}) {
      for (const Clause& bound : all.all(keyword)) {
        if (!bound.value->is_number()) bound.refuse_as("must be a number");
        patterns.push_back(bound_pattern(*bound.value, keyword.ends_with("inimum"), keyword.starts_with("exclusive")));
      }
    }
    patterns.push_back(number_pattern(!all.allows_type("number"), !patterns.empty()));
    return g_.text(Rule::kBare, patterns, 0, kUnbounded);
  }

  RuleId string(const Conjunction& all, const Bare& bare = {}) {
    const Rule::Kind kind = bare ? Rule::kVerbatim : Rule::kQuoted;
    std::vector<std::string> patterns = bare.value_or(std::vector<std::string>());
    std::optional<RuleId> inside;
    const int least = all.lower_bound("minLength");
    const int most = all.upper_bound("maxLength");
    const auto with = [&](const Clause& clause, auto pattern_of) {
      const std::string& text = clause.text();
      try {
        if (const std::optional<std::string> pattern = pattern_of(text)) patterns.push_back(*pattern);
        inside = g_.text(kind, patterns, least, most);
      } catch (const InputError& error) {
        clause.refuse_as(fmt::format("cannot be enforced: {}", error.what()));
      }
    };
    for (const Clause& format : all.all("format")) with(format, format_pattern);
    for (const Clause& pattern : all.all("pattern")) with(pattern, [](const std::string& text) { return text; });
    const RuleId text = inside ? *inside : g_.text(kind, patterns, least, most);
    return bare ? text : g_.sequence({g_.literal("\""), text, g_.literal("\"")});
  }

  RuleId enclosed(const char* opening, RuleId inside, bool may_be_empty, const char* closing) {
    const RuleId filled = g_.sequence({space_, inside, space_});
    return g_.sequence({g_.literal(opening), may_be_empty ? g_.optional(filled) : filled, g_.literal(closing)});
  }

  RuleId array(const Conjunction& all) {
    const int least = all.lower_bound("minItems");
    const int most = all.upper_bound("maxItems");
    if (most == 0 && least == 0) return g_.literal("[]");
    int fixed = 0;
    for (const Clause& prefix : all.all("prefixItems")) fixed = std::max<int>(fixed, prefix.items().size());
    fixed = std::min(fixed, most);

    const int most_others = most == kUnbounded ? kUnbounded : most - fixed;
    RuleId rest = g_.repeat(value(all.all("items")), comma_, std::max(1, least - fixed), most_others);
    for (int index = fixed - 1; index >= 0; --index) {
      const RuleId more = g_.sequence({comma_, rest});
      rest = g_.sequence({value(schemas_of_item(all, index)), index + 1 >= least ? g_.optional(more) : more});
    }
    return enclosed("[", rest, least == 0, "]");
  }

  static std::vector<Clause> schemas_of_item(const Conjunction& all, std::size_t index) {
    std::vector<Clause> schemas;
    for (const Clause& schema : all.schemas()) {
      if (const auto prefix = schema.find("prefixItems"); prefix && index < prefix->value->size()) {
        schemas.push_back({&(*prefix->value)[index], fmt::format("{}/{}", prefix->where, index)});
      } else if (const auto others = schema.find("items")) {
        schemas.push_back(*others);
      }
    }
    return schemas;
  }

  /// An object that names fields gets no others.
  NamedFields named_fields(const Conjunction& all) {
    NamedFields named;
    const auto name = [&](const std::string& key, bool required) {
      g_.spend(20);
      if (!named.is_required.contains(key)) named.names.push_back(key);
      named.is_required[key] |= required;
    };
    for (const Clause& schema : all.schemas()) {
      auto& own = named.properties.emplace_back();
      const std::optional<Clause> fields = schema.find("properties");
      if (!fields) continue;
      if (fields->value->size() > kMostFields) {
        fields->refuse_as(fmt::format("has more fields than the limit of {}; split the schema", kMostFields));
      }
      for (auto& field : fields->members()) name(own.insert(std::move(field)).first->first, false);
    }
    for (const Clause& list : all.all("required")) {
      for (const Clause& key : list.items()) name(key.text(), true);
    }
    if (named.names.empty()) return named;
    for (const char* keyword : {"minProperties", "maxProperties", "propertyNames"}) {
      for (const Clause& clause : all.all(keyword))
        clause.refuse_as("cannot be enforced beside named fields; remove it");
    }
    return named;
  }

  RuleId object(const Conjunction& all) {
    auto [names, is_required, properties] = named_fields(all);
    if (names.empty()) return dictionary(all);

    // Built from the last field back: what may come if nothing has yet, and what may follow another field.
    RuleId as_first = g_.choice({});
    RuleId as_later = g_.sequence({});
    bool may_be_empty = true;
    // A run of fields ends with one that is required, since no later one can come before that.
    std::vector<std::shared_ptr<std::vector<Word>>> runs;
    for (int place = static_cast<int>(names.size()) - 1; place >= 0; --place) {
      const std::string& key = names[place];
      if (runs.empty() || is_required[key]) runs.push_back(std::make_shared<std::vector<Word>>());
      const RuleId rest = g_.sequence({colon_, value(schemas_of_field(all, properties, key)), as_later});
      runs.back()->push_back({Json(key).dump(), rest, place});
      as_first = g_.words(runs.back(), place, is_required[key] ? std::vector{rest} : std::vector{rest, as_first});
      may_be_empty &= !is_required[key];
      const RuleId more = g_.sequence({comma_, as_first});
      as_later = may_be_empty ? g_.optional(more) : more;
    }
    for (const auto& run : runs) sort_words(*run);
    return enclosed("{", as_first, may_be_empty, "}");
  }

  static std::vector<Clause> schemas_of_field(const Conjunction& all,
                                              const std::vector<std::map<std::string, Clause>>& properties,
                                              const std::string& key) {
    std::vector<Clause> schemas;
    for (std::size_t i = 0; i < properties.size(); ++i) {
      if (const auto own = properties[i].find(key); own != properties[i].end()) {
        schemas.push_back(own->second);
      } else if (const std::optional<Clause> others = all.schemas()[i].find("additionalProperties")) {
        schemas.push_back(*others);
      }
    }
    return schemas;
  }

  static int fewest_entries(const Conjunction& all) {
    const int least = all.lower_bound("minProperties");
    if (least > 1) all.all("minProperties")[0].refuse_as("cannot be enforced above 1, as a key may come twice");
    return least;
  }

  static std::vector<Clause> schemas_of_keys(const Conjunction& all) {
    static const Json string_schema = {{"type", "string"}};
    std::vector<Clause> schemas = all.all("propertyNames");
    schemas.push_back({&string_schema, "#"});
    return schemas;
  }

  RuleId dictionary(const Conjunction& all) {
    const int least = fewest_entries(all);
    const RuleId entry = g_.sequence({value(schemas_of_keys(all)), colon_, value(all.all("additionalProperties"))});
    return enclosed("{", g_.repeat(entry, comma_, 1, all.upper_bound("maxProperties")), least == 0, "}");
  }

  RuleId fields(const Conjunction& all, const FieldForm& form) {
    for (const char* keyword : {"const", "enum"}) {
      for (const Clause& clause : all.all(keyword)) clause.refuse_as("cannot be enforced on all the fields at once");
    }
    const std::vector<std::string> key_patterns = {form.key_pattern};
    auto [names, is_required, properties] = named_fields(all);
    if (std::ranges::count(std::views::values(is_required), false) > kMostOptionalBareFields) {
      all.all("properties")[0].refuse_as(
          fmt::format("has more optional fields than this model's limit of {}", kMostOptionalBareFields));
    }
    if (names.empty()) {
      const RuleId key = bare_value(schemas_of_keys(all), key_patterns);
      const RuleId entry = form.field(key, bare_value(all.all("additionalProperties"), form.string_patterns("")));
      return g_.repeat(entry, g_.sequence({}), fewest_entries(all), all.upper_bound("maxProperties"));
    }
    std::vector<RuleId> run;
    for (const std::string& key : names) {
      if (!matches(key_patterns, key)) refuse("the name '{:.100}' in the schema cannot be written; rename it", key);
      const RuleId field =
          form.field(g_.literal(key), bare_value(schemas_of_field(all, properties, key), form.string_patterns(key)));
      run.push_back(is_required[key] ? field : g_.optional(field));
    }
    return g_.sequence(std::move(run));
  }

  bool matches(const std::vector<std::string>& patterns, std::string_view text) {
    const auto [known, is_new] = checks_.try_emplace(patterns);
    if (is_new) known->second = g_.text(Rule::kVerbatim, patterns, 0, kUnbounded);
    const Rule& rule = g_[known->second];
    TextProgress progress;
    return std::ranges::all_of(text, [&](char byte) { return progress.read(rule, byte); }) && progress.may_end(rule);
  }

  const Json& root_;
  Grammar& g_;
  RuleId space_;
  RuleId comma_;
  RuleId colon_;
  std::map<std::vector<const Json*>, RuleId> rules_;
  std::map<std::vector<std::string>, RuleId> checks_;
  int depth_ = 0;
};

RuleId require_possible(RuleId rule, Grammar& grammar) {
  grammar.find_possible();
  if (!grammar.is_possible(rule)) refuse("no value fits the schema; check its bounds, and what it requires");
  return rule;
}

}  // namespace

RuleId compile(const Json& schema, Grammar& grammar) {
  return require_possible(Compiler(schema, grammar).value(std::vector<Clause>{{&schema, "#"}}), grammar);
}

RuleId compile_fields(const Json& schema, const FieldForm& form, Grammar& grammar) {
  return require_possible(Compiler(schema, grammar).fields(form), grammar);
}

}  // namespace foveal::schema
