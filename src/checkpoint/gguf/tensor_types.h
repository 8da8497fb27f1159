#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/host_tensor.h"

namespace foveal::gguf {

/// One of ggml's ways to store numbers. A row is a whole number of blocks.
struct TensorType {
  std::uint32_t number;
  std::string_view name;
  int block_weights;
  int block_bytes;
  DType plain = DType::kFloat32;  ///< Of a type without a `format`.
  std::optional<GroupFormat> format;
  /// Fills the start of a row that has room for these blocks.
  void (*unpack)(const std::uint8_t* blocks, int count, GroupedRow& out) = nullptr;

  std::int64_t bytes_of(std::int64_t weights) const { return weights / block_weights * block_bytes; }
};

/// Null for a type that foveal cannot read.
const TensorType* find_type(std::uint32_t number);

/// Of a type that foveal cannot read, such as "IQ2_XXS".
std::string name_of_lacking_type(std::uint32_t number);

/// llama.cpp's name for a `general.file_type`, such as "Q4_K_M". Empty if it is not known.
std::string_view name_of_file_type(int number);

}  // namespace foveal::gguf
