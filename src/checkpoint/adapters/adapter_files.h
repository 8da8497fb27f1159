#pragma once

#include <filesystem>

#include "base/model_files.h"
#include "platform/folder_files.h"

namespace foveal {

/// A base model's small files, but for those that an adapter's folder brings: its tokenizer, its chat template, and the
/// settings of its processor and its sampling.
class AdapterFiles final : public ModelFiles {
 public:
  /// `base` must outlive this.
  AdapterFiles(const ModelFiles& base, const std::filesystem::path& folder);

  std::string name() const override { return base_.name(); }
  std::string name_of(std::string_view file) const override { return holder_of(file).name_of(file); }
  bool has(std::string_view file) const override { return holder_of(file).has(file); }
  std::string read(std::string_view file) const override;

 private:
  const ModelFiles& holder_of(std::string_view file) const;

  const ModelFiles& base_;
  FolderFiles own_;
  bool has_template_ = false;
};

}  // namespace foveal
