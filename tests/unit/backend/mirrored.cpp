#include "backend/mirrored.h"

namespace foveal {
namespace {

/// The copies for one operation.
class Mirrors {
 public:
  explicit Mirrors(Backend& device) : device_(device) {}
  Mirrors(const Mirrors&) = delete;
  Mirrors& operator=(const Mirrors&) = delete;
  ~Mirrors() {
    for (const auto& [values, memory] : copies_) device_.download(flat(values, memory), values);
  }

  Tensor operator()(Tensor host) {
    if (!host) return {};
    const std::span<float> values(host.data, host.row(host.rows - 1) + host.columns);
    const Memory memory = copies_.emplace_back(values, device_.allocate(values.size_bytes())).second;
    device_.upload(values, flat(values, memory));
    return {flat(values, memory).data, host.rows, host.columns, host.stride};
  }

  NormWeights operator()(const NormWeights& norm) { return {(*this)(norm.gain), (*this)(norm.bias), norm.epsilon}; }
  Routing operator()(const Routing& routing) { return {(*this)(routing.experts), (*this)(routing.weights)}; }

 private:
  static Tensor flat(std::span<float> values, const Memory& memory) {
    return Tensor::dense(reinterpret_cast<float*>(memory.get()), 1, static_cast<int>(values.size()));
  }

  Backend& device_;
  std::vector<std::pair<std::span<float>, Memory>> copies_;
};

class Mirrored final : public Backend {
 public:
  explicit Mirrored(std::unique_ptr<Backend> device) : device_(std::move(device)) {}

  ThreadPool& pool() override { return device_->pool(); }
  Memory allocate(std::size_t bytes) override { return allocate_memory(bytes); }
  std::unique_ptr<Matrix> reserve(const MatrixSource& source) override { return device_->reserve(source); }
  void fill(Matrix& matrix, int expert, const MatrixSource& source) override { device_->fill(matrix, expert, source); }
  std::unique_ptr<Table> make_table(HostTensor rows) override { return device_->make_table(rows); }
  std::unique_ptr<KvCache> make_kv_cache(const KvShape& shape) override { return device_->make_kv_cache(shape); }

  void copy(Tensor from, Tensor to) override {
    Mirrors m(*device_);
    device_->copy(m(from), m(to));
  }
  void add(Tensor addend, Tensor sum) override {
    Mirrors m(*device_);
    device_->add(m(addend), m(sum));
  }
  void gather_rows(Tensor from, std::span<const int> rows, Tensor to) override {
    Mirrors m(*device_);
    device_->gather_rows(m(from), rows, m(to));
  }
  void embed(const Table& table, std::span<const std::int32_t> ids, Tensor out) override {
    Mirrors m(*device_);
    device_->embed(table, ids, m(out));
  }
  void unfold(Tensor plane, const Windows& windows, Tensor out) override {
    Mirrors m(*device_);
    device_->unfold(m(plane), windows, m(out));
  }
  void matmul(Tensor x, const Matrix& weights, Activation activation, Tensor out) override {
    Mirrors m(*device_);
    device_->matmul(m(x), weights, activation, m(out));
  }
  void gated_matmul(Tensor x, const Matrix& weights, Tensor out) override {
    Mirrors m(*device_);
    device_->gated_matmul(m(x), weights, m(out));
  }
  void route(Tensor logits, bool rescale, const Routing& out) override {
    Mirrors m(*device_);
    device_->route(m(logits), rescale, m(out));
  }
  void mix_experts(Tensor x, const Routing& routing, const Matrix& first, const Matrix& second, Tensor out) override {
    Mirrors m(*device_);
    device_->mix_experts(m(x), m(routing), first, second, m(out));
  }
  void add_rms_norm(Tensor x, Tensor addend, const NormWeights& norm, Tensor out) override {
    Mirrors m(*device_);
    device_->add_rms_norm(m(x), m(addend), m(norm), m(out));
  }
  void add_layer_norm(Tensor x, Tensor addend, const NormWeights& norm, Tensor out) override {
    Mirrors m(*device_);
    device_->add_layer_norm(m(x), m(addend), m(norm), m(out));
  }
  void norm_rope_cache(const Projections& in, KvCache& cache, int layer, Tensor queries) override {
    Mirrors m(*device_);
    device_->norm_rope_cache({m(in.queries), m(in.keys), m(in.values), in.slots, m(in.rotation), m(in.query_gain),
                              m(in.key_gain), in.epsilon},
                             cache, layer, m(queries));
  }
  void attend(Tensor queries, const KvCache& cache, int layer, const Paging& paging, Tensor out) override {
    Mirrors m(*device_);
    device_->attend(m(queries), cache, layer, paging, m(out));
  }
  void upload(std::span<const float> from, Tensor to) override {
    Mirrors m(*device_);
    device_->upload(from, m(to));
  }
  void download(Tensor from, std::span<float> to) override {
    Mirrors m(*device_);
    device_->download(m(from), to);
  }

 private:
  std::unique_ptr<Backend> device_;
};

}  // namespace

std::unique_ptr<Backend> mirrored(std::unique_ptr<Backend> device) {
  return std::make_unique<Mirrored>(std::move(device));
}

}  // namespace foveal
