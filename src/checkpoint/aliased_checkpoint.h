#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "checkpoint/checkpoint.h"
#include "checkpoint/tensor_names.h"

namespace foveal {

/// Finds each tensor under its usual name or an alias, and remembers which have been read.
class AliasedCheckpoint final : public Checkpoint {
 public:
  AliasedCheckpoint(std::unique_ptr<Checkpoint> stored, std::vector<PrefixAlias> aliases);

  std::string name() const override { return stored_->name(); }
  std::string fingerprint() const override { return stored_->fingerprint(); }
  OpenFiles mapped_files() const override { return stored_->mapped_files(); }
  std::vector<std::string> tensors() const override { return stored_->tensors(); }
  std::optional<Shape> shape(const std::string& tensor) const override { return stored_->shape(find(tensor)); }
  void expect(const std::string& tensor, const Shape& expected) const override {
    stored_->expect(find(tensor), expected);
  }
  std::string stored_as(const std::string& tensor) const override { return stored_->stored_as(find(tensor)); }
  LazyTensor read(const std::string& tensor, const Slice& slice) const override;

  /// Puts `wrapper(stored)` in the place of the stored checkpoint.
  void wrap(const auto& wrapper) { stored_ = wrapper(std::move(stored_)); }

  /// The tensors that have not been read, apart from those of the `skipped` modules.
  std::vector<std::string> unread(const std::vector<std::string>& skipped) const;

 private:
  /// The usual name comes first.
  std::vector<std::string> spellings(const std::string& name) const;
  std::string find(const std::string& tensor) const;

  std::unique_ptr<Checkpoint> stored_;
  std::vector<PrefixAlias> aliases_;
  mutable std::set<std::string> read_;
};

}  // namespace foveal
