#include "checkpoint/quantized/module_tensors.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "base/units.h"

namespace foveal::quantized {
namespace {

using enum Packing::Word;

constexpr std::int64_t kLongestSide = 1 << 24;
constexpr const char* kWholeModel = "download it again, or quantise the model again";

/// Finds what a module's tensors mean under one scheme after another.
class ModuleReader {
 public:
  ModuleReader(const Safetensors& stored, Layout layout, const std::string& module)
      : stored_(stored),
        layout_(layout),
        module_(module),
        is_compressed_tensors_(layout == Layout::kCompressedTensors),
        codes_(ModuleTensors::codes_of(stored, module).value_or("")),
        scales_(module + (is_compressed_tensors_ ? ".weight_scale" : ".scales")),
        zeros_(module + (is_compressed_tensors_ ? ".weight_zero_point" : ".qzeros")),
        indices_(module + (is_compressed_tensors_ ? ".weight_g_idx" : ".g_idx")) {
    require(scales_);
    if (!is_compressed_tensors_) require(zeros_);
  }

  /// Fills `out` if the shapes fit.
  bool fit(const Scheme& scheme, ModuleTensors& out) const {
    const Packing codes = packing_of_codes(scheme.bits);
    const Shape shape = matrix_shape(codes);
    const auto is_side = [](std::int64_t side) { return side > 0 && side <= kLongestSide; };
    if (shape.size() != 2 || !std::ranges::all_of(shape, is_side) || !holds(codes_, codes, shape)) return false;
    const std::int64_t rows = shape[0];
    const std::int64_t groups = scheme.group_size == 0 ? 1 : ceil_div<std::int64_t>(shape[1], scheme.group_size);

    const Shape scales = stored_.shape(scales_).value_or(Shape{});
    const bool is_shared = is_compressed_tensors_ && groups == 1 && is_one_value(scales);
    if (!is_shared && scales != (is_compressed_tensors_ ? Shape{rows, groups} : Shape{groups, rows})) return false;
    const Packing zeros = packing_of_zeros(codes.bits);
    const std::optional<Shape> zeros_shape = stored_.shape(zeros_);
    if (zeros_shape && !(is_shared ? is_one_value(*zeros_shape) && stored_.type(zeros_) == zeros.type()
                                   : holds(zeros_, zeros, {rows, groups}))) {
      return false;
    }
    const std::optional<Shape> indices = stored_.shape(indices_);
    if (indices && indices != Shape{shape[1]}) return false;

    out.scheme = scheme;
    out.rows = static_cast<int>(rows);
    out.columns = static_cast<int>(shape[1]);
    out.groups = static_cast<int>(groups);
    out.scale_rows = is_shared ? 1 : out.rows;
    out.codes = {codes_, codes};
    if (zeros_shape) out.zeros = {zeros_, zeros};
    out.scales = scales_;
    out.are_scales_transposed = !is_compressed_tensors_;
    if (indices) out.group_indices = indices_;
    return true;
  }

  /// Without these, the weights would be wrong with no sign of it.
  void require_parts(const ModuleTensors& fitted) const {
    if (!fitted.scheme.is_symmetric) require(zeros_);
    if (fitted.scheme.has_activation_order && fitted.groups > 1 && layout_ != Layout::kAwq) require(indices_);
  }

  [[noreturn]] void refuse_shapes(const std::vector<Scheme>& schemes) const {
    std::vector<std::string> found;
    for (const std::string& name : {codes_, scales_, zeros_, indices_}) {
      if (const std::optional<Shape> shape = stored_.shape(name)) {
        found.push_back(
            fmt::format("{} {} [{}]", name.substr(module_.size() + 1), stored_.type(name), fmt::join(*shape, ", ")));
      }
    }
    std::vector<std::string> meant;
    for (const Scheme& scheme : schemes) {
      const std::string groups = scheme.group_size == 0 ? "whole rows" : fmt::format("groups of {}", scheme.group_size);
      meant.push_back(fmt::format("{} bits in {}", scheme.bits, groups));
    }
    if (meant.empty()) meant.emplace_back("no quantised weights");
    refuse("in {}, {} has {}, where the config means {}; use the config that came with the weights", stored_.name(),
           module_, fmt::join(found, ", "), fmt::join(meant, " or "));
  }

 private:
  static bool is_one_value(const Shape& shape) { return std::ranges::count(shape, 1) == std::ssize(shape); }

  static Packing::Word word_of_awq(int bits) { return bits == 4 ? kInterleavedRows : kRows; }

  void require(const std::string& tensor) const {
    if (!stored_.shape(tensor)) refuse("{} has {} but no {}; {}", stored_.name(), codes_, tensor, kWholeModel);
  }

  bool holds(const std::string& tensor, const Packing& packing, const Shape& matrix) const {
    return stored_.type(tensor) == packing.type() && stored_.shape(tensor) == packing.shape(matrix[0], matrix[1]);
  }

  Packing packing_of_codes(int bits) const {
    if (!is_compressed_tensors_) return {bits, layout_ == Layout::kAwq ? word_of_awq(bits) : kColumns, true};
    return codes_.ends_with(".weight") ? Packing{8, kSignedByte} : Packing{bits, kColumns};
  }

  Packing packing_of_zeros(int bits) const {
    if (is_compressed_tensors_) return {bits, stored_.type(zeros_) == "I8" ? kSignedByte : kRows};
    return {bits, layout_ == Layout::kAwq ? word_of_awq(bits) : kRows, true,
            layout_ == Layout::kGptqV1 ? word_of(1, bits) : 0};
  }

  /// A last word may be only partly used, so another tensor has the say where there is one.
  Shape matrix_shape(const Packing& codes) const {
    const std::string recorded = module_ + ".weight_shape";
    if (codes.word == kColumns && stored_.shape(recorded) == Shape{2}) return stored_.read_integers(recorded);
    Shape shape = stored_.shape(codes_).value_or(Shape{});
    if (shape.size() != 2 || std::ranges::max(shape) > kLongestSide) return {};
    if (codes.is_transposed) std::swap(shape[0], shape[1]);
    shape[codes.packs_rows() ? 0 : 1] *= codes.per_word();
    if (const Shape indices = stored_.shape(indices_).value_or(Shape{}); indices.size() == 1) shape[1] = indices[0];
    return shape;
  }

  const Safetensors& stored_;
  Layout layout_;
  std::string module_;
  bool is_compressed_tensors_;
  std::string codes_;
  std::string scales_;
  std::string zeros_;
  std::string indices_;
};

}  // namespace

std::optional<std::string> ModuleTensors::codes_of(const Safetensors& stored, const std::string& module) {
  for (const char* leaf : {".qweight", ".weight_packed"}) {
    if (stored.shape(module + leaf)) return module + leaf;
  }
  if (stored.type(module + ".weight") == "I8") return module + ".weight";
  return {};
}

ModuleTensors::ModuleTensors(const Safetensors& stored, const QuantizationConfig& config,
                             const std::vector<Scheme>& schemes, const std::string& module) {
  const ModuleReader reader(stored, config.layout, module);
  std::vector<Scheme> fitting;
  std::ranges::copy_if(schemes, std::back_inserter(fitting),
                       [&](const Scheme& next) { return reader.fit(next, *this); });
  if (fitting.empty()) reader.refuse_shapes(schemes);

  const std::optional<Scheme> named = fitting.size() > 1 ? config.scheme_of(module) : std::nullopt;
  if (named && std::ranges::count(fitting, *named) > 0) fitting = {*named};
  // Of several that remain, only the tensors that all of them need are required.
  Scheme chosen = fitting.front();
  for (const Scheme& other : fitting) {
    if (groups > 1 && !group_indices && other.group_size != chosen.group_size) {
      refuse(
          "the config of {} does not say whether {} has groups of {} or of {}; use the config that came with the "
          "weights",
          stored.name(), module, chosen.group_size, other.group_size);
    }
    chosen.is_symmetric |= other.is_symmetric;
    chosen.has_activation_order &= other.has_activation_order;
  }
  reader.fit(chosen, *this);
  reader.require_parts(*this);
}

}  // namespace foveal::quantized
