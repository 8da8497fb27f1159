#pragma once

#include <map>

#include "checkpoint/orbax/view.h"

namespace foveal::orbax {

/// A MaxText checkpoint, whose arrays are given as Hugging Face's tensors. One thread at a time.
class Orbax final : public Checkpoint {
 public:
  /// `folder` is the one that `locate` gives.
  Orbax(const std::filesystem::path& folder, Names names);
  /// Of any files. They have no fingerprint.
  Orbax(std::filesystem::path folder, Names names, std::unique_ptr<Store> files);

  std::string name() const override { return folder_.string(); }
  std::string fingerprint() const override;
  std::vector<std::string> tensors() const override;
  std::optional<Shape> shape(const std::string& tensor) const override;
  std::string stored_as(const std::string& tensor) const override;
  LazyTensor read(const std::string& tensor, const Slice& slice) const override;

  /// The arrays that hold no tensor of the family.
  std::vector<std::string> unnamed_arrays() const;

  /// How many times a chunk has been decoded.
  int chunks_opened() const { return chunks_opened_; }

 private:
  class Chunk;

  /// The array, under its plain name, that holds a part of a tensor.
  struct Holder {
    std::string name;
    std::optional<int> scanned_layer;
    bool joined = false;
  };

  void read_tree();
  Holder holder_of(const Origin& origin, const std::string& array) const;
  const ZarrArray& array(const std::string& name) const;
  /// Empty if any part is missing.
  std::vector<ArrayView> views_of(const std::string& tensor) const;
  std::shared_ptr<Chunk> chunk(const ArrayView& view, const Shape& place) const;
  [[noreturn]] void refuse_unreadable(std::string_view part, const InputError& cause) const;

  std::filesystem::path folder_;
  Names names_;
  std::unique_ptr<Store> files_;
  std::unique_ptr<Store> database_;  ///< Null if the arrays are plain files.
  bool stores_every_chunk_ = false;
  int cycle_ = 0;  ///< Layers of different kinds are scanned in blocks of so many, each with arrays of its own.
  std::map<std::string, std::string> stored_names_;  ///< By their plain names.

  mutable std::map<std::string, ZarrArray> arrays_;
  mutable std::map<std::pair<const ZarrArray*, Shape>, std::weak_ptr<Chunk>> chunks_;
  /// Tensors that a slice still holds. A matrix may be made of a hundred slices of one.
  mutable std::map<std::string, std::weak_ptr<std::byte>> gathered_;
  mutable std::vector<std::shared_ptr<Chunk>> small_chunks_;
  mutable int chunks_opened_ = 0;
};

}  // namespace foveal::orbax
