#pragma once

#include <span>

#include "base/json.h"
#include "checkpoint/checkpoint.h"
#include "checkpoint/orbax/store.h"

namespace foveal::orbax {

/// An array in zarr's format 2 or 3: a grid of chunks that are compressed one by one. It throws `Damage`.
class ZarrArray {
 public:
  /// Reads its metadata. The store must outlive this.
  ZarrArray(const Store& store, std::string name);

  const std::string& name() const { return name_; }
  DType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  /// A chunk at the edge has this shape too, with padding.
  const Shape& chunk_shape() const { return chunk_shape_; }
  std::int64_t chunk_bytes() const { return bytes_of(chunk_shape_); }
  std::int64_t bytes() const { return bytes_of(shape_); }

  /// Decodes the chunk at this place in the grid. False if it is not stored.
  bool read_chunk(const Shape& place, std::span<std::byte> out) const;

 private:
  /// What is done to a run of little-endian values, in this order.
  struct Codecs {
    bool compressed = false;
    bool checksummed = false;
  };

  /// A stored value that holds a grid of chunks, and an index to them.
  struct Sharding {
    Shape chunks;
    bool index_first = false;
    bool index_checksummed = false;
  };

  void describe_zarr2(const Json& metadata);
  void describe_zarr3(const Json& metadata);
  static Codecs read_codecs(const Json& list);
  std::int64_t bytes_of(const Shape& shape) const;
  std::optional<Bytes> find_value(const Shape& place) const;
  std::optional<Bytes> find_in_shard(const Sharding& sharding, const Shape& place) const;

  const Store& store_;
  std::string name_;
  DType type_ = DType::kFloat32;
  Shape shape_;
  Shape chunk_shape_;
  Codecs codecs_;
  std::optional<Sharding> sharding_;
  std::string key_prefix_;
  std::string separator_;
};

}  // namespace foveal::orbax
