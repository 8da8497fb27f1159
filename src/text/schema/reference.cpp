#include "text/schema/reference.h"

#include <charconv>
#include <string>

namespace foveal::schema {
namespace {

/// A percent sign without two digits stands for itself.
std::string percent_decoded(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    unsigned char byte = 0;
    const bool is_escape = text.size() >= 3 && text[0] == '%' &&
                           std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr == text.data() + 3;
    bytes += is_escape ? static_cast<char>(byte) : text[0];
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return bytes;
}

const Json* at_pointer(const Json& root, const std::string& pointer) {
  try {
    return &root.at(Json::json_pointer(pointer));
  } catch (const Json::exception&) {
    return nullptr;
  }
}

}  // namespace

const Json* find_reference(const Json& root, std::string_view reference) {
  if (!reference.starts_with('#')) return nullptr;
  reference.remove_prefix(1);
  const Json* target = at_pointer(root, percent_decoded(reference));
  // Some generators escape nothing, not even a percent sign in a name.
  return target ? target : at_pointer(root, std::string(reference));
}

bool allows_nothing(const Json& schema) {
  const auto opposite = schema.find("not");
  if (opposite == schema.end()) return schema == false;
  return *opposite == true || (opposite->is_object() && opposite->empty());
}

}  // namespace foveal::schema
