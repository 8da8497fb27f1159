#include "backend/host_backend.h"

#include <algorithm>

namespace foveal {
namespace {

/// Stays as the checkpoint has it: lookups are exact, and of a mapped file only the rows in use take memory.
struct HostTable final : Table {
  explicit HostTable(HostTensor source) : rows(std::move(source)) {
    expect_random_reads(rows.bytes.get(), rows.rows * rows.stride_bytes);
  }
  HostTensor rows;
};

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
  for_rows(to.rows, [&](int row) { std::copy_n(from.row(row), to.columns, to.row(row)); });
}

void HostBackend::add(Tensor addend, Tensor sum) {
  invariant(addend.rows == sum.rows && addend.columns == sum.columns);
  for_rows(sum.rows, [&](int row) {
    std::transform(sum.row(row), sum.row(row) + sum.columns, addend.row(row), sum.row(row), std::plus());
  });
}

void HostBackend::gather_rows(Tensor from, std::span<const int> rows, Tensor to) {
  invariant(std::ssize(rows) == to.rows && from.columns == to.columns);
  for_rows(to.rows, [&](int row) { std::copy_n(from.slice_rows(rows[row], 1).data, to.columns, to.row(row)); });
}

void HostBackend::embed(const Table& table, std::span<const std::int32_t> ids, Tensor out) {
  const HostTensor& rows = static_cast<const HostTable&>(table).rows;
  invariant(std::ssize(ids) == out.rows && rows.columns == out.columns);
  for_rows(out.rows, [&](int row) { rows.read_row(ids[row], out.row(row)); });
}

}  // namespace foveal
