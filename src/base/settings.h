#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace foveal {

/// One object of a JSON settings file. A missing or mistyped field is refused with the file's and the field's name.
/// A null field counts as missing. T is bool, int, float, double, std::string, or a vector of int, float or string;
/// a vector also accepts a single value.
class Settings {
 public:
  /// `source` names the text in errors.
  static Settings parse(std::string_view text, const std::string& source);

  /// With the fields of the JSON object `defaults` that this one leaves out, in its sections too. A field that is null
  /// stays so, unless it is a section.
  Settings with_defaults(std::string_view defaults) const;

  bool has(std::string_view key) const;
  Settings section(std::string_view key) const;

  template <class T>
  std::optional<T> find(std::string_view key) const;

  template <class T>
  T get(std::string_view key) const {
    if (std::optional<T> value = find<T>(key)) return *std::move(value);
    refuse_field(key, "present");
  }

  template <class T>
  T get(std::string_view key, T fallback) const {
    return find<T>(key).value_or(std::move(fallback));
  }

  /// A whole number from 1 to `most`.
  int count(std::string_view key, int most, std::optional<int> fallback = {}) const;

  /// Says that the field must be `expected`, and what it is instead.
  [[noreturn]] void refuse_field(std::string_view key, std::string_view expected) const;

  const nlohmann::ordered_json& json() const { return *object_; }
  const std::string& file() const { return file_; }

 private:
  Settings(std::shared_ptr<const nlohmann::ordered_json> object, std::string file, std::string prefix);

  std::shared_ptr<const nlohmann::ordered_json> object_;
  std::string file_;
  std::string prefix_;
};

}  // namespace foveal
