#include "checkpoint/adapters/adapter_files.h"

#include <algorithm>
#include <array>

#include "base/json.h"

namespace foveal {
namespace {

constexpr const char* kTemplateField = "chat_template";
constexpr std::array kFilesWithTemplateField = {"tokenizer_config.json", "processor_config.json"};
constexpr std::array kTemplateFiles = {"chat_template.jinja", "chat_template.json",
                                       "additional_chat_templates/default.jinja",
                                       "additional_chat_templates/tool_use.jinja"};
constexpr std::array kVocabularyFiles = {"tokenizer.json", "vocab.json", "merges.txt", "added_tokens.json"};

bool lists(const auto& files, std::string_view file) { return std::ranges::find(files, file) != files.end(); }

}  // namespace

AdapterFiles::AdapterFiles(const ModelFiles& base, const std::filesystem::path& folder) : base_(base), own_(folder) {
  for (const char* file : kTemplateFiles) has_template_ |= own_.has(file);
  for (const char* file : kFilesWithTemplateField) has_template_ |= own_.settings_if_present(file).has(kTemplateField);
}

// A template or a vocabulary can be in several files, and none of the base's may outrank the adapter's.
const ModelFiles& AdapterFiles::holder_of(std::string_view file) const {
  bool is_own = own_.has(file) && file != "config.json";
  if (lists(kTemplateFiles, file)) is_own = has_template_;
  if (lists(kVocabularyFiles, file)) is_own |= own_.has("tokenizer.json") || own_.has("vocab.json");
  if (file == "special_tokens_map.json") is_own |= own_.has("tokenizer_config.json");
  return is_own ? own_ : base_;
}

std::string AdapterFiles::read(std::string_view file) const {
  const ModelFiles& holder = holder_of(file);
  const ModelFiles& template_holder = has_template_ ? own_ : base_;
  if (&holder == &template_holder || !lists(kFilesWithTemplateField, file)) return holder.read(file);
  Json fields = holder.settings(file).json();
  fields[kTemplateField] = template_holder.settings_if_present(file).json().value(kTemplateField, Json());
  return fields.dump();
}

}  // namespace foveal
