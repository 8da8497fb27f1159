#include "base/settings.h"

#include <limits>

#include "base/error.h"
#include "base/json.h"

namespace foveal {
namespace {

template <class T>
struct Field {
  static constexpr std::string_view kExpected = std::is_same_v<T, bool>          ? "true or false"
                                                : std::is_same_v<T, int>         ? "a whole number"
                                                : std::is_same_v<T, std::string> ? "a string"
                                                                                 : "a number";
  static std::optional<T> read(const Json& value) {
    bool fits = value.is_number();
    if constexpr (std::is_same_v<T, bool>) fits = value.is_boolean();
    if constexpr (std::is_same_v<T, std::string>) fits = value.is_string();
    if constexpr (std::is_same_v<T, int>) {
      fits = value.is_number_integer() && std::abs(value.get<double>()) <= std::numeric_limits<int>::max();
    }
    return fits ? std::optional(value.get<T>()) : std::nullopt;
  }
};

template <class T>
struct Field<std::vector<T>> {
  static constexpr std::string_view kExpected =
      std::is_same_v<T, std::string> ? "a list of strings" : "a list of numbers";
  static std::optional<std::vector<T>> read(const Json& value) {
    if (value.is_object()) return std::nullopt;
    std::vector<T> items;
    for (const Json& element : value) {  // A single value iterates as itself.
      const std::optional<T> item = Field<T>::read(element);
      if (!item) return std::nullopt;
      items.push_back(*item);
    }
    return items;
  }
};

void add_defaults(const Json& defaults, Json& object) {
  for (const auto& [key, value] : defaults.items()) {
    if (!object.contains(key) || (value.is_object() && object[key].is_null())) {
      object[key] = value;
    } else if (value.is_object() && object[key].is_object()) {
      add_defaults(value, object[key]);
    }
  }
}

}  // namespace

Settings::Settings(std::shared_ptr<const Json> object, std::string file, std::string prefix)
    : object_(std::move(object)), file_(std::move(file)), prefix_(std::move(prefix)) {}

Settings Settings::parse(std::string_view text, const std::string& source) {
  auto root = std::make_shared<const Json>(parse_json(text, source));
  if (!root->is_object()) refuse("{} must hold a JSON object, not {}", source, root->type_name());
  return {root, source, ""};
}

Settings Settings::with_defaults(std::string_view defaults) const {
  auto whole = std::make_shared<Json>(*object_);
  add_defaults(parse_json(defaults, "the defaults"), *whole);
  return {whole, file_, prefix_};
}

bool Settings::has(std::string_view key) const { return object_->contains(key) && !object_->at(key).is_null(); }

Settings Settings::section(std::string_view key) const {
  if (!has(key) || !object_->at(key).is_object()) refuse_field(key, "an object");
  return {{object_, &object_->at(key)}, file_, fmt::format("{}{}.", prefix_, key)};
}

template <class T>
std::optional<T> Settings::find(std::string_view key) const {
  if (!has(key)) return std::nullopt;
  std::optional<T> value = Field<T>::read(object_->at(key));
  if (!value) refuse_field(key, Field<T>::kExpected);
  return value;
}

template std::optional<bool> Settings::find(std::string_view) const;
template std::optional<int> Settings::find(std::string_view) const;
template std::optional<float> Settings::find(std::string_view) const;
template std::optional<double> Settings::find(std::string_view) const;
template std::optional<std::string> Settings::find(std::string_view) const;
template std::optional<std::vector<int>> Settings::find(std::string_view) const;
template std::optional<std::vector<float>> Settings::find(std::string_view) const;
template std::optional<std::vector<std::string>> Settings::find(std::string_view) const;

int Settings::count(std::string_view key, int most, std::optional<int> fallback) const {
  const int value = fallback ? get(key, *fallback) : get<int>(key);
  if (value < 1 || value > most) refuse_field(key, fmt::format("from 1 to {}", most));
  return value;
}

void Settings::refuse_field(std::string_view key, std::string_view expected) const {
  if (object_->contains(key) && !has(key)) refuse("{}: \"{}{}\" is null; give it a value", file_, prefix_, key);
  if (!has(key)) refuse("{} lacks \"{}{}\", which has no default; give it a value", file_, prefix_, key);
  constexpr std::size_t kMostShown = 80;
  const std::string found = object_->at(key).dump(-1, ' ', true).substr(0, kMostShown);
  refuse("{}: \"{}{}\" is {}, but must be {}", file_, prefix_, key, found, expected);
}

}  // namespace foveal
