#include "text/chat_template.h"

#include <map>

#include "base/error.h"
#include "base/settings.h"
#include "text/jinja/render.h"
#include "text/special_tokens.h"

namespace foveal {
namespace {

struct Source {
  std::string text;
  std::string name;  ///< For messages.
};

/// By their purpose: "default", "tool_use" and so on.
using Sources = std::map<std::string, Source>;

/// The field holds one template, a list of named ones, or an object of them.
Sources read_field(const Settings& settings) {
  constexpr std::string_view kKey = "chat_template";
  if (!settings.has(kKey)) return {};
  Sources sources;
  const auto add = [&](const Json& purpose, const Json& text) {
    if (!purpose.is_string() || !text.is_string()) {
      settings.refuse_field(kKey, "a template or a list of named templates");
    }
    sources[purpose] = {text, "the chat template in " + settings.file()};
  };
  const Json& field = settings.json().at(kKey);
  for (const auto& [key, entry] : field.items()) {
    if (field.is_array() && entry.is_object()) {
      add(entry.value("name", Json()), entry.value("template", Json()));
    } else {
      add(field.is_object() ? key : "default", entry);
    }
  }
  return sources;
}

Sources read_jinja_files(const ModelFiles& files) {
  Sources sources;
  for (const auto& [purpose, file] : {std::pair("default", "additional_chat_templates/default.jinja"),
                                      {"default", "chat_template.jinja"},
                                      {"tool_use", "additional_chat_templates/tool_use.jinja"}}) {
    if (files.has(file)) sources[purpose] = {files.read(file), files.name_of(file)};
  }
  return sources;
}

/// A model with media goes through transformers' processor, and any other through its tokenizer. They differ in order.
Sources read_sources(const ModelFiles& files, const Settings& tokenizer_config) {
  const bool has_processor = files.has("processor_config.json") || files.has("preprocessor_config.json");
  Sources sources = read_field(files.settings_if_present("processor_config.json"));
  if (sources.empty() && has_processor) sources = read_field(files.settings_if_present("chat_template.json"));
  if (sources.empty()) sources = read_jinja_files(files);
  if (sources.empty()) sources = read_field(tokenizer_config);
  if (sources.empty()) sources = read_field(files.settings_if_present("chat_template.json"));
  return sources;
}

}  // namespace

struct ChatTemplate::Parts {
  Sources sources;
  std::vector<SpecialToken> special_tokens;
};

std::optional<ChatTemplate> ChatTemplate::load(const ModelFiles& files) {
  const Settings config = files.settings_if_present("tokenizer_config.json");
  Sources sources = read_sources(files, config);
  if (sources.empty()) return std::nullopt;
  ChatTemplate result;
  result.parts_ = std::make_shared<const Parts>(Parts{std::move(sources), read_special_tokens(files, config)});
  return result;
}

std::string ChatTemplate::render(const Json& variables) const {
  // transformers always passes these, so a template may test them with `is none`.
  Json all = {{"tools", nullptr}, {"documents", nullptr}, {"add_generation_prompt", false}};
  for (const SpecialToken& token : parts_->special_tokens) {
    if (!token.name.empty()) all[token.name] = token.text;
  }
  all.update(variables);

  const Sources& sources = parts_->sources;
  const auto source = sources.find(!all["tools"].is_null() && sources.contains("tool_use") ? "tool_use" : "default");
  if (source == sources.end()) {
    refuse("{} is one of several, and none is named \"default\"; put the one to use in chat_template.jinja",
           sources.begin()->second.name);
  }
  return jinja::render(source->second.text, source->second.name, all);
}

std::optional<std::string> ChatTemplate::try_render(const Json& variables) const {
  try {
    return render(variables);
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace foveal
