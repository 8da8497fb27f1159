#include "runtime/ranks/batch_message.h"

#include <algorithm>

namespace foveal {
namespace {

class MessageWriter {
 public:
  explicit MessageWriter(std::vector<std::byte>& message) : message_(message) { message.clear(); }

  template <class... Numbers>
  void numbers(Numbers... values) {
    const int all[] = {static_cast<int>(values)...};
    append(std::as_bytes(std::span(all)));
  }

  template <class Values>
  void list(const Values& values) {
    numbers(values.size());
    append(std::as_bytes(std::span(values)));
  }

 private:
  void append(std::span<const std::byte> bytes) { message_.insert(message_.end(), bytes.begin(), bytes.end()); }

  std::vector<std::byte>& message_;
};

class MessageReader {
 public:
  explicit MessageReader(std::span<const std::byte> message) : rest_(message) {}

  int number() {
    int value = 0;
    fill(std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  template <class T>
  void list(std::vector<T>& values) {
    values.resize(number());
    fill(std::as_writable_bytes(std::span(values)));
  }

 private:
  void fill(std::span<std::byte> out) {
    invariant(out.size() <= rest_.size());
    std::copy_n(rest_.begin(), out.size(), out.begin());
    rest_ = rest_.subspan(out.size());
  }

  std::span<const std::byte> rest_;
};

}  // namespace

void write_batch(const Batch& batch, Backend& backend, std::vector<std::byte>& message) {
  MessageWriter out(message);
  out.list(batch.tokens);
  out.list(batch.positions);
  out.list(batch.slots);
  out.list(batch.wanted_rows);
  out.list(batch.state_runs);
  out.numbers(batch.block_size, batch.sequences.size(), batch.media.size());
  for (const SequenceRows& sequence : batch.sequences) {
    out.list(sequence.blocks);
    out.numbers(sequence.first_row, sequence.rows, sequence.length);
  }
  for (const MediaRows& media : batch.media) {
    std::vector<float> values(media.rows.size());
    backend.download(media.rows, values);
    out.list(values);
    out.numbers(media.rows.rows, media.first_row);
  }
}

const Batch& ReceivedBatch::read(std::span<const std::byte> message, Backend& backend) {
  MessageReader in(message);
  batch_.clear();
  in.list(batch_.tokens);
  in.list(batch_.positions);
  in.list(batch_.slots);
  in.list(batch_.wanted_rows);
  in.list(batch_.state_runs);
  batch_.block_size = in.number();
  blocks_.resize(in.number());
  media_.resize(in.number());
  for (std::vector<int>& blocks : blocks_) {
    in.list(blocks);
    batch_.sequences.push_back({in.number(), in.number(), in.number(), blocks});
  }
  for (Buffer& buffer : media_) {
    std::vector<float> values;
    in.list(values);
    const int rows = in.number();
    buffer = Buffer(backend, rows, static_cast<int>(values.size() / rows));
    backend.upload(values, buffer.tensor());
    batch_.media.push_back({in.number(), buffer.tensor()});
  }
  return batch_;
}

}  // namespace foveal
