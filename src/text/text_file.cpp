#include "text/text_file.h"

#include <algorithm>

#include "base/error.h"
#include "platform/file.h"
#include "text/utf8.h"

namespace foveal {

std::string_view without_bom(std::string_view text) {
  constexpr std::string_view kBom = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kBom) ? kBom.size() : 0);
}

std::string with_unix_line_ends(std::string_view text, LoneReturn lone_return) {
  std::string plain;
  plain.reserve(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\r') {
      plain += text[i];
    } else if (!text.substr(i).starts_with("\r\n")) {
      plain += lone_return == LoneReturn::kEndsLine ? '\n' : '\r';
    }
  }
  return plain;
}

std::string_view take_line(std::string_view& text) {
  std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

void require_no_nul(std::string_view text, std::string_view source) {
  if (text.find('\0') != std::string_view::npos) {
    refuse("{} is not UTF-8 text: it holds NUL bytes, as UTF-16 and images do; save text as UTF-8", source);
  }
}

void require_text(std::string_view text, std::string_view source) {
  require_no_nul(text, source);
  require_utf8(text, source);
}

std::string clean_text(std::string_view text, std::string_view source) {
  require_text(text, source);
  return with_unix_line_ends(without_bom(text), LoneReturn::kStays);
}

std::string read_text_file(const std::filesystem::path& path) { return clean_text(read_file(path), path.string()); }

}  // namespace foveal
