#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace foveal::api {

struct FormPart {
  std::string name;
  std::string file_name;     ///< Empty if it has none.
  std::string_view content;  ///< Within the body.
};

/// Reads a body of multipart/form-data (RFC 7578).
std::vector<FormPart> read_form(std::string_view content_type, std::string_view body);

}  // namespace foveal::api
