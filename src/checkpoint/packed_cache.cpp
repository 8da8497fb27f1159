#include "checkpoint/packed_cache.h"

#include <algorithm>
#include <cstring>

#include "base/hash.h"
#include "base/units.h"
#include "checkpoint/packed_files.h"

namespace foveal {

PackedCache::PackedCache(const std::filesystem::path& model, const std::filesystem::path& adapter,
                         std::string_view fingerprint, Backend& backend, const Packing& packing)
    : weights_(place_packed_weights(model, adapter, packing.name)),
      key_(hash_of(packing.name, hash_of(fingerprint, packing.version))),
      budget_(packed_cache_budget()),
      backend_(backend) {
  try {
    const File& file = *in_use_.emplace_back(open_packed_file(weights_.file));
    const std::int64_t bytes = file.size() - kPackedHeaderBytes;
    if (bytes <= 0) return;
    mapped_ = file.map(kPackedHeaderBytes, bytes);
    unread_ = {mapped_.get(), static_cast<std::size_t>(bytes)};
    expect_whole_reads(unread_.data(), unread_.size());
  } catch (const Error&) {
    return;  // Without a file, nothing is restored.
  }
}

PackedCache::Checksum PackedCache::checksum_of(const Matrix& matrix, std::uint64_t seed) {
  constexpr std::size_t kPiece = 256 << 10;
  const std::span<const std::byte> bytes = matrix.packed();
  std::atomic<std::uint64_t> sum = 0;
  backend_.pool().run(static_cast<int>(ceil_div(bytes.size(), kPiece)), [&](int piece, int /*thread*/) {
    const std::span<const std::byte> rest = bytes.subspan(piece * kPiece);
    sum += hash_of(rest.first(std::min(kPiece, rest.size())), seed + piece);
  });
  return {sum};
}

std::unique_ptr<Matrix> PackedCache::restore_next(const std::string& name, const MatrixSource& source) {
  const std::string origin = fmt::format("{} {} {} {} {}", name, source.rows(), source.inputs(), source.bias.size(),
                                         static_cast<int>(source.role));
  Entry& entry = entries_.emplace_back(Entry{.seed = hash_of(origin, key_)});
  Checksum checksum;
  if (unread_.size() <= sizeof checksum) return nullptr;
  std::unique_ptr<Matrix> matrix = backend_.restore(source, {mapped_, &unread_[sizeof checksum]});
  const std::size_t bytes = sizeof checksum + matrix->packed().size();
  std::memcpy(&checksum, unread_.data(), sizeof checksum);
  const bool intact = bytes <= unread_.size() && checksum == checksum_of(*matrix, entry.seed);
  unread_ = unread_.subspan(std::min(bytes, unread_.size()));
  if (!intact) return nullptr;
  backend_.bring_near(*matrix);
  entry.matrix = matrix.get();
  entry.checksum = checksum;
  entry.is_restored = true;
  return matrix;
}

std::optional<std::string> PackedCache::save() {
  if (std::ranges::all_of(entries_, [](const Entry& entry) { return entry.is_restored; })) return {};
  // A file of which nothing is mapped would only keep its space on the disk.
  if (std::ranges::none_of(entries_, &Entry::is_restored)) in_use_.clear();
  std::vector<std::span<const std::byte>> pieces;
  for (Entry& entry : entries_) {
    if (!entry.checksum) entry.checksum = checksum_of(*entry.matrix, entry.seed);
    pieces.push_back(std::as_bytes(std::span(*entry.checksum)));
    pieces.push_back(entry.matrix->packed());
  }
  try {
    write_packed_file(weights_, pieces, budget_);
    in_use_.push_back(open_packed_file(weights_.file));
    return {};
  } catch (const InputError&) {
    return {};  // Another program has removed it already.
  } catch (const std::system_error& error) {
    return fmt::format(
        "the next start will be no quicker, as {} cannot keep the packed weights: {}; "
        "set FOVEAL_CACHE to a folder on a local disk, or use `cache_weights=false`",
        packed_cache_folder().string(), error.code().message());
  }
}

}  // namespace foveal
