#include "cli/prediction.h"

#include <fmt/format.h>

#include "api/result_json.h"
#include "cli/table.h"

namespace foveal {
namespace {

/// A round that took other steps than the first, as one with another number of tokens may, is left out.
void keep_best(const std::vector<Rehearsal::Step>& round, std::vector<Rehearsal::Step>& best) {
  if (best.empty()) best = round;
  if (round.size() != best.size()) return;
  for (std::size_t i = 0; i < best.size(); ++i) {
    if (round[i].predicted_ms() < best[i].predicted_ms()) best[i] = round[i];
  }
}

}  // namespace

void Prediction::add_round(const Rehearsal& rehearsal, Rehearsal::Clock::time_point submitted, const Result& result) {
  const auto at = [&](double ms) {
    return submitted + std::chrono::round<Rehearsal::Clock::duration>(std::chrono::duration<double, std::milli>(ms));
  };
  const Timings& timings = result.timings;
  const Steps steps = rehearsal.between(submitted, at(timings.first_token_ms));
  if (first_token_.empty()) {
    // Tiles are cut, encoded and prefilled in turns, so for them these two borders are only about right.
    const auto place = [&](double ms) {
      return std::ranges::lower_bound(steps, at(ms), {}, &Rehearsal::Step::start) - steps.begin();
    };
    preprocessed_ = place(timings.preprocess_ms);
    encoded_ = place(timings.preprocess_ms + timings.encode_ms);
    decoded_tokens_ = static_cast<double>(result.token_ids.size()) - 1;
  }
  keep_best(steps, first_token_);
  if (decoded_tokens_ == 0) return;
  const double end_ms = timings.first_token_ms + 1000 * decoded_tokens_ / timings.decode_tokens_per_s;
  keep_best(rehearsal.between(at(timings.first_token_ms), at(end_ms)), decode_);
}

Prediction::Stage Prediction::sum_up(const char* key, const char* label, std::span<const Rehearsal::Step> steps,
                                     double parts) const {
  Stage stage{key, label};
  for (const Rehearsal::Step& step : steps) {
    stage.one_core_ms += (step.serial_ms + step.tasks_ms) / parts;
    stage.predicted_ms += step.predicted_ms() / parts;
    stage.serial_ms += step.serial_ms / parts;
    stage.joins_ms += step.join_ms / parts;
  }
  if (stage.predicted_ms > 0) stage.efficiency = stage.one_core_ms / (cores_ * stage.predicted_ms);
  return stage;
}

std::vector<Prediction::Stage> Prediction::stages() const {
  const std::span all(first_token_);
  return {sum_up("preprocess", "Preprocess", all.first(preprocessed_)),
          sum_up("encode", "Encode", all.first(encoded_).subspan(preprocessed_)),
          sum_up("prefill", "Prefill", all.subspan(encoded_)), sum_up("first_token", "First token", all),
          sum_up("decode", "Decode, a token", decode_, decoded_tokens_)};
}

std::string Prediction::text() const {
  const auto ms = [](double value) { return fmt::format("{:12.2f}", value); };
  TextTable table = {{"STAGE", "ONE CORE, MS", "PREDICTED MS", "      SERIAL", "       JOINS", "EFFICIENCY"}};
  for (const Stage& stage : stages()) {
    if (stage.one_core_ms == 0) continue;
    table.push_back({stage.label, ms(stage.one_core_ms), ms(stage.predicted_ms), ms(stage.serial_ms),
                     ms(stage.joins_ms), fmt::format("{:9.0f}%", 100 * stage.efficiency)});
  }
  return fmt::format(
      "\nThe times above are those of one core that does the tasks of {0}.\n"
      "This is a prediction for {0} cores. It leaves out memory bandwidth, which on a real machine limits decoding.\n"
      "On this machine, a join costs {1:.1f} microseconds, or {2:.0f} after a pause.\n\n{3}",
      cores_, 1000 * join_.awake_ms, 1000 * join_.asleep_ms, format_table(table));
}

Json Prediction::json() const {
  Json object = {{"cores", cores_}, {"join_us", api::rounded(1000 * join_.awake_ms)}};
  for (const Stage& stage : stages()) {
    const std::string key = stage.key;
    object[key + "_ms"] = api::rounded(stage.predicted_ms);
    object[key + "_serial_ms"] = api::rounded(stage.serial_ms);
    object[key + "_efficiency"] = api::rounded(stage.efficiency);
  }
  return object;
}

}  // namespace foveal
