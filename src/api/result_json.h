#pragma once

#include "base/json.h"
#include "foveal/result.h"
#include "foveal/transcribe.h"

// foveal's own fields, which are the same in a server's reply, in the command's JSON and in Python.

namespace foveal::api {

/// To three decimals.
double rounded(double value);

const char* name_of(FinishReason reason);
Json media_of(const Result& result);
Json boxes_of(const Result& result);
/// With no more digits than a float has.
Json embedding_of(const Result& result);
Json json_of(float value);
Json timings_of(const Result& result);
Json json_of(PredictionCounts counts);
Json json_of(const Segment& segment);
Json json_of(const Transcription& transcription);

/// The whole result, with all of the above.
Json json_of(const Result& result, bool with_logprobs);

}  // namespace foveal::api
