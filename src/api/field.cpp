#include "api/field.h"

#include <fmt/format.h>

#include <cmath>

namespace foveal::api {

Field Field::operator[](std::string_view key) const {
  static const Json missing;
  const auto found = value.find(key);
  return {found == value.end() ? missing : *found, fmt::format("{}{}{}", where, where.empty() ? "" : ".", key)};
}

void Field::refuse_as(std::string_view why) const {
  throw FieldError(fmt::format("{} {}", where.empty() ? "the request" : where, why), where);
}

void Field::must_be(std::string_view expected) const {
  const std::string found = value.is_number() ? value.dump() : fmt::format("a JSON {}", value.type_name());
  refuse_as(fmt::format("must be {}, and is {}", expected, value.is_null() ? "missing" : found));
}

const std::string& Field::text() const {
  if (!value.is_string()) must_be("a string");
  return value.get_ref<const std::string&>();
}

std::vector<Field> Field::items() const {
  if (!value.is_array()) must_be("a list");
  std::vector<Field> fields;
  fields.reserve(value.size());
  while (fields.size() < value.size()) fields.push_back(item(fields.size()));
  return fields;
}

Field Field::item(std::size_t index) const { return {value.at(index), fmt::format("{}[{}]", where, index)}; }

std::vector<TokenId> Field::token_ids() const {
  if (!value.is_array()) must_be("a list of token ids");
  std::vector<TokenId> ids;
  for (const Json& id : value) ids.push_back(Field{id, where}.whole(0).value_or(-1));
  return ids;
}

std::string Field::object() const {
  if (!value.is_object()) must_be("an object");
  return value.dump();
}

std::optional<bool> Field::flag() const {
  if (value.is_null()) return {};
  if (!value.is_boolean()) must_be("true or false");
  return value.get<bool>();
}

std::optional<double> Field::number(double least, double most) const {
  if (value.is_null()) return {};
  if (!value.is_number() || value.get<double>() < least || value.get<double>() > most) {
    must_be(fmt::format("a number from {} to {}", least, most));
  }
  return value.get<double>();
}

std::optional<int> Field::whole(int least, int most) const {
  if (value.is_null()) return {};
  const double given = value.is_number() ? value.get<double>() : NAN;
  if (given != std::floor(given) || given < least || given > most) {
    must_be(fmt::format("a whole number from {} to {}", least, most));
  }
  return static_cast<int>(given);
}

}  // namespace foveal::api
