#pragma once

#include <filesystem>
#include <map>

#include "checkpoint/checkpoint.h"
#include "platform/file.h"

namespace foveal {

/// A folder with model.safetensors, or with shards and their index. Opening checks every header against its file.
class Safetensors final : public Checkpoint {
 public:
  explicit Safetensors(const std::filesystem::path& folder);

  std::string name() const override { return folder_.string(); }
  std::string fingerprint() const override;
  OpenFiles mapped_files() const override { return files_; }
  /// FP8's scales count as part of their tensors.
  std::vector<std::string> tensors() const override;
  std::optional<Shape> shape(const std::string& tensor) const override;
  LazyTensor read(const std::string& tensor, const Slice& slice) const override;

 private:
  struct Entry {
    const File* file;
    std::string type;
    Shape shape;
    std::int64_t offset;
  };

  void add_file(const std::filesystem::path& path);
  LazyTensor read_scales(const std::string& tensor, std::optional<int> matrix) const;

  std::filesystem::path folder_;
  OpenFiles files_;
  std::map<std::string, Entry> entries_;
};

}  // namespace foveal
