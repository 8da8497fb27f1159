#include "base/speller.h"

#include <algorithm>
#include <cctype>

#include "base/sampling_options.h"

namespace foveal {
namespace {

/// The sampling options are settings too.
constexpr std::string_view kSettingNames[] = {"audio",
                                              "cache_weights",
                                              "context",
                                              "continue_final_message",
                                              "device",
                                              "dimensions",
                                              "draft",
                                              "end",
                                              "fps",
                                              "instruction",
                                              "kv_contexts",
                                              "lora",
                                              "max_frames",
                                              "max_image_tokens",
                                              "max_source_pixels",
                                              "max_video_tokens",
                                              "mmproj",
                                              "pages",
                                              "parallel",
                                              "password",
                                              "piece_seconds",
                                              "precision",
                                              "prediction",
                                              "prefill_chunk",
                                              "prompt",
                                              "raw",
                                              "reasoning_effort",
                                              "speak",
                                              "start",
                                              "step_ms",
                                              "task",
                                              "tensor_parallel",
                                              "think",
                                              "threads",
                                              "truncate",
                                              "video",
                                              "voice",
                                              "voice_temperature",
                                              "weights"};

/// A longer message repeats a large part of a request, and searching it for quotations could take long.
constexpr std::size_t kLongestSpelled = 8192;

bool is_setting(std::string_view name) {
  const auto has_name = [&](const SamplingOption& option) { return name == option.name; };
  return std::ranges::count(kSettingNames, name) > 0 || std::ranges::any_of(sampling_options(), has_name);
}

/// Whether the word before `rest` ends there. A full stop with more behind it belongs to a file's name.
bool ends_word(std::string_view rest) {
  const std::size_t next = rest.find_first_not_of(",;:.)");
  return next == std::string_view::npos || rest[next] == ' ';
}

/// The length of the quotation that `rest` starts with, with both of its marks, or else 0.
std::size_t quotation_length(std::string_view rest) {
  const char mark = rest.front();
  if (mark != '`' && mark != '\'' && mark != '"') return 0;
  for (std::size_t end = rest.find(mark, 1); end != std::string_view::npos; end = rest.find(mark, end + 1)) {
    if (ends_word(rest.substr(end + 1))) return end + 1;
    if (mark == '`') break;  // Only the others may also be apostrophes.
  }
  return 0;
}

std::optional<NamedSetting> setting_in(std::string_view quotation) {
  if (!quotation.starts_with('`')) return {};
  const std::string_view inner = quotation.substr(1, quotation.size() - 2);
  const std::size_t equals = inner.find('=');
  const NamedSetting setting{inner.substr(0, equals), equals == std::string_view::npos ? "" : inner.substr(equals + 1)};
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '-'; };
  if (!is_setting(setting.name) || !std::ranges::all_of(setting.value, is_plain)) return {};
  return setting;
}

}  // namespace

std::string as_flag(const NamedSetting& setting) {
  std::string word(setting.name == "cache_weights" ? "cache" : setting.name);
  std::ranges::replace(word, '_', '-');
  if (setting.value == "false") return fmt::format("--no-{}", word);
  if (setting.value.empty() || setting.value == "true") return fmt::format("--{}", word);
  return fmt::format("--{} {}", word, setting.value);
}

void Speller::keep(std::string_view text) {
  if (std::ranges::count(text, '`') > 1) kept_.emplace_back(text);
}

void Speller::keep_file_names(const Request& request) {
  for (const Message& message : request.messages) {
    for (const Part& part : message.content) {
      if (const auto* file = std::get_if<Media>(&part)) keep(file->name);
    }
  }
}

std::size_t Speller::kept_length(std::string_view rest) const {
  const auto found = std::ranges::find_if(kept_, [&](const std::string& text) { return rest.starts_with(text); });
  return found == kept_.end() ? 0 : found->size();
}

std::string Speller::spell(std::string_view message) const {
  if (message.size() > kLongestSpelled) return std::string(message);
  std::string spelled;
  while (!message.empty()) {
    const bool starts_word = spelled.empty() || spelled.back() == ' ' || spelled.back() == '(';
    const std::size_t kept = kept_length(message);
    const std::size_t quoted = starts_word && kept == 0 ? quotation_length(message) : 0;
    const std::string_view piece = message.substr(0, std::max<std::size_t>({kept, quoted, 1}));
    const std::optional<NamedSetting> setting = quoted > 0 ? setting_in(piece) : std::nullopt;
    spelled += setting ? spelling_(*setting) : piece;
    message.remove_prefix(piece.size());
  }
  return spelled;
}

std::vector<std::string> Speller::spell_each(std::vector<std::string> messages) const {
  for (std::string& message : messages) message = spell(message);
  return messages;
}

}  // namespace foveal
