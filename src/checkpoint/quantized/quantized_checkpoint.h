#pragma once

#include <map>

#include "checkpoint/quantized/quantized_matrix.h"

namespace foveal::quantized {

/// Safetensors in which each quantised module has a `weight`, in place of its codes, scales and zero points.
class QuantizedCheckpoint final : public Checkpoint {
 public:
  QuantizedCheckpoint(Safetensors stored, QuantizationConfig config, std::vector<std::string>& notices);
  QuantizedCheckpoint(const QuantizedCheckpoint&) = delete;
  QuantizedCheckpoint& operator=(const QuantizedCheckpoint&) = delete;

  std::string name() const override { return stored_.name(); }
  std::string fingerprint() const override;
  OpenFiles mapped_files() const override { return stored_.mapped_files(); }
  /// Leaves out the scales of activations, and the biases of zeros that AutoGPTQ gave to modules without one.
  std::vector<std::string> tensors() const override;
  std::optional<Shape> shape(const std::string& tensor) const override;
  LazyTensor read(const std::string& tensor, const Slice& slice) const override;

 private:
  void settle_gptq_version(std::vector<std::string>& notices);
  /// Null unless the tensor is the weight of a quantised module.
  const QuantizedMatrix* matrix(const std::string& tensor) const;
  bool is_zero(const std::string& tensor) const;

  Safetensors stored_;
  QuantizationConfig config_;
  std::vector<Scheme> schemes_;
  mutable std::map<std::string, QuantizedMatrix> matrices_;
};

/// For weights whose config says nothing of quantisation.
void refuse_quantized_modules(const Safetensors& stored);

}  // namespace foveal::quantized
