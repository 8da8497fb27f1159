#pragma once

#include <string_view>

#include "checkpoint/quantized/quantization_config.h"

// The readers of each method's `quantization_config`, and what they share.

namespace foveal::quantized {

QuantizationConfig read_awq(const Settings& settings);
QuantizationConfig read_gptq(const Settings& settings);
QuantizationConfig read_auto_round(const Settings& settings);
QuantizationConfig read_compressed_tensors(const Settings& settings);

/// `form` completes "weights quantised with".
[[noreturn]] void refuse_form(const Settings& settings, std::string_view form);

/// Whether a field is there, and is neither false nor empty.
bool is_set(const Settings& settings, std::string_view key);

/// Refuses any width but 4 and 8.
int checked_bits(const Settings& settings, std::string_view method, int bits);

/// As `Scheme::group_size` has it. The tools write -1 for whole rows.
int read_group_size(const Settings& settings, int fallback);

/// For a model that was made to run with these rounded too.
void note_unrounded(QuantizationConfig& config, const Settings& settings, std::string_view what);

}  // namespace foveal::quantized
