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
  /// One file of the folder, by any name.
  Safetensors(std::filesystem::path folder, const std::filesystem::path& file) : folder_(std::move(folder)) {
    add_file(file);
  }

  std::string name() const override { return folder_.string(); }
  std::string fingerprint() const override;
  OpenFiles mapped_files() const override { return files_; }
  /// FP8's scales count as part of their tensors.
  std::vector<std::string> tensors() const override;
  std::optional<Shape> shape(const std::string& tensor) const override;
  LazyTensor read(const std::string& tensor, const Slice& slice) const override;

  /// As the format spells it, such as "BF16" or "I32". Empty if there is no such tensor.
  std::string type(const std::string& tensor) const;
  /// All the bytes of a tensor of floats or of signed integers, which must not be empty.
  std::shared_ptr<const std::byte> map(const std::string& tensor) const;
  /// Refuses a tensor that does not hold signed integers.
  std::vector<std::int64_t> read_integers(const std::string& tensor) const;

 private:
  struct Entry {
    const File* file;
    std::string type;
    Shape shape;
    std::int64_t offset;
    std::int64_t bytes;
  };

  void add_file(const std::filesystem::path& path);
  LazyTensor read_scales(const std::string& tensor, std::optional<int> matrix) const;

  std::filesystem::path folder_;
  OpenFiles files_;
  std::map<std::string, Entry> entries_;
};

}  // namespace foveal
