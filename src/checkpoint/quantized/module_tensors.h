#pragma once

#include <optional>
#include <string>

#include "checkpoint/quantized/packed_integers.h"
#include "checkpoint/quantized/quantization_config.h"
#include "checkpoint/safetensors.h"

namespace foveal::quantized {

/// The tensors that hold one quantised matrix, checked against each other and against the config.
struct ModuleTensors {
  /// The name of the tensor with a module's codes, if the module is quantised.
  static std::optional<std::string> codes_of(const Safetensors& stored, const std::string& module);

  /// The module takes whichever of the config's `schemes` its shapes fit. Refuses it if there is none.
  ModuleTensors(const Safetensors& stored, const QuantizationConfig& config, const std::vector<Scheme>& schemes,
                const std::string& module);

  struct Integers {
    std::string name;
    Packing packing;
  };

  Scheme scheme;
  int rows = 0;
  int columns = 0;
  int groups = 0;
  int scale_rows = 0;  ///< Of the scales and the zeros. It is 1 if the whole matrix shares them.
  Integers codes;
  std::optional<Integers> zeros;
  std::string scales;
  bool are_scales_transposed = false;
  std::optional<std::string> group_indices;
};

}  // namespace foveal::quantized
