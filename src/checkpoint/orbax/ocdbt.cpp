#include "checkpoint/orbax/ocdbt.h"

#include <algorithm>

#include "checkpoint/orbax/wire.h"

// The format is specified at google.github.io/tensorstore/kvstore/ocdbt. A record holds its entries column by column.

namespace foveal::orbax {
namespace {

constexpr const char* kManifest = "manifest.ocdbt";
constexpr std::string_view kManifestMagic = "\x0C\xDB\x3A\x2A";
constexpr std::string_view kNodeMagic = "\x0C\xDB\x20\xDE";
constexpr std::uint64_t kNoRoot = ~std::uint64_t{0};
constexpr int kMostHeight = 64;

/// Nodes can be shared and keys are compressed, so a few bytes could mean any amount. This is millions of chunks.
constexpr std::uint64_t kMostTreeBytes = 1 << 30;
constexpr std::uint64_t kEntryBytes = 256;

}  // namespace

class Ocdbt::TreeReader {
 public:
  explicit TreeReader(Ocdbt& database) : database_(database) {}

  void read_manifest(const Bytes& manifest) {
    const Bytes body = open_record(manifest, kManifestMagic);
    Cursor in(body.view);
    in.take(16);  // The database's id.
    if (in.varint() != 0) damaged("its manifest is of the numbered kind, which Orbax does not write");
    in.varints(2);  // Limits for writers, then the version tree's arity, then the compression and its level.
    in.take(1);
    if (in.varint() != 0) in.take(4);

    // The newest versions are always listed here. The version tree's nodes, which follow, hold only older ones.
    const DataFiles files = read_data_files(in, "");
    const std::uint64_t versions = read_count(in);
    in.varints(versions);  // Their numbers, which rise.
    const std::string_view heights = in.take(versions);
    const Numbers ids = in.varints(versions);
    const Numbers offsets = in.varints(versions);
    const Numbers lengths = in.varints(versions);
    if (versions == 0 || offsets.back() == kNoRoot) return;
    const int height = static_cast<unsigned char>(heights.back());
    if (height > kMostHeight) damaged("its tree is {} high", height);
    read_node({pick(files, ids.back()), offsets.back(), lengths.back()}, height, "");
  }

 private:
  using Numbers = std::vector<std::uint64_t>;
  using DataFiles = std::vector<std::shared_ptr<const DataFile>>;

  /// Strings, each as the length that it shares with the one before it, and its own rest.
  struct SharedPrefixes {
    SharedPrefixes(Cursor& in, std::uint64_t count)
        : shared(in.varints(count == 0 ? 0 : count - 1)), rests(in.varints(count)) {}

    Numbers shared;
    Numbers rests;
  };

  void spend(std::uint64_t bytes) {
    if (bytes > budget_) damaged("its tree is larger than the limit of {} bytes", kMostTreeBytes);
    budget_ -= bytes;
  }

  std::uint64_t read_count(Cursor& in) {
    const std::uint64_t count = in.varint();
    if (count > in.rest().size()) damaged("a record ends early");
    spend(count * kEntryBytes);
    return count;
  }

  Bytes open_record(const Bytes& record, std::string_view magic) {
    spend(record.view.size());
    if (!record.view.starts_with(magic)) damaged("a record of its tree is not one of OCDBT's");
    Cursor in(without_checksum(record.view));
    in.take(magic.size());
    if (in.fixed(8) != record.view.size()) damaged("a record of its tree has the wrong length");
    const std::uint64_t version = in.varint();
    const std::uint64_t compression = in.varint();
    if (version != 0 || compression > 1) damaged("it has a newer form of OCDBT than foveal reads");
    Bytes body = Bytes::of(compression == 0 ? std::string(in.rest()) : decompress(in.rest(), budget_ / 4));
    spend(body.view.size());
    return body;
  }

  std::vector<std::string> read_strings(Cursor& in, const SharedPrefixes& lengths, std::size_t inherited) {
    std::vector<std::string> strings;
    std::string last;
    for (std::size_t i = 0; i < lengths.rests.size(); ++i) {
      const std::uint64_t shared = i == 0 ? 0 : lengths.shared[i - 1];
      if (shared > last.size()) damaged("a key shares more than the one before it has");
      last.resize(shared);
      last += in.take(lengths.rests[i]);
      spend(2 * (inherited + last.size()));
      strings.push_back(last);
    }
    return strings;
  }

  DataFiles read_data_files(Cursor& in, const std::string& inherited) {
    const std::uint64_t count = read_count(in);
    const SharedPrefixes lengths(in, count);
    const Numbers base_lengths = in.varints(count);
    DataFiles files;
    for (const std::string& path : read_strings(in, lengths, inherited.size())) {
      const std::string base = inherited + path.substr(0, base_lengths[files.size()]);
      files.push_back(std::make_shared<const DataFile>(DataFile{inherited + path, base}));
    }
    return files;
  }

  static std::shared_ptr<const DataFile> pick(const DataFiles& files, std::uint64_t id) {
    if (id >= files.size()) damaged("a record names a data file that it does not list");
    return files[id];
  }

  /// All keys below the node start with `prefix`, which it leaves out.
  void read_node(const Place& place, int height, const std::string& prefix) {
    const Bytes body = open_record(database_.read(place), kNodeMagic);
    Cursor in(body.view);
    if (static_cast<int>(in.fixed(1)) != height) damaged("a node of its tree has the wrong height");
    const DataFiles files = read_data_files(in, place.file->base);
    const std::uint64_t count = read_count(in);
    const SharedPrefixes lengths(in, count);
    const Numbers common = in.varints(height > 0 ? count : 0);
    const std::vector<std::string> keys = read_strings(in, lengths, prefix.size());
    if (height == 0) return read_leaf(in, body, files, prefix, keys);

    const Numbers ids = in.varints(count);
    const Numbers offsets = in.varints(count);
    const Numbers sizes = in.varints(count);
    for (std::size_t i = 0; i < count; ++i) {
      read_node({pick(files, ids[i]), offsets[i], sizes[i]}, height - 1, prefix + keys[i].substr(0, common[i]));
    }
  }

  void read_leaf(Cursor& in, const Bytes& body, const DataFiles& files, const std::string& prefix,
                 const std::vector<std::string>& keys) {
    const Numbers sizes = in.varints(keys.size());
    const Numbers kinds = in.varints(keys.size());
    const std::size_t outside = keys.size() - std::ranges::count(kinds, 0);
    const Numbers ids = in.varints(outside);
    const Numbers offsets = in.varints(outside);
    for (std::size_t i = 0, next = 0; i < keys.size(); ++i) {
      Place& place = database_.values_[prefix + keys[i]];
      if (kinds[i] == 0) {
        place = {.inlined = {in.take(sizes[i]), body.owner}};
      } else {
        place = {pick(files, ids[next]), offsets[next], sizes[i]};
        ++next;
      }
    }
  }

  Ocdbt& database_;
  std::uint64_t budget_ = kMostTreeBytes;
};

Ocdbt::Ocdbt(const Store& files) : files_(files) {
  const std::optional<Bytes> manifest = files.find(kManifest);
  if (!manifest) damaged("{} is missing", kManifest);
  TreeReader(*this).read_manifest(*manifest);
}

std::optional<Bytes> Ocdbt::find(const std::string& key) const {
  const auto found = values_.find(key);
  return found == values_.end() ? std::nullopt : std::optional(read(found->second));
}

Bytes Ocdbt::read(const Place& place) const {
  if (!place.file) return place.inlined;
  const std::optional<Bytes> file = files_.find(place.file->path);
  if (!file) damaged("{} is missing", place.file->path);
  return file->part(place.offset, place.length, place.file->path);
}

}  // namespace foveal::orbax
