#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "checkpoint/checkpoint.h"
#include "checkpoint/gguf/model_file.h"
#include "checkpoint/gguf/views.h"

namespace foveal::gguf {

/// The tensors of a model and of its mmproj, as transformers names and arranges them. One that has no view keeps its
/// own name.
class GgufCheckpoint final : public Checkpoint {
 public:
  /// The model comes first. Refuses a view that does not fit its tensor.
  GgufCheckpoint(std::vector<std::shared_ptr<const ModelFile>> files, Views views);

  std::string name() const override { return files_.front()->name(); }
  std::string fingerprint() const override;
  OpenFiles mapped_files() const override;
  std::vector<std::string> tensors() const override;
  std::optional<Shape> shape(const std::string& tensor) const override;
  void expect(const std::string& tensor, const Shape& expected) const override;
  std::string stored_as(const std::string& tensor) const override;
  LazyTensor read(const std::string& tensor, const Slice& slice) const override;

  std::optional<GroupFormat> format_of(const std::string& tensor) const;

 private:
  struct Found {
    const View* view = nullptr;
    const StoredTensor* stored = nullptr;
    std::optional<int> expert;
  };

  const StoredTensor* find_stored(const std::string& name) const;
  Found find(const std::string& tensor) const;
  void check(const View& view, const StoredTensor& stored, bool is_stack) const;

  std::vector<std::shared_ptr<const ModelFile>> files_;
  Views views_;
};

}  // namespace foveal::gguf
