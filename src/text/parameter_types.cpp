#include "text/parameter_types.h"

#include <fmt/core.h>

#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "base/ascii.h"
#include "foveal/error.h"

namespace foveal {
namespace {

enum TypeBit : unsigned {
  kNullBit = 1,
  kBooleanBit = 2,
  kIntegerBit = 4,
  kFractionBit = 8,
  kStringBit = 16,
  kArrayBit = 32,
  kObjectBit = 64,
  kEveryTypeBit = 127,
};

/// Empty where a schema is silent.
using TypeBits = std::optional<unsigned>;

/// Schemas that were written by hand often have Python's names.
unsigned bits_of_name(const Json& name) {
  if (name == "null") return kNullBit;
  if (name == "boolean" || name == "bool") return kBooleanBit;
  if (name == "integer" || name == "int") return kIntegerBit;
  if (name == "number" || name == "float") return kIntegerBit | kFractionBit;
  if (name == "array" || name == "list") return kArrayBit;
  return name == "object" || name == "dict" ? kObjectBit : kStringBit;
}

unsigned bit_of_value(const Json& value) {
  if (value.is_number()) return value.is_number_integer() ? kIntegerBit : kFractionBit;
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
  TypeBits named;
  TypeBits listed;
  for (const Json* name : listed_under(schema, "type")) named = in_either(named, bits_of_name(*name));
  for (const Json* value : listed_under(schema, "enum")) listed = in_either(listed, bit_of_value(*value));
  return in_both(in_both(named, listed), schema.contains("const") ? bit_of_value(schema["const"]) : kEveryTypeBit);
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
    if (!schema.contains("$ref")) return nullptr;
    try {
      const std::string reference = schema["$ref"];
      return reference.starts_with('#') ? &root_.at(Json::json_pointer(reference.substr(1))) : nullptr;
    } catch (const Json::exception&) {
      return nullptr;
    }
  }

  const Json& root_;
  std::function<TypeBits(const Json&)> own_;
  std::map<const Json*, TypeBits> found_;
};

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
  TypeFinder fields(schema, [&](const Json& object) -> TypeBits {
    const auto named = object.find("properties");
    if (named != object.end() && named->contains(name)) return values.find(*named->find(name));
    const auto others = object.find("additionalProperties");
    return others == object.end() || *others == false ? TypeBits() : values.find(*others);
  });
  types_ = fields.find(schema).value_or(kStringBit);
  schemas_read_ = fields.schemas_read() + values.schemas_read();
}

Json ParameterTypes::convert(std::string_view text) const {
  const bool may_be_string = allows(kStringBit);
  if (types_ == kStringBit || (may_be_string && trim(text) != text)) return text;
  const std::optional<Json> value = spelled_value(trim(text));
  if (!value || value->is_string()) return text;
  if (allows(bit_of_value(*value))) return *value;
  if (may_be_string) return text;
  // Models write null for a parameter that they leave out, and JSON Schema takes 2.0 for an integer.
  const bool is_whole = value->is_number() && value->get<double>() == std::floor(value->get<double>());
  return value->is_null() || (is_whole && allows(kIntegerBit | kFractionBit)) ? *value : Json(text);
}

std::string ParameterTypes::string_pattern() const {
  std::string others = "(?!)";
  if (allows(kNullBit)) others += "|null|None";
  if (allows(kBooleanBit)) others += "|[Tt]rue|[Ff]alse";
  if (allows(kIntegerBit)) others += R"(|-?(?:0|[1-9]\d*))";
  if (allows(kFractionBit)) others += R"(|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)";
  if (allows(kArrayBit)) others += R"(|\[[\s\S]*\])";
  if (allows(kObjectBit)) others += R"(|\{[\s\S]*\})";
  return fmt::format(R"(^(?!(?:{})$)[\s\S]*$)", others);
}

}  // namespace foveal
