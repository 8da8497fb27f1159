#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/bench_report.h"
#include "cli/cache_entry.h"
#include "foveal/info.h"
#include "foveal/result.h"

namespace foveal {

// What each command prints with --json: one line, whose field names are a public contract.

std::string result_json(const Result& result, double load_ms, bool with_logprobs);
std::string embedding_json(const Result& result, double load_ms);
std::string info_json(const MachineInfo& machine, const std::optional<ModelInfo>& model);
std::string list_json(const std::vector<CacheEntry>& entries);
std::string bench_json(const BenchReport& report);

}  // namespace foveal
