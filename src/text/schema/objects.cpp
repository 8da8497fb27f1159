#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "text/schema/compiler.h"
#include "text/schema/matcher.h"
#include "text/schema/text_pattern.h"

namespace foveal::schema {
namespace {

constexpr std::size_t kMostFields = 20'000;
/// Each is a way of its own where fields are written without JSON.
constexpr int kMostOptionalBareFields = 1000;

int fewest_entries(const Conjunction& all) {
  const int least = all.lower_bound("minProperties");
  if (least > 1) all.all("minProperties")[0].refuse_as("cannot be enforced above 1, as a key may come twice");
  return least;
}

std::vector<std::pair<std::string, Clause>> patterned_fields(const Clause& schema) {
  const std::optional<Clause> fields = schema.find("patternProperties");
  return fields ? fields->members() : std::vector<std::pair<std::string, Clause>>();
}

/// Named fields are not counted as they are written, so the bounds must hold for any choice of them.
void check_field_counts(const Conjunction& all, const std::map<std::string, bool>& is_required) {
  for (const Clause& bound : all.all("minProperties")) {
    if (bound.count() > std::ranges::count(std::views::values(is_required), true))
      bound.refuse_as("cannot be enforced above the number of required fields; remove it");
  }
  for (const Clause& bound : all.all("maxProperties")) {
    if (bound.count() < std::ssize(is_required))
      bound.refuse_as("cannot be enforced below the number of named fields; remove it");
  }
}

}  // namespace

/// An object that names fields gets no others.
Compiler::NamedFields Compiler::named_fields(const Conjunction& all) {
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
  check_field_counts(all, named.is_required);
  if (all.has("propertyNames")) named.allowed_names = bare_value(schemas_of_keys(all, {}), std::nullopt);
  if (set_) {
    // Two branches could otherwise write equal objects in two orders.
    auto& ranks = set_->field_ranks;
    for (const std::string& key : named.names) ranks.try_emplace(key, ranks.size());
    std::ranges::sort(named.names, {}, [&](const std::string& key) { return ranks[key]; });
  }
  return named;
}

RuleId Compiler::object(const Conjunction& all) {
  NamedFields named = named_fields(all);
  auto& [names, is_required, properties, allowed_names] = named;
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
    const RuleId rest = g_.sequence({colon_, value(schemas_of_field(all, named, key)), as_later});
    runs.back()->push_back({Json(key).dump(), rest, place});
    as_first = g_.words(runs.back(), place, is_required[key] ? std::vector{rest} : std::vector{rest, as_first});
    may_be_empty &= !is_required[key];
    const RuleId more = g_.sequence({comma_, as_first});
    as_later = may_be_empty ? g_.optional(more) : more;
  }
  for (const auto& run : runs) sort_words(*run);
  return enclosed("{", as_first, may_be_empty, "}");
}

std::vector<Clause> Compiler::schemas_of_field(const Conjunction& all, const NamedFields& named,
                                               const std::string& key) {
  if (named.allowed_names) {
    Matcher matcher(g_);
    const bool is_allowed = matcher.may_end(matcher.next(matcher.start(*named.allowed_names), Json(key).dump()));
    g_.spend(matcher.work_done());
    if (!is_allowed) return {made_up(false, "#")};
  }
  std::vector<Clause> schemas;
  for (std::size_t i = 0; i < named.properties.size(); ++i) {
    const auto own = named.properties[i].find(key);
    bool is_covered = own != named.properties[i].end();
    if (is_covered) schemas.push_back(own->second);
    for (const auto& [pattern, schema] : patterned_fields(all.schemas()[i])) {
      if (matches({mismatch_of(pattern, schema)}, key)) continue;
      schemas.push_back(schema);
      is_covered |= matches({pattern}, key);
    }
    const std::optional<Clause> others = all.schemas()[i].find("additionalProperties");
    if (others && !is_covered) schemas.push_back(*others);
  }
  return schemas;
}

/// The pattern's faults come out here, where its place is known.
std::string Compiler::mismatch_of(const std::string& pattern, const Clause& schema) {
  try {
    g_.spend(20 + std::ssize(pattern));
    std::string mismatch = mismatch_pattern(pattern);
    verbatim({pattern});
    verbatim({mismatch});
    return mismatch;
  } catch (const InputError& error) {
    schema.refuse_as(fmt::format("has a pattern that cannot be enforced: {}", error.what()));
  }
}

std::vector<Compiler::KeyClass> Compiler::split(const std::vector<KeyClass>& classes, const std::string& pattern,
                                                const Clause& schema) {
  const std::string mismatch = mismatch_of(pattern, schema);
  std::vector<KeyClass> parts;
  for (const KeyClass& keys : classes) {
    for (const bool is_match : {true, false}) {
      KeyClass part = keys;
      part.patterns.push_back(is_match ? pattern : mismatch);
      if (is_match) part.value_schemas.push_back(schema);
      part.is_matched |= is_match;
      try {
        if (g_.is_possible(verbatim(part.patterns))) parts.push_back(std::move(part));
      } catch (const InputError&) {
        schema.refuse_as("is one of too many patterns that a key may match together; let them start differently");
      }
    }
  }
  return parts;
}

/// A key that matches no pattern needs an `additionalProperties`. Pydantic takes no such key, and writes none.
std::vector<Compiler::KeyClass> Compiler::key_classes(const Conjunction& all) {
  std::vector<KeyClass> classes(1);
  for (const Clause& schema : all.schemas()) {
    const auto patterned = patterned_fields(schema);
    for (const auto& [pattern, field] : patterned) classes = split(classes, pattern, field);
    const std::optional<Clause> others = schema.find("additionalProperties");
    if (!others && !patterned.empty()) std::erase_if(classes, [](const KeyClass& keys) { return !keys.is_matched; });
    for (KeyClass& keys : classes) {
      if (others && !keys.is_matched) keys.value_schemas.push_back(*others);
      keys.is_matched = false;
    }
  }
  return classes;
}

std::vector<Clause> Compiler::schemas_of_keys(const Conjunction& all, const std::vector<std::string>& patterns) {
  std::vector<Clause> schemas = all.all("propertyNames");
  schemas.push_back(made_up({{"type", "string"}}, "#"));
  for (const std::string& pattern : patterns) {
    schemas.push_back(made_up({{"pattern", pattern}}, all.all("patternProperties")[0].where));
  }
  return schemas;
}

RuleId Compiler::dictionary(const Conjunction& all) {
  if (set_) {
    // Its keys may come in any order. An item that may be anything can do without it.
    if (all.has("type")) set_->refuse_as_holding("an object without named fields");
    return g_.choice({});
  }
  const int least = fewest_entries(all);
  std::vector<RuleId> entries;
  for (const KeyClass& keys : key_classes(all)) {
    entries.push_back(g_.sequence({value(schemas_of_keys(all, keys.patterns)), colon_, value(keys.value_schemas)}));
  }
  return enclosed("{", g_.repeat(g_.choice(entries), comma_, 1, all.upper_bound("maxProperties")), least == 0, "}");
}

RuleId Compiler::fields(const Conjunction& all, const FieldForm& form) {
  for (const char* keyword : {"const", "enum"}) {
    for (const Clause& clause : all.all(keyword)) clause.refuse_as("cannot be enforced on all the fields at once");
  }
  const std::vector<std::string> key_patterns = {form.key_pattern};
  NamedFields named = named_fields(all);
  auto& [names, is_required, properties, allowed_names] = named;
  if (std::ranges::count(std::views::values(is_required), false) > kMostOptionalBareFields) {
    all.all("properties")[0].refuse_as(
        fmt::format("has more optional fields than this model's limit of {}", kMostOptionalBareFields));
  }
  if (names.empty()) {
    std::vector<RuleId> entries;
    for (const KeyClass& keys : key_classes(all)) {
      const RuleId key = bare_value(schemas_of_keys(all, keys.patterns), key_patterns);
      entries.push_back(form.field(key, bare_value(keys.value_schemas, form.string_patterns(""))));
    }
    return g_.repeat(g_.choice(entries), g_.sequence({}), fewest_entries(all), all.upper_bound("maxProperties"));
  }
  std::vector<RuleId> run;
  for (const std::string& key : names) {
    if (!matches(key_patterns, key)) refuse("the name '{:.100}' in the schema cannot be written; rename it", key);
    const RuleId field =
        form.field(g_.literal(key), bare_value(schemas_of_field(all, named, key), form.string_patterns(key)));
    run.push_back(is_required[key] ? field : g_.optional(field));
  }
  return g_.sequence(std::move(run));
}

}  // namespace foveal::schema
