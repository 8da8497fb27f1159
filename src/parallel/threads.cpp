#include "parallel/threads.h"

#include <algorithm>

#include "parallel/shard.h"
#include "platform/await.h"

namespace foveal {
namespace {

/// Where the ranks show each other their memory.
class Meeting {
 public:
  explicit Meeting(int ranks) : tensors(ranks) {}

  /// Returns once every rank has come.
  void gather() {
    const int round = round_.load();
    if (round < kAbandoned && ++arrived_ == std::ssize(tensors)) {
      arrived_ = 0;
      round_ ^= 1;
      round_.notify_all();
      return;
    }
    const auto is_over = [&](int now) { return now != round || now >= kAbandoned; };
    if (await(round_, is_over) == (round | kAbandoned)) fail("another rank has failed");
  }

  /// No later round can end without the caller. One that has ended stays so, even for a rank that has yet to see it.
  void abandon() {
    round_ |= kAbandoned;
    round_.notify_all();
  }

  std::vector<Tensor> tensors;
  const std::vector<std::byte>* message = nullptr;

 private:
  static constexpr int kAbandoned = 2;

  std::atomic<int> arrived_ = 0;
  std::atomic<int> round_ = 0;  ///< Odd and even by turns, plus `kAbandoned`.
};

class ThreadRank final : public Communicator {
 public:
  ThreadRank(std::shared_ptr<Meeting> meeting, int rank) : meeting_(std::move(meeting)), rank_(rank) {}

  int rank() const override { return rank_; }
  int size() const override { return static_cast<int>(meeting_->tensors.size()); }

  /// Each rank sums some columns, for all.
  void all_reduce(Tensor values) override {
    constexpr int kCacheLineFloats = 16;
    const Interval mine = Shard{rank_, size()}.of(values.columns, kCacheLineFloats);
    const std::vector<Tensor>& all = show(values);
    for (int row = 0; row < values.rows; ++row) {
      float* sum = all[0].row(row) + mine.first;
      for (int rank = 1; rank < size(); ++rank)
        std::transform(sum, sum + mine.count, all[rank].row(row) + mine.first, sum, std::plus());
      for (int rank = 1; rank < size(); ++rank) std::copy_n(sum, mine.count, all[rank].row(row) + mine.first);
    }
    meeting_->gather();
  }

  void all_gather(Tensor whole, int first_column, int columns) override {
    const std::vector<Tensor>& all = show(whole);
    for (int rank = 0; rank < size(); ++rank) {
      for (int row = 0; row < whole.rows && rank != rank_; ++row) {
        std::copy_n(whole.row(row) + first_column, columns, all[rank].row(row) + first_column);
      }
    }
    meeting_->gather();
  }

  void broadcast(std::vector<std::byte>& bytes) override {
    if (rank_ == 0) meeting_->message = &bytes;
    meeting_->gather();
    if (rank_ != 0) bytes = *meeting_->message;
    meeting_->gather();
  }

  void abandon() override { meeting_->abandon(); }

 private:
  const std::vector<Tensor>& show(Tensor tensor) {
    meeting_->tensors[rank_] = tensor;
    meeting_->gather();
    return meeting_->tensors;
  }

  std::shared_ptr<Meeting> meeting_;
  int rank_;
};

}  // namespace

std::vector<std::unique_ptr<Communicator>> make_thread_ranks(int ranks) {
  const auto meeting = std::make_shared<Meeting>(ranks);
  std::vector<std::unique_ptr<Communicator>> all(ranks);
  for (int rank = 0; rank < ranks; ++rank) all[rank] = std::make_unique<ThreadRank>(meeting, rank);
  return all;
}

}  // namespace foveal
