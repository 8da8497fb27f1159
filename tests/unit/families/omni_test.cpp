#include <numeric>

#include "backend/cuda_module.h"
#include "backend/each_backend.h"
#include "families/tiny_omni.h"
#include "nn/model.h"
#include "parallel/solo.h"

namespace foveal {
namespace {

constexpr int kPromptTokens = 30;
constexpr int kSteps = 5;

Buffer encoded(Model& model, EncoderInput input, int tokens) {
  Buffer rows(model.backend(), tokens, model.row_width(input));
  for (Job job = model.encode(std::move(input), rows.tensor()); !job.done();) job.advance();
  return rows;
}

/// The weights as `backend` holds them after rounding, which a product with the identity reads back.
HostTensor rounded_weights(Backend& backend, MatrixSource source) {
  source.bias.clear();
  source.gated = false;
  const int inputs = source.inputs();
  const int outputs = source.outputs();
  std::vector<float> identity(inputs * inputs);
  for (int i = 0; i < inputs; ++i) identity[i * inputs + i] = 1;
  const Buffer x(backend, inputs, inputs);
  const Buffer product(backend, inputs, outputs);
  const auto matrix = backend.pack(source);
  backend.upload(identity, x.tensor());
  backend.matmul(x.tensor(), *matrix, Activation::kNone, product.tensor());
  std::vector<float> transposed(inputs * outputs);
  backend.download(product.tensor(), transposed);

  std::vector<float> weights(transposed.size());
  for (int i = 0; i < std::ssize(weights); ++i) weights[i] = transposed[i % inputs * outputs + i / inputs];
  std::vector<float> exact(weights.size());
  const LoadedRows loaded = source.load();
  for (int row = 0; row < outputs; ++row) loaded.read_row(row, &exact[row * inputs]);
  // The best fixed grid of 16 levels errs by 9.7% (Max, 1960), and a small matrix strays from that by a fifth.
  EXPECT_LT(relative_error(weights, exact), 1.2 * 0.097);
  return HostTensor::from_floats(weights, outputs);
}

/// If there is a `rounder`, the weights are first rounded as it rounds them.
Model model_on(Backend& backend, const TinyOmni& checkpoint, Backend* rounder = nullptr) {
  const Packer pack = [&](const std::string& /*name*/, const MatrixSource& source) {
    std::unique_ptr<Matrix> matrix = backend.reserve(source);
    for (int index = 0; index < source.experts; ++index) {
      MatrixSource expert = source.expert(index);
      if (rounder != nullptr) expert.parts = {rounded_weights(*rounder, expert)};
      backend.fill(*matrix, index, expert);
    }
    return matrix;
  };
  return {TinyOmni::config(), Weights(checkpoint, backend, pack, {}), solo()};
}

std::vector<float> values_in(Backend& backend, Tensor tensor) {
  std::vector<float> values(tensor.size());
  backend.download(tensor, values);
  return values;
}

/// The logits after a prompt with a picture and a sound, and after each of some more tokens.
std::vector<float> logits_on(Backend& backend, Backend* rounder = nullptr) {
  const TinyOmni checkpoint;
  Model model = model_on(backend, checkpoint, rounder);
  const std::vector<float> pixels = Rows::random(48, 96, 1).values();
  const Buffer picture = encoded(model, Patches{6, 8, {pixels.begin(), pixels.end()}}, 12);
  const Buffer sound = encoded(model, MelFrames{16, Rows::random(80, 16, 2).values()}, 9);

  const auto cache = model.make_cache({.tokens = 4 * kBlockUnit});
  const std::vector<int> blocks = {3, 0, 2};
  std::vector<float> all;
  for (int first = 0, end = kPromptTokens; end <= kPromptTokens + kSteps; first = end++) {
    Batch batch{.sequences = {{0, end - first, end, blocks}}, .wanted_rows = {end - first - 1}};
    for (int token = first; token < end; ++token) {
      const auto place = static_cast<float>(token);
      batch.tokens.push_back(token * 7 % 90);
      batch.positions.push_back({place, place / 2, place / 3});
      batch.slots.push_back(Paging().slot(batch.sequences[0], token));
    }
    if (first == 0) batch.media = {{2, picture.tensor()}, {16, sound.tensor()}};
    const Tensor logits = model.compute_logits(model.forward(batch, *cache));
    all.resize(all.size() + logits.size());
    backend.download(logits, std::span(all).last(logits.size()));
  }
  return all;
}

using Omni = EachBackend;

// About twenty roundings lie in a row, so the whole errs by four or five times as much as one product. At int4 that
// would hide most bugs, so there the reference gets the same rounded weights, and only the activations' rounding is
// left.
TEST_P(Omni, MatchesTheReference) {
  for (const auto& [precision, tolerance] :
       {std::pair{Precision::kFull, is_cuda() ? 1e-2 : 1e-3}, {Precision::kInt8, 5e-2}, {Precision::kInt4, 5e-2}}) {
    const auto tested = GetParam().make(precision, 2);
    const std::vector<float> expected = logits_on(reference, precision == Precision::kInt4 ? tested.get() : nullptr);
    EXPECT_LT(relative_error(logits_on(*tested), expected), tolerance) << name_of(precision);
  }
  // Only the shim counts. The first step or two at each precision find the graph.
  if (void* count = is_cuda() ? find_in_cuda_module("foveal_shim_graph_launches") : nullptr) {
    EXPECT_GE(reinterpret_cast<int (*)()>(count)(), 3 * (kSteps - 2));
  }
}

TEST_P(Omni, GivesInputsThatAreEncodedTogetherTheRowsThatTheyGetAlone) {
  using Inputs = std::vector<std::pair<EncoderInput, int>>;
  const auto picture = [](int rows, int columns) {
    const std::vector<float> pixels = Rows::random(rows * columns, 96, rows).values();
    return Inputs::value_type{Patches{rows, columns, {pixels.begin(), pixels.end()}}, rows * columns / 4};
  };
  const auto sound = [](int frames, int tokens) {
    return Inputs::value_type{MelFrames{16, Rows::random(frames, 16, frames).values()}, tokens};
  };
  const TinyOmni checkpoint;
  for (const Precision precision : {Precision::kFull, Precision::kInt8}) {
    const auto backend = GetParam().make(precision, 3);
    Model model = model_on(*backend, checkpoint);
    for (const Inputs& inputs : {Inputs{picture(6, 8), picture(18, 16), picture(2, 2)}, {sound(80, 9), sound(30, 4)}}) {
      std::vector<Buffer> outputs;
      std::vector<EncoderTask> tasks;
      for (const auto& [input, tokens] : inputs) {
        tasks.push_back({input, outputs.emplace_back(*backend, tokens, model.row_width(input)).tensor()});
      }
      for (Job job = model.encode(tasks); !job.done();) job.advance();
      for (const auto& [input, together] : tasks) {
        const Buffer alone = encoded(model, input, together.rows);
        // A GPU chooses its kernels by the number of rows.
        EXPECT_LE(relative_error(values_in(*backend, together), values_in(*backend, alone.tensor())),
                  is_cuda() ? 5e-2 : 0);
      }
    }
  }
}

TEST_P(Omni, GivesWantedRowsTheStatesThatTheyHaveWhenAllAreWanted) {
  const auto backend = GetParam().make(Precision::kFull, 2);
  const TinyOmni checkpoint;
  Model model = model_on(*backend, checkpoint);
  const auto cache = model.make_cache({.tokens = 4 * kBlockUnit});
  const std::vector<int> blocks = {3, 0, 2, 1};
  Batch batch{.sequences = {{0, 20, 20, std::span(blocks).first(2)}, {20, 18, 18, std::span(blocks).last(2)}}};
  for (const SequenceRows& sequence : batch.sequences) {
    for (int token = 0; token < sequence.rows; ++token) {
      const auto place = static_cast<float>(token);
      batch.wanted_rows.push_back(batch.rows());
      batch.tokens.push_back(batch.rows() * 7 % 90);
      batch.positions.push_back({place, place, place});
      batch.slots.push_back(Paging().slot(sequence, token));
    }
  }
  const std::vector<float> all = values_in(*backend, model.forward(batch, *cache));
  const int width = model.config().decoder.width;

  // One run of them goes on from the first sequence into the second.
  batch.wanted_rows = {37, 3, 3, 17, 18, 19, 20, 21, 0};
  std::vector<float> expected;
  for (const int row : batch.wanted_rows) std::copy_n(&all[row * width], width, std::back_inserter(expected));
  EXPECT_LE(relative_error(values_in(*backend, model.forward(batch, *cache)), expected), is_cuda() ? 1e-2 : 0);
}

FOVEAL_ON_EACH_BACKEND(Omni);

}  // namespace
}  // namespace foveal
