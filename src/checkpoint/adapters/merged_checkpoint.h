#pragma once

#include <map>
#include <memory>
#include <set>

#include "checkpoint/adapters/adapter.h"
#include "checkpoint/adapters/merge.h"
#include "checkpoint/adapters/parameter_names.h"

namespace foveal {

/// A checkpoint with an adapter merged into it. It shows fused experts one by one, so that an adapter of either layout
/// fits a checkpoint of either. Of a tied pair it has both, if the adapter changes one.
class MergedCheckpoint final : public Checkpoint {
 public:
  /// Refuses an adapter with a tensor that matches nothing, or that has the wrong shape.
  MergedCheckpoint(std::unique_ptr<Checkpoint> base, std::shared_ptr<const Adapter> adapter, const TensorNames& names);

  std::string name() const override { return base_->name(); }
  std::string fingerprint() const override;
  OpenFiles mapped_files() const override;
  std::vector<std::string> tensors() const override;
  std::optional<Shape> shape(const std::string& tensor) const override;
  std::string stored_as(const std::string& tensor) const override;
  LazyTensor read(const std::string& tensor, const Slice& slice) const override;

 private:
  void list_base();
  void replace_whole(const std::string& key, const ParameterChange& change);
  void share_whole(const std::string& from, const std::string& to);
  void check_vocabulary() const;
  void attach_updates(const std::string& key, const ParameterChange& change);
  void share_token_rows();
  /// Refuses a key that the model lacks, as that of the adapter's tensor `wanted_by`.
  MergedTensor& match(const std::string& key, const std::string& wanted_by);
  const MergedTensor* find(const std::string& tensor) const;

  std::unique_ptr<Checkpoint> base_;
  std::shared_ptr<const Adapter> adapter_;
  ParameterKeys key_of_;
  std::map<std::string, const ParameterChange*> changes_;  ///< These two are by key.
  std::map<std::string, MergedTensor> merged_;
  std::set<std::string> names_;
  std::string added_twin_;  ///< The key of the one of a tied pair that the base does not store.
};

}  // namespace foveal
