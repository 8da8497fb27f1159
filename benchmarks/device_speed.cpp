// device_speed FOLDER cpu|cuda full|int8|int4
// Times a Qwen3-VL from the patches and ids of a 640x536 picture, and prints JSON. It needs only the core.

#include <algorithm>
#include <numeric>
#include <random>
#include <thread>

#include "backend/devices.h"
#include "base/units.h"
#include "checkpoint/safetensors.h"
#include "families/qwen3_vl/config.h"
#include "parallel/solo.h"
#include "platform/json_file.h"

namespace foveal {
namespace {

constexpr int kGridRows = 34;
constexpr int kGridColumns = 40;
constexpr int kTextTokens = 15;
constexpr int kNewTokens = 64;
constexpr int kRounds = 4;

class TimedAnswer {
 public:
  explicit TimedAnswer(Model& model)
      : model_(model), cache_(model.make_cache({.tokens = kBlockUnit * static_cast<int>(std::size(blocks_))})) {
    std::iota(std::begin(blocks_), std::end(blocks_), 0);
  }

  double first_token_ms(const Patches& patches) {
    const Stopwatch stopwatch;
    const Buffer picture(model_.backend(), patches.count() / 4, model_.row_width(Patches()));
    for (Job job = model_.encode(patches, picture.tensor()); !job.done();) job.advance();
    length_ = 0;
    step(kTextTokens + picture.tensor().rows, {{4, picture.tensor()}});
    return stopwatch.milliseconds();
  }

  double tokens_per_s() {
    const Stopwatch stopwatch;
    for (int i = 0; i < kNewTokens; ++i) step(1, {});
    return 1000 * kNewTokens / stopwatch.milliseconds();
  }

 private:
  void step(int rows, std::vector<MediaRows> media) {
    Batch batch{
        .sequences = {{0, rows, length_ + rows, blocks_}}, .media = std::move(media), .wanted_rows = {rows - 1}};
    for (int row = 0; row < rows; ++row, ++length_) {
      const auto place = static_cast<float>(length_);
      batch.tokens.push_back(token_);
      batch.positions.push_back({place, place, place});
      batch.slots.push_back(length_);
    }
    const Tensor logits = model_.compute_logits(model_.forward(batch, *cache_));
    logits_.resize(logits.size());
    model_.backend().download(logits, logits_);
    token_ = static_cast<int>(std::ranges::max_element(logits_) - logits_.begin());
  }

  Model& model_;
  int blocks_[32];
  std::unique_ptr<ModelCache> cache_;
  std::vector<float> logits_;
  int length_ = 0;
  int token_ = 0;
};

void measure(const std::filesystem::path& folder, Device device, std::string_view precision_name) {
  Precision precision = precision_name == "int4" ? Precision::kInt4 : Precision::kInt8;
  if (precision_name == "full") precision = Precision::kFull;
  Architecture architecture = qwen3_vl::read_config(read_settings(folder / "config.json"));
  ModelConfig& config = architecture.model;
  if (config.decoder.tied) config.decoder.head_module = config.decoder.embedding_module;
  const Safetensors checkpoint(folder);
  const auto backend = make_backend(device, precision, static_cast<int>(std::thread::hardware_concurrency()));
  const Packer pack = [&](const std::string& /*name*/, const MatrixSource& source) { return backend->pack(source); };
  Model model(config, Weights(checkpoint, *backend, pack, {}), solo());

  Patches patches{kGridRows, kGridColumns};
  patches.values.resize(std::size_t{1} * patches.count() * architecture.inputs.patch_values);
  std::ranges::generate(patches.values, std::bind_front(std::uniform_real_distribution<float>(-1, 1), std::mt19937()));
  TimedAnswer answer(model);
  double first_token_ms = INFINITY;
  double tokens_per_s = 0;
  for (int round = 0; round < kRounds; ++round) {
    first_token_ms = std::min(first_token_ms, answer.first_token_ms(patches));
    tokens_per_s = std::max(tokens_per_s, answer.tokens_per_s());
  }
  fmt::print("{{\"first_token_ms\": {}, \"tokens_per_s\": {}}}\n", first_token_ms, tokens_per_s);
}

}  // namespace
}  // namespace foveal

int main(int argc, char** argv) {
  using namespace foveal;
  try {
    if (argc != 4) refuse("usage: device_speed FOLDER cpu|cuda full|int8|int4");
    measure(argv[1], std::string_view(argv[2]) == "cuda" ? Device::kCuda : Device::kCpu, argv[3]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
