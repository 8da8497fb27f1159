#include "checkpoint/gguf/header.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <climits>
#include <cstring>

#include "base/error.h"
#include "base/json.h"
#include "base/units.h"

namespace foveal::gguf {
namespace {

// Released models have headers of 11 MB, 60 keys and 1,200 tensors at most.
constexpr std::int64_t kMostHeaderBytes = 128 << 20;
constexpr std::int64_t kMostKeys = 4096;
constexpr std::int64_t kMostTensors = 1 << 16;
constexpr std::int64_t kMostListItems = 1 << 22;
constexpr std::int64_t kMostNameBytes = 1024;
constexpr std::int64_t kMostTextValueBytes = 1 << 20;
/// Arrays of numbers that are longer than this, all together, stay in the file.
constexpr std::int64_t kMostInlineNumbers = 1 << 16;

enum ValueType : std::uint32_t { kU8, kI8, kU16, kI16, kU32, kI32, kF32, kBool, kString, kArray, kU64, kI64, kF64 };

/// Reads a range of a file from its start, and refuses to pass its end.
class Cursor {
 public:
  Cursor(const File& file, std::int64_t offset, std::int64_t bytes)
      : file_(file), mapped_(bytes > 0 ? file.map(offset, bytes) : nullptr), size_(bytes) {}

  std::string_view take(std::uint64_t bytes) {
    if (bytes > static_cast<std::uint64_t>(size_ - place_)) {
      if (size_ < kMostHeaderBytes) damaged("it is cut off inside its header");
      damaged(fmt::format("its header passes the limit of {}", format_bytes(kMostHeaderBytes)));
    }
    const char* start = reinterpret_cast<const char*>(mapped_.get()) + place_;
    place_ += static_cast<std::int64_t>(bytes);
    return {start, bytes};
  }

  template <class T>
  T number() {
    T value;
    const std::string_view bytes = take(sizeof value);
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  std::int64_t count(std::int64_t most, std::string_view what) {
    const auto value = number<std::uint64_t>();
    if (value > static_cast<std::uint64_t>(most)) {
      damaged(fmt::format("it claims {} {}, and the limit is {}", value, what, most));
    }
    return static_cast<std::int64_t>(value);
  }

  std::string_view text() { return take(number<std::uint64_t>()); }

  /// Errors print names, so these must be plain text.
  std::string name() {
    std::string name(take(count(kMostNameBytes, "bytes in a name")));
    std::ranges::replace_if(name, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
    return name;
  }

  Json scalar(std::uint32_t type) {
    switch (type) {
      case kU8:
        return number<std::uint8_t>();
      case kI8:
        return number<std::int8_t>();
      case kU16:
        return number<std::uint16_t>();
      case kI16:
        return number<std::int16_t>();
      case kU32:
        return number<std::uint32_t>();
      case kI32:
        return number<std::int32_t>();
      case kU64:
        return number<std::uint64_t>();
      case kI64:
        return number<std::int64_t>();
      case kF32:
        return as_written(number<float>());
      case kF64:
        return number<double>();
      case kBool:
        return number<std::uint8_t>() != 0;
      default:
        damaged(fmt::format("its metadata has a value of the unexpected type {}", type));
    }
  }

  StoredList skip_list(std::uint32_t type, std::int64_t count) {
    const std::int64_t start = place_;
    if (type == kString) {
      for (std::int64_t item = 0; item < count; ++item) text();
    } else if (count > 0) {
      scalar(type);
      take((count - 1) * (place_ - start));
    }
    return {type, count, start, place_ - start};
  }

  [[noreturn]] void damaged(std::string_view cause) const { refuse_damaged_file(file_.path(), cause); }
  std::int64_t place() const { return place_; }
  const std::shared_ptr<const std::byte>& owner() const { return mapped_; }

 private:
  /// A temperature of 0.7 should not become 0.699999988.
  static double as_written(float value) {
    const std::string shortest = fmt::format("{}", value);
    double written = value;
    std::from_chars(shortest.data(), shortest.data() + shortest.size(), written);
    return written;
  }

  const File& file_;
  std::shared_ptr<const std::byte> mapped_;
  std::int64_t size_;
  std::int64_t place_ = 0;
};

void check_start(const File& file, Cursor& cursor) {
  const std::string path = file.path().string();
  const std::string start = file.peek(32);
  if (start.starts_with("version https://git-lfs")) {
    refuse("{} is a Git LFS pointer and not the weights; run `git lfs pull` in its folder", path);
  }
  if (!start.starts_with("GGUF")) cursor.damaged("it does not start as a GGUF file does");
  cursor.take(4);
  const auto version = cursor.number<std::uint32_t>();
  if (version != 0 && version % 0x10000 == 0) refuse("{} is a big-endian GGUF file; use a little-endian one", path);
  if (version != 2 && version != 3) {
    refuse("{} has GGUF version {}, and foveal reads versions 2 and 3; convert the model again", path, version);
  }
}

Settings read_metadata(Cursor& cursor, std::int64_t keys, const File& file, std::map<std::string, StoredList>& lists) {
  Json metadata = Json::object();
  std::int64_t inline_numbers = 0;
  for (std::int64_t index = 0; index < keys; ++index) {
    const std::string key = cursor.name();
    if (metadata.contains(key) || lists.contains(key)) cursor.damaged(fmt::format("it has the key {} twice", key));
    const auto type = cursor.number<std::uint32_t>();
    if (type == kString) {
      // Some files hold a whole tokenizer.json that nothing reads. Where a text is needed, its size is refused.
      const std::string_view text = cursor.text();
      metadata[key] = std::ssize(text) <= kMostTextValueBytes ? Json(text) : Json{{"too many bytes", text.size()}};
    } else if (type != kArray) {
      metadata[key] = cursor.scalar(type);
    } else {
      const auto item_type = cursor.number<std::uint32_t>();
      const std::int64_t count = cursor.count(kMostListItems, "items in a list");
      if (item_type == kString || key.starts_with("tokenizer.") || inline_numbers + count > kMostInlineNumbers) {
        lists[key] = cursor.skip_list(item_type, count);
        continue;
      }
      inline_numbers += count;
      Json& items = metadata[key] = Json::array();
      for (std::int64_t item = 0; item < count; ++item) {
        const Json value = cursor.scalar(item_type);
        items.push_back(value.is_boolean() ? Json(value ? 1 : 0) : value);
      }
    }
  }
  return Settings::parse(metadata.dump(-1, ' ', false, Json::error_handler_t::replace), file.path().string());
}

/// Its offset counts from the start of the data.
StoredTensor read_tensor(Cursor& cursor, const std::string& name, const std::shared_ptr<const File>& file) {
  StoredTensor tensor{.file = file, .weights = 1};
  const auto axes = cursor.number<std::uint32_t>();
  if (axes < 1 || axes > 4) cursor.damaged(fmt::format("{} has {} axes", name, axes));
  for (std::uint32_t axis = 0; axis < axes; ++axis) {
    const auto size = cursor.number<std::int64_t>();
    if (size < 1 || size > INT_MAX || tensor.weights > (std::int64_t{1} << 40) / size) {
      cursor.damaged(fmt::format("{} has an impossible shape", name));
    }
    tensor.weights *= size;
    tensor.shape.insert(tensor.shape.begin(), size);
  }
  const auto type = cursor.number<std::uint32_t>();
  tensor.type = find_type(type);
  if (tensor.type == nullptr) {
    refuse(
        "{} holds {} as {}, which foveal cannot read; use another quantisation, such as Q4_K_M, IQ4_XS, Q2_K or Q8_0",
        file->path().string(), name, name_of_lacking_type(type));
  }
  if (tensor.shape.back() % tensor.type->block_weights != 0) {
    cursor.damaged(fmt::format("the rows of {} are not whole blocks of {}", name, tensor.type->name));
  }
  tensor.offset = cursor.count(std::int64_t{1} << 48, "bytes before a tensor");
  return tensor;
}

/// Tensors that shared their bytes would let a small file fill the memory.
void place_tensors(Header& header, const Cursor& cursor) {
  const std::int64_t alignment = header.metadata.count("general.alignment", 1 << 30, 32);
  if (!std::has_single_bit(static_cast<std::uint64_t>(alignment))) cursor.damaged("its alignment is no power of two");
  std::multimap<std::int64_t, const std::string*> in_order;
  for (const auto& [name, tensor] : header.tensors) in_order.emplace(tensor.offset, &name);
  std::int64_t end = 0;
  for (const auto& [offset, name] : in_order) {
    StoredTensor& tensor = header.tensors.at(*name);
    if (offset % alignment != 0) cursor.damaged(fmt::format("{} is not aligned", *name));
    tensor.offset += round_up(cursor.place(), alignment);
    if (tensor.offset < end) cursor.damaged(fmt::format("{} overlaps another tensor", *name));
    end = tensor.offset + tensor.type->bytes_of(tensor.weights);
  }
  if (const std::int64_t missing = end - header.file->size(); missing > 0) {
    cursor.damaged(fmt::format("it is cut off, {} short", format_bytes(missing)));
  }
}

}  // namespace

void refuse_damaged_file(const std::filesystem::path& path, std::string_view cause) {
  refuse("{} is damaged: {}; download it again", path.string(), cause);
}

Header Header::read(const std::filesystem::path& path) {
  const auto file = std::make_shared<const File>(path, File::Watched::kYes);
  Cursor cursor(*file, 0, std::min(file->size(), kMostHeaderBytes));
  check_start(*file, cursor);
  const std::int64_t tensors = cursor.count(kMostTensors, "tensors");
  const std::int64_t keys = cursor.count(kMostKeys, "keys");
  std::map<std::string, StoredList> lists;
  Header header{file, read_metadata(cursor, keys, *file, lists), std::move(lists)};
  for (std::int64_t index = 0; index < tensors; ++index) {
    const std::string name = cursor.name();
    if (!header.tensors.emplace(name, read_tensor(cursor, name, file)).second) {
      cursor.damaged(fmt::format("it has the tensor {} twice", name));
    }
  }
  place_tensors(header, cursor);
  return header;
}

Strings Header::strings(const std::string& key) const {
  if (!lists.contains(key)) return {};
  const StoredList& list = lists.at(key);
  Cursor cursor(*file, list.offset, list.bytes);
  if (list.type != kString) cursor.damaged(fmt::format("{} is no list of strings", key));
  Strings strings{cursor.owner(), std::vector<std::string_view>(list.count)};
  for (std::string_view& item : strings.items) item = cursor.text();
  return strings;
}

std::vector<int> Header::integers(const std::string& key) const {
  if (!lists.contains(key)) return {};
  const StoredList& list = lists.at(key);
  Cursor cursor(*file, list.offset, list.bytes);
  if (list.type != kI32 && list.type != kU32) cursor.damaged(fmt::format("{} is no list of 32-bit integers", key));
  std::vector<int> integers(list.count);
  for (int& item : integers) item = cursor.number<std::int32_t>();
  return integers;
}

}  // namespace foveal::gguf
