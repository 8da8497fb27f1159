#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "checkpoint/gguf/header.h"

namespace foveal::gguf {

/// A GGUF file, or all the parts of a split one. The first part has the metadata.
class ModelFile {
 public:
  /// `path` may name any part.
  explicit ModelFile(const std::filesystem::path& path);
  explicit ModelFile(Header header) : first_(std::move(header)), files_{first_.file} {}

  /// Ollama calls every pre-tokenizer "default", and knows it by the architecture. This gives it its name.
  void name_default_pre_tokenizer(std::string_view name);

  /// The encoders, if they lie in the model's own file. Otherwise it is null.
  const std::shared_ptr<const ModelFile>& own_mmproj() const { return own_mmproj_; }

  const std::filesystem::path& path() const { return first_.file->path(); }
  std::string name() const { return path().string(); }
  const OpenFiles& files() const { return files_; }

  const Header& header() const { return first_; }
  const Settings& metadata() const { return first_.metadata; }
  std::string architecture() const { return metadata().get<std::string>("general.architecture"); }
  /// The full name of one of the architecture's keys, such as "llama.block_count".
  std::string key(std::string_view name) const { return architecture() + "." + std::string(name); }
  std::optional<int> find_token(std::string_view text) const;

  const std::map<std::string, StoredTensor>& tensors() const { return first_.tensors; }
  bool has(const std::string& tensor) const { return tensors().contains(tensor); }
  /// Refuses one that is missing.
  const StoredTensor& tensor(const std::string& name) const;

 private:
  Header first_;  ///< It takes in the tensors of the other parts.
  OpenFiles files_;
  std::shared_ptr<const ModelFile> own_mmproj_;
};

/// All the values of a small tensor of plain numbers.
std::vector<float> read_floats(const ModelFile& file, const std::string& tensor);

}  // namespace foveal::gguf
