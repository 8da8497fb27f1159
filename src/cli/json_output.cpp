#include "cli/json_output.h"

#include "api/json_text.h"
#include "api/result_json.h"
#include "cli/arguments.h"
#include "cli/profile_report.h"

namespace foveal {
namespace {

std::string line_of(const Json& value) { return api::json_text(value) + "\n"; }

using api::rounded;

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json object_of(const MachineInfo& machine) {
  return {{"cpu", machine.cpu},
          {"kernels", machine.kernels},
          {"supported_kernels", machine.supported_kernels},
          {"threads", machine.threads},
          {"available_memory_bytes", machine.available_memory}};
}

Json object_of(const TowerInfo& tower) {
  return {{"layers", tower.layers}, {"width", tower.width}, {"heads", tower.heads}, {"mlp_width", tower.mlp_width}};
}

Json object_of(const ModelInfo& model) {
  Json weight_bytes = Json::object();
  for (const MemoryNeed& need : model.memory) weight_bytes[name_of(need.precision)] = need.weight_bytes;
  return {{"architecture", model.architecture},
          {"parameters", model.parameters},
          {"layers", model.layers},
          {"width", model.width},
          {"heads", model.heads},
          {"kv_heads", model.kv_heads},
          {"head_size", model.head_size},
          {"mlp_width", model.mlp_width},
          {"experts", model.experts},
          {"experts_per_token", model.experts_per_token},
          {"vocabulary", model.vocabulary},
          {"context", model.context},
          {"tower", model.tower ? object_of(*model.tower) : Json()},
          {"audio_encoder", model.audio_encoder ? object_of(*model.audio_encoder) : Json()},
          {"precision", name_of(model.precision)},
          {"quantization", or_null(model.quantization)},
          {"weight_bytes", weight_bytes},
          {"kv_bytes_per_token", model.kv_bytes_per_token},
          {"recurrent_layers", model.recurrent_layers},
          {"state_bytes", model.state_bytes}};
}

Json object_of(const Profile& profile) {
  Json operations = Json::array();
  for (const OperationProfile& operation : profile.operations) {
    const Binding binding(operation, profile.limits);
    operations.push_back({{"name", operation.name},
                          {"shape", operation.shape},
                          {"format", operation.format},
                          {"calls", operation.calls},
                          {"rows", operation.rows},
                          {"ms", rounded(1000 * operation.seconds)},
                          {"operations", operation.operations},
                          {"bytes", operation.bytes},
                          {"limit", binding.limit},
                          {"share_of_limit", rounded(binding.share)}});
  }
  return {{"read_bytes_per_s", profile.limits.read_bytes_per_s},
          {"operations_per_s", profile.limits.operations_per_s},
          {"operations", operations}};
}

}  // namespace

std::string result_json(const Result& result, double load_ms, bool with_logprobs) {
  Json object = api::json_of(result, with_logprobs);
  object["timings"] = {{"load_ms", rounded(load_ms)}};
  object["timings"].update(api::timings_of(result));
  return line_of(object);
}

std::string embedding_json(const Result& result, double load_ms) {
  Json timings = api::timings_of(result);
  timings["load_ms"] = rounded(load_ms);
  return line_of({{"embedding", api::embedding_of(result)},
                  {"prompt_token_ids", result.prompt_token_ids},
                  {"notices", result.notices},
                  {"media", api::media_of(result)},
                  {"timings", std::move(timings)}});
}

std::string info_json(const MachineInfo& machine, const std::optional<ModelInfo>& model) {
  Json object = {{"version", FOVEAL_VERSION}, {"machine", object_of(machine)}};
  if (model) object["model"] = object_of(*model);
  return line_of(object);
}

std::string list_json(const std::vector<CacheEntry>& entries) {
  Json list = Json::array();
  for (const CacheEntry& entry : entries) {
    const CachedModel& model = entry.model;
    Json revisions = Json::array();
    for (const CachedRevision& revision : model.revisions) {
      revisions.push_back(
          {{"name", revision.name}, {"folder", revision.folder.string()}, {"complete", revision.complete}});
    }
    list.push_back({{"id", model.id},
                    {"bytes", model.bytes},
                    {"packed_bytes", entry.packed_bytes()},
                    {"state", entry.state},
                    {"revisions", revisions}});
  }
  return line_of(list);
}

std::string bench_json(const BenchReport& report) {
  Json medians = {{"load_ms", rounded(report.load_ms)}};
  Json rounds = Json::array();
  for (const Measurement& measurement : report.measurements) {
    medians[measurement.key] = rounded(measurement.median);
    for (std::size_t i = 0; i < measurement.rounds.size(); ++i) {
      rounds[i][measurement.key] = rounded(measurement.rounds[i]);
    }
  }
  Json object = {{"model", report.model},
                 {"cpu", report.machine.cpu},
                 {"kernels", report.machine.kernels},
                 {"device", name_of(report.engine.device)},
                 {"precision", name_of(report.engine.precision)},
                 {"quantization", or_null(report.quantization)},
                 {"threads", report.engine.threads},
                 {"prompt_tokens", report.prompt_tokens},
                 {"image_tokens", report.image_tokens},
                 {"generated_tokens", report.generated_tokens},
                 {"timings", medians},
                 {"rounds", rounds},
                 {"peak_memory_bytes", report.peak_memory},
                 {"notices", report.notices}};
  if (report.profile) object["profile"] = object_of(*report.profile);
  if (report.prediction) object["predicted"] = report.prediction->json();
  return line_of(object);
}

}  // namespace foveal
