#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace foveal::orbax {

/// How an array's axes become those of the Hugging Face tensor.
enum class Arrangement {
  kAsStored,
  kFlat,            ///< A bias, which may have an axis of heads.
  kInputAxisFirst,  ///< A kernel: the inputs, then one or two axes of outputs.
  kOutputAxisLast,  ///< Attention's output kernel: heads, their size, then the outputs.
  kConvolution,     ///< The window, the inputs, then the outputs.
};

/// A module under both names. `#` is a number, `*` is query, key and value in turn, and `leaf` is what MaxText calls
/// the module's weight.
struct Module {
  std::string_view theirs;
  std::string_view maxtext;
  std::string_view leaf = "kernel";
  Arrangement arrangement = Arrangement::kInputAxisFirst;
  std::string_view their_leaf = ".weight";
};

/// A norm.
constexpr Module scale(std::string_view theirs, std::string_view maxtext) {
  return {theirs, maxtext, "scale", Arrangement::kAsStored};
}

/// Modules under both prefixes.
struct Section {
  std::string theirs;
  std::string_view maxtext;
  std::span<const Module> modules;
};

/// What MaxText calls the tensors of one family.
using Names = std::vector<Section>;

/// The modules of a layer with attention, and an MLP or experts.
std::span<const Module> usual_layer();

/// Those of a decoder and of its `lm_head`. The first two arguments are prefixes, such as "model." and "".
Names decoder_names(const std::string& decoder, const std::string& above_head,
                    std::span<const Module> layer = usual_layer());

/// Every tensor with one of these names that a checkpoint `has`.
std::vector<std::string> list_tensors(const Names& names, const std::function<bool(const std::string&)>& has);

/// Where MaxText keeps one of Hugging Face's tensors.
struct Origin {
  std::vector<std::string> arrays;  ///< The tensor's rows are those of each in turn.
  Arrangement arrangement = Arrangement::kAsStored;
  std::optional<int> layer;  ///< Of the decoder. Then the arrays' names go on from `decoder.layers_N.`.
  std::optional<int> expert;
  std::optional<int> half;  ///< Of the outputs, if the checkpoint has joined gate and up as `wi`.
};

/// Empty for a tensor that MaxText does not convert. Experts go by their names one by one.
std::optional<Origin> origin_of(const Names& names, std::string_view tensor);

/// An array's name without the root of its tree, and with layers written `layers_N`. Empty if it is no weight.
std::string plain_name(const std::vector<std::string>& path);

}  // namespace foveal::orbax
