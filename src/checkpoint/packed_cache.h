#pragma once

#include <array>
#include <filesystem>
#include <optional>

#include "backend/backend.h"
#include "foveal/packed.h"
#include "platform/file.h"

namespace foveal {

/// A model's packed matrices, kept in one file in the order that it asks for them, each after its checksum.
/// The checksum is seeded with all that the matrix was made from, so a stale one fails just as a damaged one does.
class PackedCache {
 public:
  /// `fingerprint` changes whenever the weights in the folder `model` may have, or those of the `adapter`, if any.
  PackedCache(const std::filesystem::path& model, const std::filesystem::path& adapter, std::string_view fingerprint,
              Backend& backend, const Packing& packing);

  /// Maps the next matrix if the file has it intact. If not, it gives null, and `add` must come next.
  std::unique_ptr<Matrix> restore_next(const std::string& name, const MatrixSource& source);
  /// Matrices must live until `save`, and be filled by then.
  void add(const Matrix& matrix) { entries_.back().matrix = &matrix; }

  /// Writes the file again if it lacked anything. Gives a notice if it cannot.
  std::optional<std::string> save();

  /// While these are open, no other model's weights push them out of the cache.
  const OpenFiles& files_in_use() const { return in_use_; }

 private:
  /// As long as a cache line, which keeps the matrices aligned.
  using Checksum = std::array<std::uint64_t, 8>;

  struct Entry {
    std::uint64_t seed;
    const Matrix* matrix = nullptr;
    std::optional<Checksum> checksum;
    bool is_restored = false;
  };

  Checksum checksum_of(const Matrix& matrix, std::uint64_t seed);

  PackedWeights weights_;
  std::uint64_t key_;
  std::int64_t budget_;
  Backend& backend_;
  OpenFiles in_use_;
  std::shared_ptr<const std::byte> mapped_;
  std::span<const std::byte> unread_;
  std::vector<Entry> entries_;
};

}  // namespace foveal
