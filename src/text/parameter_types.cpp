#include "text/parameter_types.h"

#include <fmt/format.h>

#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "base/ascii.h"
#include "foveal/error.h"
#include "text/schema/outline.h"
#include "text/schema/reference.h"
#include "text/schema/text_pattern.h"

namespace foveal {
namespace {

using schema::Outline;

/// Empty where a schema is silent.
using TypeBits = std::optional<unsigned>;

/// Schemas that were written by hand often have Python's names.
unsigned bits_of_name(const Json& name) {
  if (name == "null") return Outline::kNull;
  if (name == "boolean" || name == "bool") return Outline::kBoolean;
  if (name == "integer" || name == "int") return Outline::kInteger;
  if (name == "number" || name == "float") return Outline::kInteger | Outline::kFraction;
  if (name == "array" || name == "list") return Outline::kArray;
  return name == "object" || name == "dict" ? Outline::kObject : Outline::kString;
}

unsigned bit_of_value(const Json& value) {
  if (value.is_number()) return value.is_number_integer() ? Outline::kInteger : Outline::kFraction;
  return bits_of_name(value.type_name());
}

TypeBits in_both(TypeBits a, TypeBits b) { return a && b ? *a & *b : a ? a : b; }
TypeBits in_either(TypeBits a, TypeBits b) { return a && b ? *a | *b : a ? a : b; }

/// The items of a list, or any other value as the only item. Nothing if the keyword is missing.
std::vector<const Json*> listed_under(const Json& schema, const char* keyword) {
  const auto found = schema.find(keyword);
  if (found == schema.end()) return {};
  if (!found->is_array()) return {&*found};
  std::vector<const Json*> items;
  for (const Json& item : *found) items.push_back(&item);
  return items;
}

TypeBits own_types(const Json& schema) {
  if (schema::allows_nothing(schema)) return 0U;
  TypeBits named;
  TypeBits listed;
  for (const Json* name : listed_under(schema, "type")) named = in_either(named, bits_of_name(*name));
  for (const Json* value : listed_under(schema, "enum")) listed = in_either(listed, bit_of_value(*value));
  return in_both(in_both(named, listed), schema.contains("const") ? bit_of_value(schema["const"]) : Outline::kAnyType);
}

/// Joins what `own` says of a schema and of those that it brings in. Unlike `schema::Conjunction` it refuses nothing,
/// because a schema that cannot be enforced still gives types.
class TypeFinder {
 public:
  TypeFinder(const Json& root, std::function<TypeBits(const Json&)> own) : root_(root), own_(std::move(own)) {}

  TypeBits find(const Json& schema, int depth = 0) {
    // Each schema is read once, so that references can neither loop nor multiply the work.
    const auto [known, is_new] = found_.try_emplace(&schema);
    if (!is_new || depth > kMaxJsonDepth) return known->second;
    TypeBits types = own_(schema);
    if (const Json* target = target_of(schema)) types = in_both(types, find(*target, depth + 1));
    for (const Json* part : listed_under(schema, "allOf")) types = in_both(types, find(*part, depth + 1));
    for (const char* keyword : {"anyOf", "oneOf"}) {
      TypeBits any;
      for (const Json* branch : listed_under(schema, keyword)) any = in_either(any, find(*branch, depth + 1));
      types = in_both(types, any);
    }
    return known->second = types;
  }

  std::size_t schemas_read() const { return found_.size(); }

 private:
  const Json* target_of(const Json& schema) const {
    const auto reference = schema.find("$ref");
    if (reference == schema.end() || !reference->is_string()) return nullptr;
    return schema::find_reference(root_, reference->get_ref<const std::string&>());
  }

  const Json& root_;
  std::function<TypeBits(const Json&)> own_;
  std::map<const Json*, TypeBits> found_;
};

/// Tells which `patternProperties` hold for a name, as far as a little work can.
class NameMatcher {
 public:
  enum Verdict { kNo, kPerhaps, kYes };

  explicit NameMatcher(std::string_view name) : name_(name) {}

  Verdict match(const std::string& pattern) {
    if (name_.empty() || work_ <= 0) return kPerhaps;
    work_ -= std::ssize(pattern);
    try {
      return takes(pattern) ? kYes : takes(schema::mismatch_pattern(pattern)) ? kNo : kPerhaps;
    } catch (const InputError&) {
      work_ = 0;
      return kPerhaps;
    }
  }

  std::int64_t work_done() const { return kMostWork - work_; }

 private:
  static constexpr std::int64_t kMostWork = 200'000;

  bool takes(const std::string& pattern) {
    const auto automaton = std::make_shared<const schema::Automaton>(std::span(&pattern, 1), work_);
    return schema::takes_text({.kind = schema::Rule::kVerbatim, .automaton = automaton}, name_);
  }

  std::string_view name_;
  std::int64_t work_ = kMostWork;
};

/// What one object's schema says of a field.
TypeBits field_types(const Json& object, std::string_view name, NameMatcher& matcher, TypeFinder& values) {
  TypeBits certain;
  TypeBits possible;
  const auto named = object.find("properties");
  if (named != object.end() && named->contains(name)) certain = values.find(*named->find(name));
  if (const auto patterned = object.find("patternProperties"); patterned != object.end()) {
    for (const auto& field : patterned->items()) {
      const NameMatcher::Verdict verdict = matcher.match(field.key());
      if (verdict == NameMatcher::kYes) certain = in_both(certain, values.find(field.value()));
      if (verdict == NameMatcher::kPerhaps) possible = in_either(possible, values.find(field.value()));
    }
  }
  if (certain) return certain;
  const auto others = object.find("additionalProperties");
  return others == object.end() || schema::allows_nothing(*others) ? possible
                                                                   : in_either(possible, values.find(*others));
}

std::optional<Json> spelled_value(std::string_view text) {
  if (text == "None") return Json();
  if (text == "True" || text == "False") return Json(text == "True");
  // The JSON parser would skip a byte order mark, and stop at a zero.
  if (text.starts_with('\xEF') || text.find('\0') != std::string_view::npos) return {};
  try {
    return parse_json(text, "a parameter");
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace

ParameterTypes::ParameterTypes(const Json& schema, std::string_view name) {
  TypeFinder values(schema, own_types);
  NameMatcher matcher(name);
  TypeFinder fields(schema, [&](const Json& object) { return field_types(object, name, matcher, values); });
  types_ = fields.find(schema).value_or(Outline::kString);
  work_ = 10 * static_cast<std::int64_t>(fields.schemas_read() + values.schemas_read()) + matcher.work_done();
}

Json ParameterTypes::convert(std::string_view text) const {
  const bool may_be_string = allows(Outline::kString);
  if (types_ == Outline::kString || (may_be_string && trim(text) != text)) return text;
  const std::optional<Json> value = spelled_value(trim(text));
  if (!value || value->is_string()) return text;
  if (allows(bit_of_value(*value))) return *value;
  if (may_be_string) return text;
  // Models write null for a parameter that they leave out, and JSON Schema takes 2.0 for an integer.
  const bool is_whole = value->is_number() && value->get<double>() == std::floor(value->get<double>());
  return value->is_null() || (is_whole && allows(Outline::kInteger | Outline::kFraction)) ? *value : Json(text);
}

bool ParameterTypes::is_only_string() const { return types_ == Outline::kString; }

std::string ParameterTypes::string_pattern() const {
  std::string others = "(?!)";
  if (allows(Outline::kNull)) others += "|null|None";
  if (allows(Outline::kBoolean)) others += "|[Tt]rue|[Ff]alse";
  if (allows(Outline::kInteger)) others += R"(|-?(?:0|[1-9]\d*))";
  if (allows(Outline::kFraction)) others += R"(|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)";
  if (allows(Outline::kArray)) others += R"(|\[[\s\S]*\])";
  if (allows(Outline::kObject)) others += R"(|\{[\s\S]*\})";
  return fmt::format(R"(^(?!(?:{})$)[\s\S]*$)", others);
}

}  // namespace foveal
