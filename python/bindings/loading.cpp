#include "bindings/loading.h"

#include "foveal/info.h"

namespace foveal::python {

Loading::Loading(nb::handle loading)
    : loading_(loading),
      model_(nb::cast<std::filesystem::path>(loading.attr("model"))),
      options_{.precision = static_cast<Precision>(nb::cast<int>(loading.attr("precision"))),
               .device = static_cast<Device>(nb::cast<int>(loading.attr("device"))),
               .threads = nb::cast<int>(loading.attr("threads")),
               .context = nb::cast<int>(loading.attr("context")),
               .prefill_chunk = nb::cast<int>(loading.attr("prefill_chunk")),
               .cache_weights = nb::cast<bool>(loading.attr("cache_weights")),
               .weights = nb::cast<std::filesystem::path>(loading.attr("weights")),
               .tensor_parallel = nb::cast<int>(loading.attr("tensor_parallel")),
               .kv_contexts = nb::cast<int>(loading.attr("kv_contexts")),
               .step_ms = nb::cast<int>(loading.attr("step_ms")),
               .draft = static_cast<Draft>(nb::cast<int>(loading.attr("draft"))),
               .draft_model = nb::cast<std::filesystem::path>(loading.attr("draft_model")),
               .task = static_cast<Task>(nb::cast<int>(loading.attr("task"))),
               .mmproj = nb::cast<std::filesystem::path>(loading.attr("mmproj")),
               .lora = nb::cast<std::filesystem::path>(loading.attr("lora"))} {}

std::filesystem::path Loading::fetch(WithoutGil& gil) {
  FetchOptions fetching{.on_progress =
                            [&](std::int64_t done, std::int64_t total) {
                              report(gil, "Downloading",
                                     static_cast<double>(done) / static_cast<double>(std::max<std::int64_t>(total, 1)));
                            },
                        .on_notice = [&](const std::string& text) { notice(gil, text); },
                        .inspect = [](const std::filesystem::path& folder) { describe_model(folder); }};
  if (options_.draft == Draft::kModel) {
    FetchOptions of_draft = fetching;
    of_draft.without_mmproj = true;
    options_.draft_model = fetch_model(options_.draft_model, of_draft);
  }
  fetching.without_weights = !options_.weights.empty();
  FetchedModel fetched = fetch_with_adapter(model_, options_, fetching, check_memory);
  options_ = std::move(fetched.options);
  options_.weights = fetch_weights(options_.weights, fetching);
  return fetched.path;
}

void Loading::report(WithoutGil& gil, const char* stage, double done) const {
  gil.visit_python([&] { loading_.attr("report")(stage, done); });
}

void Loading::notice(WithoutGil& gil, const std::string& text) const {
  gil.visit_python([&] { loading_.attr("notice")(readable(with_keywords(text))); });
}

}  // namespace foveal::python
