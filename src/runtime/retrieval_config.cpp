#include "runtime/retrieval_config.h"

#include "base/error.h"
#include "base/json.h"
#include "text/text_file.h"

namespace foveal {
namespace {

constexpr std::string_view kModulesFile = "modules.json";
constexpr std::string_view kPoolingFile = "1_Pooling/config.json";
constexpr std::string_view kScoreFile = "1_LogitScore/config.json";

void check_pooling(const Settings& pooling) {
  bool takes_last_token = pooling.get("pooling_mode_lasttoken", false);
  for (const auto& [key, value] : pooling.json().items()) {
    if (key.starts_with("pooling_mode_") && key != "pooling_mode_lasttoken" && value == true) takes_last_token = false;
  }
  if (const auto modes = pooling.find<std::vector<std::string>>("pooling_mode")) {
    takes_last_token = *modes == std::vector<std::string>{"lasttoken"};
  }
  if (takes_last_token) return;
  refuse(
      "{} asks for another pooling than the last token's, which foveal does not have; use an embedder such as "
      "Qwen/Qwen3-Embedding-0.6B",
      pooling.file());
}

void check_modules(const ModelFiles& files) {
  if (files.has(kPoolingFile)) check_pooling(files.settings(kPoolingFile));
  if (!files.has(kModulesFile)) return;
  const std::string name = files.name_of(kModulesFile);
  const Json modules = parse_json(clean_text(files.read(kModulesFile), name), name);
  for (const Json& module : modules) {
    const std::string type = module.contains("type") && module["type"].is_string() ? module["type"] : "";
    if (type.ends_with(".Transformer") || type.ends_with(".Pooling") || type.ends_with(".Normalize")) continue;
    refuse("{} has the module \"{}\", which foveal does not have; use an embedder without it", name, type);
  }
}

TokenId only_token_of(std::string_view word, const Tokenizer& tokenizer) {
  const std::vector<TokenId> tokens = tokenizer.encode(word);
  if (tokens.size() != 1) refuse("this model's tokenizer has no token for \"{}\", which `task=rerank` needs", word);
  return tokens.front();
}

}  // namespace

Task read_task(const ModelFiles& files, Task asked) {
  const Task marked = files.has(kPoolingFile) ? Task::kEmbed : files.has(kScoreFile) ? Task::kRerank : Task::kGenerate;
  const Task task = asked == Task::kAuto ? marked : asked;
  if (task == Task::kEmbed) check_modules(files);
  return task;
}

RetrievalPrompts read_retrieval_prompts(const ModelFiles& files) {
  const Settings config = files.settings_if_present("config_sentence_transformers.json");
  if (!config.has("prompts")) return {};
  const Settings prompts = config.section("prompts");
  const auto first_of = [&](std::vector<std::string> names) -> std::optional<std::string> {
    names.push_back(config.get<std::string>("default_prompt_name", ""));
    for (const std::string& name : names) {
      if (std::string prompt = prompts.get<std::string>(name, ""); !prompt.empty()) return prompt;
    }
    return {};
  };
  return {first_of({"document", "passage", "corpus"}), first_of({"query"})};
}

ScoreTokens read_score_tokens(const ModelFiles& files, const Tokenizer& tokenizer) {
  if (!files.has(kScoreFile)) return {only_token_of("yes", tokenizer), only_token_of("no", tokenizer)};
  const Settings config = files.settings(kScoreFile);
  return {config.get<int>("true_token_id"), config.find<int>("false_token_id")};
}

}  // namespace foveal
