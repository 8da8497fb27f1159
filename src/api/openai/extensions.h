#pragma once

#include "base/json.h"
#include "foveal/result.h"

// foveal's own fields, which are the same in a reply and in `run --json`.

namespace foveal::openai {

/// To three decimals.
double rounded(double value);

const char* name_of(FinishReason reason);
Json media_of(const Result& result);
Json boxes_of(const Result& result);
Json timings_of(const Result& result);

}  // namespace foveal::openai
