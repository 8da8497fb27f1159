// device_operations cpu|cuda
// Times each operation at the shapes of Qwen3-VL-2B, and of the 30B's experts, and prints a line of JSON for each as
// it ends. On the CPU it only rehearses, at small shapes. It needs only the core.

#include <algorithm>
#include <numeric>
#include <random>
#include <thread>

#include "backend/devices.h"
#include "base/units.h"
#include "nn/buffer.h"

namespace foveal {
namespace {

constexpr int kRounds = 5;
constexpr int kCalls = 16;  ///< In a round.
constexpr int kHeadSize = 128;

std::vector<float> noise(std::size_t count) {
  std::vector<float> values(count);
  std::ranges::generate(values, std::bind_front(std::uniform_real_distribution<float>(-1, 1), std::mt19937()));
  return values;
}

class Operations {
 public:
  Operations(Device device, Precision precision, std::string_view precision_name)
      : device_(device),
        precision_(precision),
        precision_name_(precision_name),
        backend_(make_backend(device, precision, static_cast<int>(std::thread::hardware_concurrency()))) {}

  void products(std::string_view name, int inputs, int outputs, bool gated, std::initializer_list<int> row_counts) {
    const MatrixSource source = random_matrix(scaled(inputs), scaled(outputs), gated, 1);
    // Together the copies are larger than a GPU's cache, as a model's layers are.
    const double cache_bytes = device_ == Device::kCuda ? 128e6 : 1;
    std::vector<std::unique_ptr<Matrix>> copies(static_cast<std::size_t>(std::ceil(cache_bytes / bytes_of(source))));
    for (auto& copy : copies) copy = backend_->pack(source);
    for (const int rows : row_counts) {
      const Buffer x = random_rows(rows, source.inputs());
      const Buffer out(*backend_, rows, source.outputs());
      time(name, rows, 2.0 * rows * source.rows() * source.inputs(), bytes_of(source), copies.size(), [&](int call) {
        const Matrix& weights = *copies[call % copies.size()];
        gated ? backend_->gated_matmul(x.tensor(), weights, out.tensor())
              : backend_->matmul(x.tensor(), weights, Activation::kNone, out.tensor());
      });
    }
  }

  void experts(int width, int expert_width, int count, int chosen, std::initializer_list<int> row_counts) {
    const MatrixSource first = random_matrix(scaled(width), scaled(expert_width), true, count);
    const MatrixSource second = random_matrix(scaled(expert_width), scaled(width), false, count);
    const auto gate_and_up = backend_->pack(first);
    const auto down = backend_->pack(second);
    for (const int rows : row_counts) {
      // Each call has other experts, which are not in the cache.
      const Buffer logits = random_rows(rows * kCalls, count);
      const Buffer numbers(*backend_, rows * kCalls, chosen);
      const Buffer weights(*backend_, rows * kCalls, chosen);
      backend_->route(logits.tensor(), true, {numbers.tensor(), weights.tensor()});
      const Buffer x = random_rows(rows, first.inputs());
      const Buffer out(*backend_, rows, first.inputs());
      const double share = 1.0 * chosen / count;
      const double bytes = (1 - std::pow(1 - share, rows)) * (bytes_of(first) + bytes_of(second));
      time("experts", rows, 3 * share * rows * first.rows() * first.inputs(), bytes, kCalls, [&](int call) {
        const Routing routing{numbers.tensor().slice_rows(call * rows, rows),
                              weights.tensor().slice_rows(call * rows, rows)};
        backend_->mix_experts(x.tensor(), routing, *gate_and_up, *down, out.tensor());
      });
    }
  }

  void attention(int heads, int kv_heads, int rows, int full_length) {
    const int length = std::max(rows, scaled(full_length));
    const KvShape shape{kCalls, kv_heads, kHeadSize, round_up(length, kBlockUnit)};
    const auto cache = backend_->make_kv_cache(shape);
    std::vector<int> numbers(length);
    std::iota(numbers.begin(), numbers.end(), 0);
    const Buffer queries = random_rows(length, heads * kHeadSize);
    const Buffer keys = random_rows(length, kv_heads * kHeadSize);
    const Buffer out(*backend_, length, heads * kHeadSize);
    const Projections input{queries.tensor(), keys.tensor(), keys.tensor(), numbers};
    for (int layer = 0; layer < kCalls; ++layer) backend_->norm_rope_cache(input, *cache, layer, out.tensor());

    const SequenceRows sequence{0, rows, length, numbers};
    const double operations = 4.0 * heads * kHeadSize * rows * (length - rows / 2.0);
    const double bytes = static_cast<double>(kv_bytes(device_, shape)) / kCalls;
    time(fmt::format("attention over {}", length), rows, operations, bytes, kCalls, [&](int layer) {
      backend_->attend(queries.tensor().slice_rows(0, rows), *cache, layer, {{&sequence, 1}},
                       out.tensor().slice_rows(0, rows));
    });
  }

  void norm(int width, int rows) {
    const Buffer x = random_rows(rows, width);
    const Buffer gain = random_rows(1, width);
    const Buffer out(*backend_, rows, width);
    time("norm", rows, 0, 8.0 * rows * width, kCalls,
         [&](int /*call*/) { backend_->add_rms_norm(x.tensor(), {}, {gain.tensor(), {}, 1e-6F}, out.tensor()); });
  }

  void download(int columns) {
    const Buffer logits = random_rows(1, columns);
    std::vector<float> values(columns);
    time("download of logits", 1, 0, 4.0 * columns, kCalls,
         [&](int /*call*/) { backend_->download(logits.tensor(), values); });
  }

 private:
  int scaled(int size) const { return device_ == Device::kCuda ? size : size / 16; }

  double bytes_of(const MatrixSource& source) const {
    return bytes_per_weight(device_, precision_, source.role) * source.rows() * source.inputs();
  }

  static MatrixSource random_matrix(int inputs, int outputs, bool gated, int experts) {
    const HostTensor part = HostTensor::from_floats(noise(std::size_t{1} * inputs * outputs), outputs);
    return {.parts = std::vector<LazyTensor>(std::size_t{gated ? 2U : 1U} * experts, part),
            .gated = gated,
            .experts = experts};
  }

  Buffer random_rows(int rows, int columns) {
    Buffer buffer(*backend_, rows, columns);
    backend_->upload(noise(buffer.tensor().size()), buffer.tensor());
    return buffer;
  }

  /// The best of several rounds, of which the later ones may be replayed as a graph.
  void time(std::string_view name, int rows, double operations, double bytes, std::size_t least_calls,
            const std::function<void(int)>& work) {
    const int calls = std::max(kCalls, static_cast<int>(least_calls));
    double seconds = INFINITY;
    for (int round = 0; round < kRounds; ++round) {
      backend_->wait();
      const Stopwatch stopwatch;
      for (int call = 0; call < calls; ++call) work(call);
      backend_->wait();
      seconds = std::min(seconds, stopwatch.milliseconds() / 1000 / calls);
    }
    fmt::print(R"({{"name": "{}", "precision": "{}", "rows": {}, "seconds": {}, "operations": {}, "bytes": {}}}{})",
               name, precision_name_, rows, seconds, operations, bytes, '\n');
    std::fflush(stdout);
  }

  Device device_;
  Precision precision_;
  std::string_view precision_name_;
  std::unique_ptr<Backend> backend_;
};

void measure(Device device) {
  for (const auto& [precision, name] :
       {std::pair{Precision::kFull, "full"}, {Precision::kInt8, "int8"}, {Precision::kInt4, "int4"}}) {
    Operations operations(device, precision, name);
    operations.products("queries, keys and values", 2048, 4096, false, {1, 8, 32, 512});
    operations.products("gate and up", 2048, 6144, true, {1, 8, 32, 512});
    operations.products("down", 6144, 2048, false, {1, 8, 32, 512});
    operations.products("head", 2048, 151936, false, {1});
    operations.experts(2048, 768, 128, 8, {1, 32, 512});
    if (precision != Precision::kFull) continue;
    for (const auto& [rows, length] : {std::pair{1, 512}, {1, 8192}, {512, 512}, {512, 8192}}) {
      operations.attention(16, 8, rows, length);
    }
    for (const int rows : {1, 512}) operations.norm(2048, rows);
    operations.download(151936);
  }
}

}  // namespace
}  // namespace foveal

int main(int argc, char** argv) {
  using namespace foveal;
  try {
    if (argc != 2) refuse("usage: device_operations cpu|cuda");
    measure(std::string_view(argv[1]) == "cuda" ? Device::kCuda : Device::kCpu);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
