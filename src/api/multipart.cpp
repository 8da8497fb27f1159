#include "api/multipart.h"

#include <algorithm>
#include <functional>

#include "base/ascii.h"
#include "base/error.h"

namespace foveal::api {
namespace {

constexpr std::size_t kMostFormParts = 256;
constexpr std::size_t kLongestBoundary = 256;
constexpr std::size_t kMostPartHeadBytes = 8192;
constexpr std::string_view kLineEnd = "\r\n";

/// Takes `text` up to the first of the `stops` off its front.
std::string_view take_until(std::string_view& text, std::string_view stops) {
  const std::string_view taken = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(taken.size());
  return taken;
}

/// The value of one of the `; key=value` that follow a header's first word. Empty if it is not there.
std::string parameter_of(std::string_view header, std::string_view wanted) {
  for (take_until(header, ";"); !header.empty(); take_until(header, ";")) {
    header.remove_prefix(1);
    const std::string key = lowercase(trim(take_until(header, "=;")));
    if (!header.starts_with('=')) continue;
    header = trim(header.substr(1));
    std::string value;
    if (header.starts_with('"')) {
      for (header.remove_prefix(1); !header.empty() && header.front() != '"'; header.remove_prefix(1)) {
        if (header.starts_with("\\\"") || header.starts_with("\\\\")) header.remove_prefix(1);
        value += header.front();
      }
    } else {
      value = trim(take_until(header, ";"));
    }
    if (key == wanted) return value;
  }
  return "";
}

/// `text` starts with the line end that follows a boundary.
FormPart read_form_part(std::string_view text) {
  const std::size_t head_end = text.substr(0, kMostPartHeadBytes).find("\r\n\r\n");
  if (head_end == std::string_view::npos) refuse("a part of the form has no blank line after its headers");
  FormPart part{.content = text.substr(head_end + 2 * kLineEnd.size())};
  for (std::string_view head = text.substr(0, head_end); !head.empty();) {
    head.remove_prefix(1);
    const std::string_view line = trim(take_until(head, "\n"));
    if (!lowercase(line).starts_with("content-disposition:")) continue;
    part.name = parameter_of(line, "name");
    part.file_name = parameter_of(line, "filename");
  }
  if (part.name.empty()) refuse("a part of the form has no name in its Content-Disposition");
  return part;
}

}  // namespace

std::vector<FormPart> read_form(std::string_view content_type, std::string_view body) {
  const std::string boundary = parameter_of(content_type, "boundary");
  if (!lowercase(content_type).starts_with("multipart/form-data") || boundary.empty() ||
      boundary.size() > kLongestBoundary) {
    refuse("the body must be multipart/form-data with a boundary, as from `curl -F file=@talk.mp3`");
  }
  const std::string delimiter = fmt::format("{}--{}", kLineEnd, boundary);
  const std::boyer_moore_searcher searcher(delimiter.begin(), delimiter.end());
  const auto take_part = [&] {
    const std::size_t length = std::search(body.begin(), body.end(), searcher) - body.begin();
    if (length == body.size()) refuse("the form ends before its last boundary; send all of it");
    const std::string_view part = body.substr(0, length);
    body.remove_prefix(length + delimiter.size());
    return part;
  };
  // The first boundary needs no line end before it.
  const std::string_view opening = std::string_view(delimiter).substr(kLineEnd.size());
  body.starts_with(opening) ? body.remove_prefix(opening.size()) : static_cast<void>(take_part());

  std::vector<FormPart> parts;
  while (!body.starts_with("--")) {
    if (parts.size() == kMostFormParts) refuse("the form has more than the limit of {} parts", kMostFormParts);
    parts.push_back(read_form_part(take_part()));
  }
  return parts;
}

}  // namespace foveal::api
