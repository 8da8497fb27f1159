#include "text/schema/outline.h"

#include <cmath>

#include "text/schema/reference.h"

namespace foveal::schema {
namespace {

/// So that a tag may lie in a field of a field.
constexpr int kOutlinedLevels = 2;

unsigned types_named(const Json& name) {
  if (name == "null") return Outline::kNull;
  if (name == "boolean") return Outline::kBoolean;
  if (name == "integer") return Outline::kInteger;
  if (name == "number") return Outline::kInteger | Outline::kFraction;
  if (name == "string") return Outline::kString;
  if (name == "array") return Outline::kArray;
  return name == "object" ? Outline::kObject : Outline::kAnyType;
}

unsigned outline_type(const Json& value) {
  if (!value.is_number()) return types_named(value.type_name());
  return value.get<double>() == std::floor(value.get<double>()) ? Outline::kInteger : Outline::kFraction;
}

void add_listed(Outline& outline, const Json& value) {
  if (value.is_structured()) {
    outline.types |= outline_type(value);
  } else {
    outline.values.insert(value.is_number() ? Json(value.get<double>()) : value);
  }
}

/// Null if the keyword is missing. Iterating over null gives nothing, and over a scalar gives that scalar.
const Json& under(const Json& schema, const char* keyword) {
  static const Json missing;
  const auto found = schema.find(keyword);
  return found == schema.end() ? missing : *found;
}

}  // namespace

bool Outline::allows(const Json& scalar) const {
  return values.contains(scalar) || (types & outline_type(scalar)) != 0;
}

const Outline& Outline::field(const std::string& name) const {
  static const Outline anything;
  static const Outline nothing = {.types = 0};
  const auto found = fields.find(name);
  return found != fields.end() ? found->second : is_closed ? nothing : anything;
}

std::int64_t Outline::size() const {
  std::int64_t sum = 1 + std::ssize(values) + std::ssize(required);
  for (const auto& [name, inner] : fields) sum += inner.size();
  return sum;
}

void Outline::narrow(const Outline& other) {
  std::erase_if(values, [&](const Json& value) { return !other.allows(value); });
  for (const Json& value : other.values) {
    if (allows(value)) values.insert(value);
  }
  types &= other.types;
  required.insert(other.required.begin(), other.required.end());
  for (auto& [name, inner] : fields) inner.narrow(other.field(name));
  if (!is_closed) fields.insert(other.fields.begin(), other.fields.end());
  is_closed |= other.is_closed;
}

void Outline::widen(const Outline& other) {
  values.insert(other.values.begin(), other.values.end());
  if ((types & kObject) == 0) {
    required = other.required;
    fields = other.fields;
    is_closed = other.is_closed;
  } else if ((other.types & kObject) != 0) {
    std::erase_if(required, [&](const std::string& name) { return !other.required.contains(name); });
    for (auto& [name, inner] : fields) inner.widen(other.field(name));
    if (is_closed) fields.insert(other.fields.begin(), other.fields.end());
    is_closed &= other.is_closed;
  }
  types |= other.types;
}

void Outliner::charge_for(const Outline& outline) {
  constexpr int kStepsOfAnEntry = 5;
  grammar_.spend(kStepsOfAnEntry * outline.size());
}

Outline Outliner::own(const Json& schema, int level) {
  if (allows_nothing(schema)) return {.types = 0};
  grammar_.spend(20 + std::ssize(schema));
  Outline outline;
  if (schema.contains("type")) outline.types = 0;
  for (const Json& name : under(schema, "type")) outline.types |= types_named(name);
  if (schema.contains("const") || schema.contains("enum")) {
    Outline listed = {.types = 0};
    if (schema.contains("const")) {
      add_listed(listed, schema["const"]);
    } else {
      for (const Json& value : schema["enum"]) add_listed(listed, value);
    }
    charge_for(listed);
    outline.narrow(listed);
  }
  if (level == kOutlinedLevels) return outline;
  for (const Json& name : under(schema, "required")) {
    if (name.is_string()) outline.required.insert(name.get<std::string>());
  }
  for (const auto& named : under(schema, "properties").items()) {
    charge_for(outline.fields[named.key()] = whole(named.value(), level + 1));
  }
  outline.is_closed = under(schema, "additionalProperties") == false && !schema.contains("patternProperties");
  return outline;
}

const Outline& Outliner::whole(const Json& schema, int level) {
  // It allows anything until it is drawn, so a loop of references ends.
  const auto [known, is_new] = known_.try_emplace({&schema, level});
  if (!is_new || depth_ == kMaxJsonDepth) return known->second;
  ++depth_;
  Outline outline = own(schema, level);
  const auto narrow = [&](const Outline& other) {
    charge_for(outline);
    charge_for(other);
    outline.narrow(other);
  };
  if (const auto* reference = under(schema, "$ref").get_ptr<const std::string*>()) {
    if (const Json* target = find_reference(root_, *reference)) narrow(whole(*target, level));
  }
  for (const Json& part : under(schema, "allOf")) narrow(whole(part, level));
  for (const char* keyword : {"anyOf", "oneOf"}) {
    if (!schema.contains(keyword)) continue;
    Outline any = {.types = 0};
    for (const Json& branch : schema[keyword]) {
      const Outline& way = whole(branch, level);
      charge_for(way);
      grammar_.spend(std::ssize(any.fields));
      any.widen(way);
    }
    narrow(any);
  }
  --depth_;
  return known->second = std::move(outline);
}

}  // namespace foveal::schema
