#include "checkpoint/safetensors.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "base/error.h"
#include "base/json.h"
#include "base/settings.h"
#include "base/units.h"
#include "platform/json_file.h"

namespace foveal {
namespace {

constexpr const char* kScalesSuffix = "_scale_inv";
constexpr std::int64_t kLengthBytes = 8;
constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;  // The format's own limit.

[[noreturn]] void refuse_damaged(const File& file, std::string_view cause) {
  refuse("{} is damaged: {}; download it again", file.path().string(), cause);
}

std::optional<DType> dtype_named(std::string_view name) {
  if (name == "F8_E4M3") return DType::kFloat8;
  if (name == "BF16") return DType::kBFloat16;
  if (name == "F16") return DType::kFloat16;
  if (name == "F32") return DType::kFloat32;
  return {};
}

/// 0 for any other type than a signed integer.
int integer_bytes(std::string_view type) {
  return type == "I8" ? 1 : type == "I16" ? 2 : type == "I32" ? 4 : type == "I64" ? 8 : 0;
}

template <class T>
std::vector<std::int64_t> widen_integers(const std::byte* bytes, std::int64_t size) {
  std::vector<T> values(size / sizeof(T));
  std::memcpy(values.data(), bytes, size);
  return {values.begin(), values.end()};
}

std::string read_text(const File& file, std::int64_t offset, std::int64_t bytes) {
  return {reinterpret_cast<const char*>(file.map(offset, bytes).get()), static_cast<std::size_t>(bytes)};
}

std::string read_header(const File& file) {
  if (file.size() <= kLengthBytes) refuse_damaged(file, fmt::format("it has only {} bytes", file.size()));
  const std::string start = read_text(file, 0, std::min<std::int64_t>(file.size(), 64));
  if (start.starts_with("version https://git-lfs")) {
    refuse("{} is a Git LFS pointer and not the weights; run `git lfs pull` in its folder", file.path().string());
  }
  std::uint64_t length = 0;
  std::memcpy(&length, start.data(), kLengthBytes);
  if (length == 0 || length > kMaxHeaderBytes) refuse_damaged(file, "it does not start with a safetensors header");
  const auto bytes = static_cast<std::int64_t>(length);
  if (kLengthBytes + bytes > file.size()) refuse_damaged(file, "it is cut off inside its header");
  return read_text(file, kLengthBytes, bytes);
}

bool fills(const Shape& shape, int value_bytes, std::int64_t bytes) {
  std::int64_t total = value_bytes;
  for (const std::int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(total, size, &total)) return false;
  }
  return total == bytes;
}

std::set<std::string> shard_names(const std::filesystem::path& index_path) {
  const Settings map = read_settings(index_path).section("weight_map");
  std::set<std::string> names;
  for (const auto& [tensor, name] : map.json().items()) {
    if (!name.is_string() || name.get<std::string>().find('/') != std::string::npos) {
      map.refuse_field(tensor, "the name of a file in the same folder");
    }
    names.insert(name.get<std::string>());
  }
  return names;
}

}  // namespace

Safetensors::Safetensors(const std::filesystem::path& folder) : folder_(folder) {
  const std::filesystem::path single = folder / "model.safetensors";
  const std::filesystem::path index = folder / "model.safetensors.index.json";
  if (exists(single)) {
    add_file(single);
    return;
  }
  if (!exists(index)) {
    refuse("{} has neither model.safetensors nor model.safetensors.index.json; download the model's weights", name());
  }
  for (const std::string& shard : shard_names(index)) {
    if (!exists(folder / shard)) refuse("{} is incomplete: {} is missing; download it again", name(), shard);
    add_file(folder / shard);
  }
}

void Safetensors::add_file(const std::filesystem::path& path) {
  const File& file = *files_.emplace_back(std::make_shared<const File>(path, File::Watched::kYes));
  const std::string text = read_header(file);
  const std::int64_t start = kLengthBytes + std::ssize(text);
  Json header;
  try {
    header = parse_json(text, "its header");
  } catch (const InputError&) {
    refuse_damaged(file, "its header is not JSON");
  }

  std::int64_t needed = 0;
  for (const auto& [tensor, fields] : header.items()) {
    if (tensor == "__metadata__") continue;
    try {
      const auto [begin, end] = fields.at("data_offsets").get<std::pair<std::int64_t, std::int64_t>>();
      Entry entry{&file, fields.at("dtype").get<std::string>(), fields.at("shape").get<Shape>(), 0, 0};
      const std::optional<DType> type = dtype_named(entry.type);
      const int value_bytes = type ? size_of(*type) : integer_bytes(entry.type);
      if (begin < 0 || end < begin || (value_bytes > 0 && !fills(entry.shape, value_bytes, end - begin))) {
        refuse_damaged(file, fmt::format("the bytes of {} do not match its shape", tensor));
      }
      needed = std::max(needed, end);
      entry.offset = start + std::min(begin, file.size());
      entry.bytes = end - begin;
      entries_.emplace(tensor, std::move(entry));
    } catch (const Json::exception&) {
      refuse_damaged(file, fmt::format("its header does not describe {}", tensor));
    }
  }
  if (needed > file.size() - start) {
    refuse_damaged(file, fmt::format("it is cut off, {} short", format_bytes(needed - (file.size() - start))));
  }
}

std::string Safetensors::fingerprint() const {
  std::string text;
  for (const auto& file : files_) {
    text += fmt::format("{} {} {}\n", canonical(file->path()).string(), file->size(), file->changed_ns());
  }
  return text;
}

std::vector<std::string> Safetensors::tensors() const {
  std::vector<std::string> names;
  for (const auto& [tensor, entry] : entries_) {
    if (!tensor.ends_with(kScalesSuffix)) names.push_back(tensor);
  }
  return names;
}

std::optional<Shape> Safetensors::shape(const std::string& tensor) const {
  const auto found = entries_.find(tensor);
  return found == entries_.end() ? std::nullopt : std::optional(found->second.shape);
}

std::string Safetensors::type(const std::string& tensor) const {
  const auto found = entries_.find(tensor);
  return found == entries_.end() ? "" : found->second.type;
}

std::shared_ptr<const std::byte> Safetensors::map(const std::string& tensor) const {
  const Entry& entry = entries_.at(tensor);
  return entry.file->map(entry.offset, entry.bytes);
}

std::vector<std::int64_t> Safetensors::read_integers(const std::string& tensor) const {
  const Entry& entry = entries_.at(tensor);
  const int size = integer_bytes(entry.type);
  if (size == 0) refuse_damaged(*entry.file, fmt::format("{} holds {} and not integers", tensor, entry.type));
  const auto widen = size == 1   ? widen_integers<std::int8_t>
                     : size == 2 ? widen_integers<std::int16_t>
                     : size == 4 ? widen_integers<std::int32_t>
                                 : widen_integers<std::int64_t>;
  return widen(map(tensor).get(), entry.bytes);
}

LazyTensor Safetensors::read(const std::string& tensor, const Slice& slice) const {
  const Entry& entry = entries_.at(tensor);
  const std::optional<DType> type = dtype_named(entry.type);
  if (!type) {
    refuse("{} holds {} as {}; use a release in BF16, F16, F32 or FP8", entry.file->path().string(), tensor,
           entry.type);
  }
  const Slice whole = Slice::whole(entry.shape, slice.matrix);
  invariant(!slice.matrix || (*slice.matrix >= 0 && *slice.matrix < entry.shape.front()));
  invariant(slice.first_row >= 0 && slice.rows > 0 && slice.first_row + slice.rows <= whole.rows);
  invariant(slice.first_column >= 0 && slice.columns > 0 && slice.first_column + slice.columns <= whole.columns);
  const std::int64_t value_bytes = size_of(*type);
  const std::int64_t stride = whole.columns * value_bytes;
  const std::int64_t first_row = std::int64_t{slice.matrix.value_or(0)} * whole.rows + slice.first_row;
  const std::int64_t offset = entry.offset + first_row * stride + slice.first_column * value_bytes;
  const auto scales = type == DType::kFloat8 ? std::optional(read_scales(tensor, slice.matrix)) : std::nullopt;
  // A mapping of its own leaves memory as soon as the tensor is packed.
  const auto load = [=, type = *type, file = entry.file] {
    return HostTensor{.type = type,
                      .rows = slice.rows,
                      .columns = slice.columns,
                      .stride_bytes = stride,
                      .bytes = file->map(offset, (slice.rows - 1) * stride + slice.columns * value_bytes),
                      .scales = scales ? std::make_shared<const HostTensor>(scales->load()) : nullptr,
                      .first_row = slice.first_row,
                      .first_column = slice.first_column};
  };
  return {slice.rows, slice.columns, load};
}

LazyTensor Safetensors::read_scales(const std::string& tensor, std::optional<int> matrix) const {
  const std::string scales = tensor + kScalesSuffix;
  const std::size_t stack_axes = matrix ? 1 : 0;
  Shape blocks = entries_.at(tensor).shape;
  for (std::size_t axis = stack_axes; axis < blocks.size(); ++axis) {
    blocks[axis] = ceil_div<std::int64_t>(blocks[axis], kScaleBlock);
  }
  if (blocks.size() != stack_axes + 2 || shape(scales) != blocks) {
    refuse(
        "{} holds {} in FP8, but no {} with a scale for each block of {}x{}; use the model's own FP8 or BF16 release",
        name(), tensor, scales, kScaleBlock, kScaleBlock);
  }
  return read(scales, Slice::whole(blocks, matrix));
}

}  // namespace foveal
