#include "checkpoint/orbax/zarr.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "base/units.h"
#include "checkpoint/orbax/wire.h"

namespace foveal::orbax {
namespace {

// Far above any model's.
constexpr std::size_t kMostAxes = 8;
constexpr std::int64_t kMostValues = std::int64_t{1} << 40;
constexpr std::int64_t kMostChunks = 1 << 20;
constexpr std::uint64_t kNotStored = ~std::uint64_t{0};

std::int64_t count_values(const Shape& shape, std::int64_t most) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (size < 1 || size > most / count) damaged("it has an empty or impossibly large shape");
    count *= size;
  }
  return count;
}

Shape read_shape(const Json& sizes, std::optional<std::size_t> axes = {}) {
  if (!std::ranges::all_of(sizes, &Json::is_number_integer)) damaged("a shape of it is not whole numbers");
  auto shape = sizes.get<Shape>();
  if (shape.empty() || shape.size() > kMostAxes || shape.size() != axes.value_or(shape.size())) {
    damaged("a shape of it has {} axes", shape.size());
  }
  count_values(shape, kMostValues);
  return shape;
}

DType read_type(const Json& name) {
  if (name == "bfloat16") return DType::kBFloat16;
  if (name == "float16" || name == "<f2") return DType::kFloat16;
  if (name == "float32" || name == "<f4") return DType::kFloat32;
  damaged("it holds {}, and foveal reads only bfloat16, float16 and float32", name.dump());
}

Json configuration_of(const Json& extension) { return extension.value("configuration", Json::object()); }

}  // namespace

ZarrArray::ZarrArray(const Store& store, std::string name) : store_(store), name_(std::move(name)) {
  try {
    if (const std::optional<Bytes> metadata = store.find(name_ + "/zarr.json")) {
      describe_zarr3(parse_json(metadata->view, "its zarr.json"));
    } else if (const std::optional<Bytes> older = store.find(name_ + "/.zarray")) {
      describe_zarr2(parse_json(older->view, "its .zarray"));
    } else {
      damaged("its zarr metadata is missing");
    }
  } catch (const Json::exception&) {
    damaged("its zarr metadata does not describe an array");
  }
  Shape grid;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) grid.push_back(ceil_div(shape_[axis], chunk_shape_[axis]));
  count_values(grid, kMostChunks);
  // Padding is decoded too, so a tiny array must not claim huge chunks.
  if (chunk_bytes() > std::max<std::int64_t>(4 * bytes(), 1 << 24)) damaged("its chunks are far larger than itself");
}

void ZarrArray::describe_zarr2(const Json& metadata) {
  type_ = read_type(metadata.at("dtype"));
  shape_ = read_shape(metadata.at("shape"));
  chunk_shape_ = read_shape(metadata.at("chunks"), shape_.size());
  separator_ = metadata.value("dimension_separator", ".");
  const Json& compressor = metadata.at("compressor");
  codecs_.compressed = !compressor.is_null();
  if (codecs_.compressed && compressor.at("id") != "zstd") damaged("it has the codec {}", compressor.at("id").dump());
  if (metadata.at("order") != "C" || !metadata.at("filters").empty()) damaged("it has filters or Fortran's order");
}

void ZarrArray::describe_zarr3(const Json& metadata) {
  type_ = read_type(metadata.at("data_type"));
  shape_ = read_shape(metadata.at("shape"));
  chunk_shape_ = read_shape(metadata.at("chunk_grid").at("configuration").at("chunk_shape"), shape_.size());
  const Json& keys = metadata.at("chunk_key_encoding");
  const bool as_in_zarr2 = keys.at("name") == "v2";
  separator_ = configuration_of(keys).value("separator", as_in_zarr2 ? "." : "/");
  key_prefix_ = as_in_zarr2 ? "" : "c" + separator_;

  const Json& codecs = metadata.at("codecs");
  if (codecs.size() != 1 || codecs.at(0).at("name") != "sharding_indexed") {
    codecs_ = read_codecs(codecs);
    return;
  }
  const Json shard = configuration_of(codecs.at(0));
  codecs_ = read_codecs(shard.at("codecs"));
  Sharding sharding{.chunks = chunk_shape_,
                    .index_first = shard.value("index_location", "end") == "start",
                    .index_checksummed = read_codecs(shard.at("index_codecs")).checksummed};
  chunk_shape_ = read_shape(shard.at("chunk_shape"), shape_.size());
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    if (sharding.chunks[axis] % chunk_shape_[axis] != 0) damaged("its chunks do not fill its shards");
    sharding.chunks[axis] /= chunk_shape_[axis];
  }
  sharding_ = std::move(sharding);
}

ZarrArray::Codecs ZarrArray::read_codecs(const Json& list) {
  Codecs codecs;
  for (const Json& codec : list) {
    const Json& name = codec.at("name");
    if (name == "zstd" && !codecs.compressed && !codecs.checksummed) {
      codecs.compressed = true;
    } else if (name == "crc32c" && !codecs.checksummed) {
      codecs.checksummed = true;
    } else if (name != "bytes" || configuration_of(codec).value("endian", "little") != "little") {
      damaged("it has the codec {}", codec.dump());
    }
  }
  return codecs;
}

std::int64_t ZarrArray::bytes_of(const Shape& shape) const { return size_of(type_) * count_values(shape, kMostValues); }

std::optional<Bytes> ZarrArray::find_value(const Shape& place) const {
  return store_.find(fmt::format("{}/{}{}", name_, key_prefix_, fmt::join(place, separator_)));
}

std::optional<Bytes> ZarrArray::find_in_shard(const Sharding& sharding, const Shape& place) const {
  Shape shard_place;
  std::int64_t entry = 0;
  for (std::size_t axis = 0; axis < place.size(); ++axis) {
    shard_place.push_back(place[axis] / sharding.chunks[axis]);
    entry = entry * sharding.chunks[axis] + place[axis] % sharding.chunks[axis];
  }
  const std::optional<Bytes> shard = find_value(shard_place);
  if (!shard) return {};
  const std::uint64_t index_bytes =
      16 * count_values(sharding.chunks, kMostChunks) + (sharding.index_checksummed ? 4 : 0);
  const Bytes index = shard->part(sharding.index_first ? 0 : shard->view.size() - index_bytes, index_bytes, "a shard");
  Cursor in(sharding.index_checksummed ? without_checksum(index.view) : index.view);
  in.take(16 * entry);
  const std::uint64_t offset = in.fixed(8);
  return offset == kNotStored ? std::nullopt : std::optional(shard->part(offset, in.fixed(8), "a shard"));
}

bool ZarrArray::read_chunk(const Shape& place, std::span<std::byte> out) const {
  const std::optional<Bytes> stored = sharding_ ? find_in_shard(*sharding_, place) : find_value(place);
  if (!stored) return false;
  const std::string_view encoded = codecs_.checksummed ? without_checksum(stored->view) : stored->view;
  if (codecs_.compressed) {
    decompress(encoded, out);
  } else if (encoded.size() == out.size()) {
    std::memcpy(out.data(), encoded.data(), out.size());
  } else {
    damaged("a chunk has {} bytes and not {}", encoded.size(), out.size());
  }
  return true;
}

}  // namespace foveal::orbax
