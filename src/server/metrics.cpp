#include "server/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace foveal::server {

struct Metrics::Parts {
  prometheus::Family<prometheus::Counter>& counters(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
  }

  prometheus::Histogram& seconds(const char* name, const char* help) {
    const prometheus::Histogram::BucketBoundaries bounds = {0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 50, 100, 250, 500};
    return prometheus::BuildHistogram().Name(name).Help(help).Register(registry).Add({}, bounds);
  }

  prometheus::Registry registry;
  prometheus::Family<prometheus::Counter>& requests =
      counters("foveal_requests_total", "Requests by route and status; 499 is a hang-up");
  prometheus::Counter& prompt_tokens =
      counters("foveal_prompt_tokens_total", "Prompt tokens of finished answers").Add({});
  prometheus::Counter& cached_tokens =
      counters("foveal_cached_tokens_total", "Those that the prefix cache had").Add({});
  prometheus::Counter& generated_tokens =
      counters("foveal_generated_tokens_total", "Tokens of finished answers").Add({});
  prometheus::Histogram& first_token = seconds("foveal_first_token_seconds", "From a request to its first token");
  prometheus::Histogram& duration = seconds("foveal_completion_seconds", "From a request to the end of its answers");
};

Metrics::Metrics() : parts_(std::make_unique<Parts>()) {}
Metrics::~Metrics() = default;

void Metrics::count_request(const std::string& route, int status) {
  parts_->requests.Add({{"route", route}, {"status", std::to_string(status)}}).Increment();
}

void Metrics::count_completion(double seconds) { parts_->duration.Observe(seconds); }

void Metrics::count_answer(const Result& result) {
  parts_->prompt_tokens.Increment(static_cast<double>(result.prompt_token_ids.size()));
  parts_->cached_tokens.Increment(result.cached_tokens);
  parts_->generated_tokens.Increment(static_cast<double>(result.token_ids.size()));
  if (!result.token_ids.empty()) parts_->first_token.Observe(result.timings.first_token_ms / 1000);
}

std::string Metrics::text(const ModelPool::Totals& models) const {
  const Statistics& engine = models.engines;
  std::vector<prometheus::MetricFamily> families = parts_->registry.Collect();
  const auto add = [&](const std::string& name, const char* help, std::int64_t value) {
    prometheus::ClientMetric sample;
    sample.counter.value = sample.gauge.value = static_cast<double>(value);
    const auto type = name.ends_with("_total") ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge;
    families.push_back({name, help, type, {sample}});
  };
  add("foveal_models_loaded", "Models in memory", models.loaded);
  add("foveal_model_bytes", "The most memory that they may take", models.bytes);
  add("foveal_model_loads_total", "Times that a model was loaded", models.loads);
  add("foveal_running", "Answers in the batch", engine.running);
  add("foveal_waiting", "Answers that wait for room in it, or for their model", engine.waiting);
  add("foveal_kv_bytes", "KV cache that running answers hold", engine.kv_bytes);
  add("foveal_kv_capacity_bytes", "KV cache in all", engine.kv_capacity_bytes);
  add("foveal_prefix_cache_bytes", "KV cache that is kept for later prompts", engine.prefix_cache_bytes);
  add("foveal_encoder_cache_bytes", "Encoded media that is kept for later prompts", engine.encoder_cache_bytes);
  add("foveal_preemptions_total", "Times that an answer lost its KV cache", engine.preemptions);
  add("foveal_encoder_cache_hits_total", "Encoder passes that were found", engine.encoder_cache_hits);
  add("foveal_encoder_cache_misses_total", "Encoder passes that were started", engine.encoder_cache_misses);
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace foveal::server
