#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

// What llama.cpp's conventions let one tell from the names of GGUF files. A name may start with folders.
namespace foveal::gguf {

/// Whether this is a file that starts as a GGUF does, whatever its name.
bool is_gguf(const std::filesystem::path& path);

/// In any letter case.
bool has_gguf_extension(std::string_view name);

/// All the parts of a split file in order, from a name such as "model-00002-of-00003.gguf". Any other name is its own
/// only part.
std::vector<std::string> part_names(std::string_view name);

/// Whether the name is that of a file of encoders, such as "mmproj-F16.gguf".
bool is_mmproj_name(std::string_view name);

/// Such as "Q4_K_M", "UD-Q4_K_XL" or "F16", in capitals. Empty if the name does not tell.
std::string quantization_in_name(std::string_view name);

/// The letters and digits of a file's name, without its quantisation, its number as a part and the word "mmproj". A
/// model and its mmproj often have the same.
std::string model_in_name(std::string_view name);

/// False if a file with this quantisation always has tensors of a type that foveal cannot read.
bool may_be_readable(std::string_view quantization);

}  // namespace foveal::gguf
