#include "cli/chat/settings.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/sampling_options.h"
#include "cli/options/options.h"

namespace foveal {
namespace {

constexpr std::string_view kDefaultWord = "default";

std::optional<bool> as_switch(std::string_view value) {
  const std::string word = lowercase(value);
  if (word == "on" || word == "true") return true;
  if (word == "off" || word == "false") return false;
  return {};
}

/// Quotes around a whole value are dropped. Any others, and backslashes, are a part of it.
std::string unquoted_value(std::string_view value) {
  const bool is_quoted =
      (value.starts_with('"') || value.starts_with('\'')) && value.find(value.front(), 1) == value.size() - 1;
  return std::string(is_quoted ? value.substr(1, value.size() - 2) : value);
}

std::string shown_value(bool value) { return value ? "on" : "off"; }

template <class T>
  requires std::is_arithmetic_v<T>
std::string shown_value(T value) {
  return fmt::format("{}", value);
}

/// The only such setting is a password.
std::string shown_value(const std::string& value) { return value.empty() ? "none" : "given"; }

std::string shown_value(const std::vector<std::string>& texts) {
  return texts.empty() ? "none" : fmt::format("\"{}\"", fmt::join(texts, "\" \""));
}

std::string shown_value(const std::vector<PageRange>& ranges) { return ranges.empty() ? "all" : typed_pages(ranges); }

template <class T>
std::string shown_value(const std::optional<T>& value) {
  return value ? shown_value(*value) : std::string(kDefaultWord);
}

template <class T>
void read_setting(const char* name, const CommandOption& flag, std::string_view value, T& field) {
  if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, std::optional<bool>>) {
    if (!as_switch(value).has_value()) refuse("{} must be on or off, not '{}'", name, value);
    field = as_switch(value) == true;
  } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
    field.clear();
    for (const TypedWord& word : typed_words(value)) flag.take(word.text);
  } else {
    flag.take(unquoted_value(value));
  }
}

bool has_system_message(const Request& request) {
  return !request.messages.empty() && request.messages.front().role == "system";
}

}  // namespace

std::string setting_name(std::string_view flag) {
  std::string name = lowercase(flag.substr(flag.starts_with("--") ? 2 : 0));
  std::ranges::replace(name, '-', '_');
  return name;
}

template <class T>
void ChatSettings::add(const char* name, T& field, const T& by_default) {
  const auto flag = std::ranges::find(flags_.options, as_flag({name}), &CommandOption::name);
  invariant(flag != flags_.options.end());
  const auto set = [name, flag, &field](std::string_view value) { read_setting(name, *flag, value, field); };
  settings_.push_back(
      {name, flag->help, [&field] { return shown_value(field); }, set, [&field, by_default] { field = by_default; }});
}

void ChatSettings::add_thinking() {
  const auto show = [this] {
    return request_.reasoning_effort.empty() ? shown_value(request_.think) : request_.reasoning_effort;
  };
  const auto set = [this](std::string_view value) {
    constexpr std::string_view kLevels[] = {"none", "minimal", "low", "medium", "high", "xhigh", "max"};
    request_.think = as_switch(value);
    request_.reasoning_effort = request_.think ? "" : lowercase(value);
    if (request_.think || std::ranges::count(kLevels, request_.reasoning_effort) > 0) return;
    refuse("think must be on, off or one of the levels {}, not '{}'", fmt::join(kLevels, ", "), value);
  };
  const auto reset = [this] {
    request_.think.reset();
    request_.reasoning_effort.clear();
  };
  settings_.push_back({"think", "Whether the model reasons first: on, off, or a level such as low", show, set, reset});
}

void ChatSettings::add_system() {
  const auto show = [this] {
    if (!has_system_message(request_)) return std::string("none");
    std::string text;
    for (const Part& part : request_.messages.front().content) {
      text += std::holds_alternative<Media>(part) ? std::get<Media>(part).name : std::get<std::string>(part);
    }
    return fmt::format("\"{}\"", text);
  };
  const auto reset = [this] {
    if (has_system_message(request_)) request_.messages.erase(request_.messages.begin());
  };
  const auto set = [this, reset](std::string_view value) {
    reset();
    const std::string text = unquoted_value(value);
    if (!text.empty()) request_.messages.insert(request_.messages.begin(), {.role = "system", .content = {text}});
  };
  settings_.push_back({"system", "The system message", show, set, reset});
}

ChatSettings::ChatSettings(Request& request) : request_(request) {
  add_sampling_options(flags_, request.sampling);
  add_media_options(flags_, request);
  const Request plain;
  add_system();
  add_thinking();
  for (const SamplingOption& option : sampling_options()) {
    const auto add_kind = [&](const auto& kind) {
      // That leaves out token ids, which nobody types.
      if constexpr (requires { shown_value(plain.sampling.*kind.field); }) {
        add(option.name, request.sampling.*kind.field, plain.sampling.*kind.field);
      }
    };
    std::visit(add_kind, option.kind);
  }
  add("max_image_tokens", request.max_image_tokens, plain.max_image_tokens);
  add("pages", request.pages, plain.pages);
  add("password", request.password, plain.password);
  add("trim_margins", request.trim_margins, plain.trim_margins);
  add("max_video_tokens", request.clips.max_video_tokens, plain.clips.max_video_tokens);
  add("fps", request.clips.fps, plain.clips.fps);
  add("max_frames", request.clips.max_frames, plain.clips.max_frames);
  add("start", request.clips.start, plain.clips.start);
  add("end", request.clips.end, plain.clips.end);
}

std::vector<std::string> ChatSettings::names() const {
  std::vector<std::string> names(settings_.size());
  std::ranges::transform(settings_, names.begin(), &Setting::name);
  return names;
}

bool ChatSettings::has(std::string_view name) const {
  return std::ranges::count(settings_, setting_name(name), &Setting::name) > 0;
}

const ChatSettings::Setting& ChatSettings::find(std::string_view name) const {
  const std::string listed = setting_name(name);
  const auto found = std::ranges::find(settings_, listed == "reasoning_effort" ? "think" : listed, &Setting::name);
  if (found == settings_.end()) refuse("'{}' is not a setting; /set lists them", name);
  return *found;
}

std::string ChatSettings::table() const {
  std::string lines;
  for (const Setting& setting : settings_) {
    lines += fmt::format("{:<26}  {}\n", setting.name, escape_controls(setting.show()));
  }
  return lines;
}

std::string ChatSettings::describe(std::string_view name) const {
  const Setting& setting = find(name);
  return fmt::format("{} is {}", setting.name, setting.show());
}

const std::string& ChatSettings::help(std::string_view name) const { return find(name).help; }

void ChatSettings::set(std::string_view name, std::string_view value) {
  const Setting& setting = find(name);
  if (lowercase(value) == kDefaultWord) return setting.reset();
  const Request before = request_;
  try {
    setting.set(value);
  } catch (const InputError& error) {
    request_ = before;
    const std::string flag = as_flag({setting.name});
    const std::string_view message = error.what();
    if (!message.starts_with(flag)) throw;
    refuse("{}{}", setting.name, message.substr(flag.size()));
  }
}

}  // namespace foveal
