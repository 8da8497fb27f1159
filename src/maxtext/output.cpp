#include "maxtext/output.h"

#include <fmt/chrono.h>
#include <unistd.h>
#include <utf8proc.h>

#include "base/error.h"

namespace foveal::maxtext {
namespace {

bool is_printable(utf8proc_int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  // The separators and controls are the last categories.
  return code == ' ' || (category != UTF8PROC_CATEGORY_CN && category < UTF8PROC_CATEGORY_ZS);
}

std::string python_escape(utf8proc_int32_t code) {
  if (code == '\n') return "\\n";
  if (code == '\r') return "\\r";
  if (code == '\t') return "\\t";
  if (code < 0x100) return fmt::format("\\x{:02x}", code);
  return code < 0x10000 ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code);
}

}  // namespace

std::string spell_prompt(std::span<const TokenId> tokens, const Tokenizer& tokenizer) {
  std::string text;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view token = tokenizer.bytes(tokens[i]);
    if (i == 0 || tokens[i] != tokens[i - 1] || !token.ends_with("_pad|>")) text += token;
  }
  return text;
}

std::string python_repr(std::string_view text) {
  const char quote = text.find('\'') != std::string_view::npos && text.find('"') == std::string_view::npos ? '"' : '\'';
  std::string written(1, quote);
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    const auto length =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
    invariant(length > 0);
    if (code == quote || code == '\\') written += '\\';
    written += is_printable(code) ? std::string(text.substr(0, length)) : python_escape(code);
    text.remove_prefix(length);
  }
  return written + quote;
}

std::string log_line(std::string_view message) {
  const auto now = std::chrono::system_clock::now();
  const auto microseconds =
      std::chrono::duration_cast<std::chrono::microseconds>(now.time_since_epoch()).count() % 1'000'000;
  const std::time_t seconds = std::chrono::system_clock::to_time_t(now);
  std::tm local{};
  localtime_r(&seconds, &local);
  return fmt::format("I{:%m%d %H:%M:%S}.{:06} {} foveal:0] {}\n", local, microseconds, getpid(), message);
}

}  // namespace foveal::maxtext
