#include "checkpoint/packed_files.h"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <map>
#include <system_error>

#include "base/error.h"
#include "base/hash.h"
#include "platform/file_status.h"
#include "platform/variables.h"
#include "platform/writable_file.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMagic = "foveal packed weights of\n";
constexpr std::string_view kExtension = ".packed";
/// A cache is not worth filling the disk for.
constexpr std::uintmax_t kSpareBytes = 500'000'000;
constexpr std::int64_t kUsualBudget = 20'000'000'000;

void check(std::error_code failure) {
  if (failure) throw std::system_error(failure);
}

PackedWeights describe_packed_file(const fs::path& file, std::int64_t bytes) {
  std::string header(kPackedHeaderBytes, '\0');
  std::ifstream(file).read(header.data(), kPackedHeaderBytes - 2);
  const std::string model = header.c_str() + kMagic.size();
  if (!header.starts_with(kMagic) || !model.starts_with('/')) return {file, file, bytes};
  return {file, model, bytes, header.c_str() + kMagic.size() + model.size() + 1};
}

/// An empty file that changes at each use. To touch the packed file itself would make a container copy it from its
/// image.
fs::path stamp_of(const fs::path& file) { return file.parent_path() / "used" / file.stem(); }

void make_room(std::int64_t bytes, std::int64_t budget) {
  std::multimap<std::int64_t, PackedWeights> by_use;
  for (const PackedWeights& weights : list_packed_weights()) {
    by_use.emplace(status_of(stamp_of(weights.file)).changed_ns, weights);
    bytes += weights.bytes;
  }
  for (auto oldest = by_use.begin(); oldest != by_use.end() && bytes > budget; ++oldest) {
    const PackedWeights& weights = oldest->second;
    std::error_code kept;
    if (is_in_use(weights.file) || !fs::remove(weights.file, kept)) continue;
    fs::remove(stamp_of(weights.file), kept);
    bytes -= weights.bytes;
  }
}

}  // namespace

std::int64_t packed_cache_budget() {
  const std::string given = variable({"FOVEAL_CACHE_GB"});
  if (given.empty()) return kUsualBudget;
  double gigabytes = 0;
  const auto [end, error] = std::from_chars(given.data(), given.data() + given.size(), gigabytes);
  if (error != std::errc() || *end != '\0' || !(gigabytes >= 0 && gigabytes <= 1e9)) {
    refuse("FOVEAL_CACHE_GB is '{}'; give a number of gigabytes, such as 20", given);
  }
  return static_cast<std::int64_t>(gigabytes * 1e9);
}

std::shared_ptr<const File> open_packed_file(const fs::path& file) {
  auto open = std::make_shared<const File>(file, File::Watched::kYes);
  mark_in_use(*open);
  // A cache that cannot be written needs no order.
  std::error_code read_only;
  fs::create_directory(stamp_of(file).parent_path(), read_only);
  const std::ofstream emptied(stamp_of(file));
  return open;
}

fs::path packed_cache_folder() {
  if (const std::string named = variable({"FOVEAL_CACHE"}); !named.empty()) return fs::absolute(expand_home(named));
  return user_caches().empty() ? fs::path() : user_caches() / "foveal";
}

PackedWeights place_packed_weights(const fs::path& model, const fs::path& adapter, std::string_view packing) {
  PackedWeights weights{.model = canonical(model), .adapter = adapter.empty() ? adapter : canonical(adapter)};
  std::string name = fmt::format("{:016x}-{}", hash_of(weights.model.native()), packing);
  if (!adapter.empty()) name += fmt::format("-lora-{:016x}", hash_of(weights.adapter.native()));
  weights.file = packed_cache_folder() / name.append(kExtension);
  return weights;
}

void write_packed_file(const PackedWeights& weights, const std::vector<std::span<const std::byte>>& pieces,
                       std::int64_t budget) {
  const fs::path& file = weights.file;
  fs::create_directories(file.parent_path());
  fs::remove(file);
  std::int64_t bytes = kPackedHeaderBytes;
  for (const auto piece : pieces) bytes += std::ssize(piece);
  make_room(bytes, budget);
  if (fs::space(file.parent_path()).available < bytes + kSpareBytes)
    throw std::system_error(ENOSPC, std::generic_category());

  WritableFile output;
  check(output.open_unnamed(file.parent_path()));
  std::string header = std::string(kMagic) + weights.model.native() + '\0' + weights.adapter.native();
  header.resize(kPackedHeaderBytes);
  check(output.append(header));
  for (const auto piece : pieces) check(output.append({reinterpret_cast<const char*>(piece.data()), piece.size()}));
  // There is no need to sync: what a power cut loses fails its checksum. If the name is taken, a second writer has won.
  if (const std::error_code failure = output.give_name(file); failure != std::errc::file_exists) check(failure);
}

std::vector<PackedWeights> list_packed_weights() {
  std::vector<PackedWeights> all;
  std::error_code gone;
  for (const fs::path& file : fs::directory_iterator(packed_cache_folder(), gone)) {
    const std::uintmax_t bytes = fs::file_size(file, gone);
    if (!gone && file.extension() == kExtension)
      all.push_back(describe_packed_file(file, static_cast<std::int64_t>(bytes)));
  }
  std::ranges::sort(all, {}, &PackedWeights::model);
  return all;
}

void remove_packed_weights(const PackedWeights& weights) {
  std::error_code cause;
  fs::remove(stamp_of(weights.file), cause);
  fs::remove(weights.file, cause);
  if (cause) fail("cannot remove {}: {}; check the cache's permissions", weights.file.string(), cause.message());
}

}  // namespace foveal
