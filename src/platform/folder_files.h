#pragma once

#include <filesystem>
#include <utility>

#include "base/model_files.h"
#include "platform/file.h"

namespace foveal {

/// The files of a model that lies in a folder.
class FolderFiles final : public ModelFiles {
 public:
  explicit FolderFiles(std::filesystem::path folder) : folder_(std::move(folder)) {}

  std::string name() const override { return folder_.string(); }
  std::string name_of(std::string_view file) const override { return (folder_ / file).string(); }
  bool has(std::string_view file) const override { return exists(folder_ / file); }
  std::string read(std::string_view file) const override { return read_file(folder_ / file); }

 private:
  std::filesystem::path folder_;
};

}  // namespace foveal
