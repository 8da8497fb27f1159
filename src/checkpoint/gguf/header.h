#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/settings.h"
#include "checkpoint/checkpoint.h"
#include "checkpoint/gguf/tensor_types.h"
#include "platform/file.h"

// The header of one GGUF file, version 2 or 3, as ggml's docs/gguf.md describes it.
namespace foveal::gguf {

struct StoredTensor {
  std::shared_ptr<const File> file;
  const TensorType* type = nullptr;
  Shape shape;  ///< With the longest stride first, as in PyTorch. The file lists the axes the other way round.
  std::int64_t offset = 0;
  std::int64_t weights = 0;
};

/// A long array of the metadata, such as the tokens. It stays in the file until it is needed.
struct StoredList {
  std::uint32_t type = 0;
  std::int64_t count = 0;
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
};

struct Strings {
  std::shared_ptr<const std::byte> owner;
  std::vector<std::string_view> items;
};

struct Header {
  /// Every tensor is checked to lie inside the file, apart from the others, and to have a type that foveal reads.
  static Header read(const std::filesystem::path& path);

  // A list that is missing is empty.
  Strings strings(const std::string& key) const;
  std::vector<int> integers(const std::string& key) const;

  std::shared_ptr<const File> file;
  Settings metadata;  ///< All but the `lists`.
  std::map<std::string, StoredList> lists;
  std::map<std::string, StoredTensor> tensors;
};

[[noreturn]] void refuse_damaged_file(const std::filesystem::path& path, std::string_view cause);

}  // namespace foveal::gguf
