#pragma once

#include "api/unused_fields.h"

namespace foveal::api::ollama {

/// Reads a body's `options`.
void read_options(const Field& options, Sampling& sampling, UnusedFields& unused);

/// In seconds, from a number or a duration such as "1h30m". A negative one is for ever.
std::optional<double> read_keep_alive(const Field& keep_alive);

}  // namespace foveal::api::ollama
