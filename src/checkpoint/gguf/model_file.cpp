#include "checkpoint/gguf/model_file.h"

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "checkpoint/gguf/file_names.h"
#include "checkpoint/gguf/ollama_dialect.h"

namespace foveal::gguf {
namespace {

/// A file that was merged from its parts says 0.
int count_parts(const Header& header) { return std::max(1, header.metadata.get("split.count", 1)); }

void check_part_name(const Header& header) {
  const std::string name = header.file->path().filename().string();
  const std::vector<std::string> names = part_names(name);
  const int count = count_parts(header);
  const std::int64_t number = header.metadata.get("split.no", 0);
  if (count == std::ssize(names) && number >= 0 && number < count && names[number] == name) return;
  refuse("{} holds part {} of {}, which its name does not say; end each part's name as in -00001-of-{:05}.gguf",
         header.file->path().string(), number + 1, count, count);
}

Header read_part(const std::filesystem::path& any_part, int index) {
  const std::vector<std::string> names = part_names(any_part.filename().string());
  const std::filesystem::path part = any_part.parent_path() / names[index];
  if (!exists(part)) {
    refuse("{} is one of {} parts, and {} is missing; download all the parts into one folder", any_part.string(),
           names.size(), names[index]);
  }
  Header header = Header::read(part);
  check_part_name(header);
  return header;
}

/// The metadata tells whether a file is split, since a merged one may have kept the name of a part.
Header read_first_part(const std::filesystem::path& path) {
  Header header = Header::read(path);
  if (count_parts(header) == 1) return header;
  check_part_name(header);
  if (header.metadata.get("split.no", 0) == 0) return header;
  return read_part(path, 0);
}

}  // namespace

ModelFile::ModelFile(const std::filesystem::path& path) : ModelFile(read_first_part(path)) {
  for (int index = 1; index < count_parts(first_); ++index) {
    Header part = read_part(path, index);
    files_.push_back(part.file);
    first_.tensors.merge(part.tensors);
    if (!part.tensors.empty()) {
      refuse("{} has {}, as an earlier part does; use the parts of one model", part.file->path().string(),
             part.tensors.begin()->first);
    }
  }
  if (const auto count = metadata().find<int>("split.tensors.count"); count && *count != std::ssize(tensors())) {
    refuse("{} should have {} tensors, and its parts have {}; use the parts of one model", name(), *count,
           tensors().size());
  }
  respell_ollama_model(first_);
  if (std::optional<Header> tower = take_ollama_tower(first_)) {
    own_mmproj_ = std::make_shared<const ModelFile>(*std::move(tower));
  }
}

void ModelFile::name_default_pre_tokenizer(std::string_view name) {
  constexpr const char* kKey = "tokenizer.ggml.pre";
  if (name.empty() || metadata().get<std::string>(kKey, "") != "default") return;
  Json named = metadata().json();
  named[kKey] = name;
  first_.metadata = Settings::parse(named.dump(), metadata().file());
}

std::optional<int> ModelFile::find_token(std::string_view text) const {
  const Strings tokens = first_.strings("tokenizer.ggml.tokens");
  const auto found = std::ranges::find(tokens.items, text);
  return found == tokens.items.end() ? std::nullopt : std::optional<int>(found - tokens.items.begin());
}

const StoredTensor& ModelFile::tensor(const std::string& name) const {
  if (!has(name)) refuse("{} has no tensor {}; use the file of a whole model", this->name(), name);
  return tensors().at(name);
}

std::vector<float> read_floats(const ModelFile& file, const std::string& tensor) {
  const StoredTensor& stored = file.tensor(tensor);
  if (stored.type->format || stored.weights > 1 << 16) {
    refuse_damaged_file(file.path(), fmt::format("{} is no short list of plain numbers", tensor));
  }
  const std::int64_t bytes = stored.type->bytes_of(stored.weights);
  return HostTensor{stored.type->plain, 1, static_cast<int>(stored.weights), bytes,
                    stored.file->map(stored.offset, bytes)}
      .to_floats();
}

}  // namespace foveal::gguf
