#include "backend/host_backend.h"

#include <algorithm>
#include <cmath>

namespace foveal {
namespace {

/// Stays as the checkpoint has it: lookups are exact, and of a mapped file only the rows in use are read.
struct HostTable final : Table {
  explicit HostTable(HostTensor source) : rows(std::move(source)) {
    expect_random_reads(rows.bytes.get(), rows.rows * rows.stride_bytes);
  }
  HostTensor rows;
};

/// Of equal logits, the first wins.
void keep_highest(std::span<const float> logits, int count, float* numbers, float* highest) {
  for (int number = 0; number < std::ssize(logits); ++number) {
    const float logit = logits[number];
    int place = std::min(number, count);
    for (; place > 0 && logit > highest[place - 1]; --place) {
      if (place == count) continue;
      highest[place] = highest[place - 1];
      numbers[place] = numbers[place - 1];
    }
    if (place == count) continue;
    highest[place] = logit;
    numbers[place] = static_cast<float>(number);
  }
}

}  // namespace

Memory HostBackend::allocate(std::size_t bytes) { return allocate_memory(bytes); }

std::unique_ptr<Table> HostBackend::make_table(HostTensor rows) { return std::make_unique<HostTable>(std::move(rows)); }

void HostBackend::upload(std::span<const float> from, Tensor to) {
  invariant(from.size() == to.size());
  copy(Tensor::dense(const_cast<float*>(from.data()), to.rows, to.columns), to);
}

void HostBackend::download(Tensor from, std::span<float> to) {
  invariant(from.size() == to.size());
  copy(from, Tensor::dense(to.data(), from.rows, from.columns));
}

void HostBackend::copy(Tensor from, Tensor to) {
  invariant(from.rows == to.rows && from.columns == to.columns);
  // A single row of logits is worth sharing out.
  constexpr int kPiece = 8192;
  const int pieces = ceil_div(to.columns, kPiece);
  pool_.for_each(to.rows * pieces, std::min(kPiece, to.columns), [&](int index) {
    const int row = index / pieces;
    const int first = index % pieces * kPiece;
    std::copy_n(from.row(row) + first, std::min(kPiece, to.columns - first), to.row(row) + first);
  });
}

void HostBackend::add(Tensor addend, Tensor sum) {
  invariant(addend.rows == sum.rows && addend.columns == sum.columns);
  pool_.for_each(sum.rows, sum.columns, [&](int row) {
    std::transform(sum.row(row), sum.row(row) + sum.columns, addend.row(row), sum.row(row), std::plus());
  });
}

void HostBackend::gather_rows(Tensor from, std::span<const int> rows, Tensor to) {
  invariant(std::ssize(rows) == to.rows && from.columns == to.columns);
  pool_.for_each(to.rows, to.columns,
                 [&](int row) { std::copy_n(from.slice_rows(rows[row], 1).data, to.columns, to.row(row)); });
}

void HostBackend::embed(const Table& table, std::span<const std::int32_t> ids, Tensor out) {
  const HostTensor& rows = static_cast<const HostTable&>(table).rows;
  invariant(std::ssize(ids) == out.rows && rows.columns == out.columns);
  pool_.for_each(out.rows, out.columns, [&](int row) { rows.read_row(ids[row], out.row(row)); });
}

void HostBackend::unfold(Tensor plane, const Windows& windows, Tensor out) {
  const Windows::Axis down = windows.down;
  const Windows::Axis across = windows.across;
  const int area = down.window * across.window;
  invariant(plane.rows == down.points * across.points && out.rows == down.places() * across.places() &&
            out.columns == plane.columns * area);
  pool_.for_each(out.rows, out.columns, [&](int row) {
    for (int i = 0; i < area; ++i) {
      const int y = row % down.places() * down.stride - down.padding + i / across.window;
      const int x = row / down.places() * across.stride - across.padding + i % across.window;
      const bool inside = y >= 0 && y < down.points && x >= 0 && x < across.points;
      for (int channel = 0; channel < plane.columns; ++channel) {
        out.row(row)[channel * area + i] = inside ? plane.row(x * down.points + y)[channel] : 0;
      }
    }
  });
}

void HostBackend::route(Tensor logits, bool rescale, const Routing& out) {
  invariant(out.experts.rows == logits.rows && out.experts.columns <= logits.columns);
  pool_.for_each(logits.rows, logits.columns * out.experts.columns, [&](int row) {
    const std::span<const float> all(logits.row(row), logits.columns);
    const std::span<float> kept(out.weights.row(row), out.weights.columns);
    keep_highest(all, out.experts.columns, out.experts.row(row), kept.data());
    const float peak = kept.front();
    float total = 0;
    for (const float logit : rescale ? std::span<const float>(kept) : all) total += std::exp(logit - peak);
    for (float& weight : kept) weight = std::exp(weight - peak) / total;
  });
}

}  // namespace foveal
