#include "checkpoint/orbax/orbax.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "checkpoint/orbax/locate.h"
#include "checkpoint/orbax/ocdbt.h"
#include "foveal/packed.h"
#include "platform/file.h"
#include "platform/memory.h"

namespace foveal::orbax {
namespace {

/// Gains are read as each layer is built, so those that are scanned would otherwise be opened once for each.
constexpr std::int64_t kSmallArrayBytes = 4 << 20;
/// A layer of a scanned dense model needs every chunk of arrays that span all layers. Past this, they wait on disk.
constexpr std::int64_t kMostHeldBytes = std::int64_t{3} << 30;

bool is_adapter(std::string_view name) {
  return name.find("lora") != std::string_view::npos || name.starts_with("adapter");
}

Shape stacked_shape(const std::vector<ArrayView>& views) {
  Shape shape = views.front().shape();
  if (!shape.empty()) shape.front() *= std::ssize(views);
  return shape;
}

}  // namespace

/// Decoded when it is first needed, and kept while any tensor that needs it has not been read and dropped.
class Orbax::Chunk {
 public:
  Chunk(const Orbax& checkpoint, const ZarrArray& array, Shape place, int order, bool on_disk)
      : checkpoint_(checkpoint), array_(array), place_(std::move(place)), order_(order), on_disk_(on_disk) {}

  const Shape& place() const { return place_; }
  int order() const { return order_; }

  const std::byte* bytes() {
    if (memory_) return memory_.get();
    const std::size_t size = array_.chunk_bytes();
    const Memory memory = on_disk_ ? map_scratch_file(packed_cache_folder(), size) : allocate_memory(size);
    try {
      if (!array_.read_chunk(place_, {memory.get(), size})) {
        if (checkpoint_.stores_every_chunk_) damaged("its chunk [{}] is missing", fmt::join(place_, ", "));
        std::memset(memory.get(), 0, size);
      }
    } catch (const Damage& damage) {
      checkpoint_.refuse_unreadable(array_.name(), damage);
    }
    ++checkpoint_.chunks_opened_;
    memory_ = memory;
    return memory_.get();
  }

 private:
  const Orbax& checkpoint_;
  const ZarrArray& array_;
  Shape place_;
  int order_;
  bool on_disk_;
  Memory memory_;
};

Orbax::Orbax(const std::filesystem::path& folder, Names names)
    : Orbax(folder, std::move(names), std::make_unique<FolderStore>(folder)) {}

Orbax::Orbax(std::filesystem::path folder, Names names, std::unique_ptr<Store> files)
    : folder_(std::move(folder)), names_(std::move(names)), files_(std::move(files)) {
  try {
    read_tree();
  } catch (const Json::exception&) {
    refuse_unreadable(kTreeFile, Damage("it does not describe a tree of arrays"));
  } catch (const Damage& damage) {
    refuse_unreadable("the list of arrays", damage);
  }
}

void Orbax::read_tree() {
  const std::optional<Bytes> text = files_->find(kTreeFile);
  if (!text) damaged("{} is missing", kTreeFile);
  const Json metadata = parse_json(text->view, (folder_ / kTreeFile).string());
  for (const Json& leaf : metadata.at("tree_metadata")) {
    if (leaf.at("value_metadata").value("skip_deserialize", false)) continue;
    std::vector<std::string> path;
    for (const Json& key : leaf.at("key_metadata")) path.push_back(key.at("key"));
    const std::string plain = plain_name(path);
    const std::string stored = fmt::to_string(fmt::join(path, "."));
    if (is_adapter(plain)) {
      refuse("{} has adapter arrays such as {}, which foveal cannot apply; merge them into the weights first", name(),
             stored);
    }
    if (!plain.empty()) stored_names_.emplace(plain, stored);
  }
  const auto has_module = [&](const std::string& prefix) {
    const auto first = stored_names_.lower_bound(prefix);
    return first != stored_names_.end() && first->first.starts_with(prefix);
  };
  while (has_module(fmt::format("decoder.layers.layer_{}.", cycle_))) ++cycle_;
  stores_every_chunk_ = metadata.value("store_array_data_equal_to_fill_value", false);
  if (metadata.value("use_ocdbt", files_->find("manifest.ocdbt").has_value()))
    database_ = std::make_unique<Ocdbt>(*files_);
}

void Orbax::refuse_unreadable(std::string_view part, const InputError& cause) const {
  refuse("in {}, {} cannot be read: {}; copy or convert the checkpoint again", name(), part, cause.what());
}

std::string Orbax::fingerprint() const {
  std::set<std::string> lines;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder_)) {
    if (!entry.is_regular_file()) continue;
    const File file(entry.path());
    lines.insert(
        fmt::format("{} {} {}", entry.path().lexically_relative(folder_).string(), file.size(), file.changed_ns()));
  }
  return fmt::to_string(fmt::join(lines, "\n"));
}

Orbax::Holder Orbax::holder_of(const Origin& origin, const std::string& array) const {
  if (!origin.layer) return {array};
  const int layer = *origin.layer;
  Holder separate{fmt::format("decoder.layers_{}.{}", layer, array)};
  const Holder scanned = cycle_ > 0
                             ? Holder{fmt::format("decoder.layers.layer_{}.{}", layer % cycle_, array), layer / cycle_}
                             : Holder{"decoder.layers." + array, layer};
  for (const Holder& holder : {separate, scanned}) {
    if (stored_names_.contains(holder.name)) return holder;
    const std::string both_halves = holder.name.substr(0, holder.name.rfind('_'));
    if (origin.half && stored_names_.contains(both_halves)) return {both_halves, holder.scanned_layer, true};
  }
  return separate;
}

const ZarrArray& Orbax::array(const std::string& name) const {
  const std::string& stored = stored_names_.at(name);
  try {
    return arrays_.try_emplace(name, database_ ? *database_ : *files_, stored).first->second;
  } catch (const InputError& error) {
    refuse_unreadable(stored, error);
  }
}

std::vector<ArrayView> Orbax::views_of(const std::string& tensor) const {
  const std::optional<Origin> origin = origin_of(names_, tensor);
  if (!origin) return {};
  std::vector<ArrayView> views;
  for (const std::string& part : origin->arrays) {
    const Holder holder = holder_of(*origin, part);
    if (!stored_names_.contains(holder.name)) return {};
    std::optional<ArrayView> view = ArrayView::of(array(holder.name), *origin, holder.scanned_layer, holder.joined);
    if (!view) return {};
    views.push_back(*std::move(view));
    const ZarrArray& first = views.front().array();
    if (const ZarrArray& last = views.back().array(); last.shape() != first.shape() || last.type() != first.type()) {
      refuse_unreadable(last.name(), Damage(fmt::format("its shape [{}] or type is not that of {}, [{}]",
                                                        fmt::join(last.shape(), ", "), first.name(),
                                                        fmt::join(first.shape(), ", "))));
    }
  }
  return views;
}

std::vector<std::string> Orbax::tensors() const {
  return list_tensors(names_, [&](const std::string& tensor) { return !views_of(tensor).empty(); });
}

std::vector<std::string> Orbax::unnamed_arrays() const {
  std::map<std::string, std::string> left = stored_names_;
  for (const std::string& tensor : tensors()) {
    const Origin origin = origin_of(names_, tensor).value_or(Origin());
    for (const std::string& part : origin.arrays) left.erase(holder_of(origin, part).name);
  }
  std::vector<std::string> arrays;
  for (const auto& [plain, stored] : left) {
    // Training keeps the states of its random numbers among the weights.
    if (plain.find("rngs.") == std::string::npos) arrays.push_back(stored);
  }
  return arrays;
}

std::optional<Shape> Orbax::shape(const std::string& tensor) const {
  const std::vector<ArrayView> views = views_of(tensor);
  return views.empty() ? std::nullopt : std::optional(stacked_shape(views));
}

std::string Orbax::stored_as(const std::string& tensor) const {
  const std::optional<Origin> origin = origin_of(names_, tensor);
  if (!origin) return tensor;
  std::string described;
  for (const std::string& part : origin->arrays) {
    const std::string plain = holder_of(*origin, part).name;
    if (!stored_names_.contains(plain)) return fmt::format("{} (the array {})", tensor, plain);
    described =
        fmt::format("{} (the array {} of [{}])", tensor, array(plain).name(), fmt::join(array(plain).shape(), ", "));
  }
  return described;
}

std::shared_ptr<Orbax::Chunk> Orbax::chunk(const ArrayView& view, const Shape& place) const {
  const ZarrArray& array = view.array();
  std::weak_ptr<Chunk>& known = chunks_[{&array, place}];
  if (std::shared_ptr<Chunk> open = known.lock()) return open;
  const bool on_disk =
      std::ssize(view.chunks()) * array.chunk_bytes() > std::max(kMostHeldBytes, 2 * array.chunk_bytes()) &&
      !packed_cache_folder().empty();
  auto made = std::make_shared<Chunk>(*this, array, place, static_cast<int>(chunks_.size()), on_disk);
  if (array.bytes() <= kSmallArrayBytes) small_chunks_.push_back(made);
  known = made;
  return made;
}

LazyTensor Orbax::read(const std::string& tensor, const Slice& slice) const {
  const std::vector<ArrayView> views = views_of(tensor);
  invariant(!views.empty() && !slice.matrix);
  std::vector<std::vector<std::shared_ptr<Chunk>>> chunks;
  for (const ArrayView& view : views) {
    chunks.emplace_back();
    for (const Shape& place : view.chunks()) chunks.back().push_back(chunk(view, place));
  }
  const DType type = views.front().array().type();
  const std::int64_t stride = std::int64_t{Slice::whole(stacked_shape(views)).columns} * size_of(type);

  const auto gather = [=, this] {
    Memory whole = gathered_[tensor].lock();
    if (!whole) {
      const std::int64_t part_bytes = views.front().bytes();
      whole = allocate_memory(views.size() * part_bytes);
      for (std::size_t part = 0; part < views.size(); ++part) {
        for (const auto& chunk : chunks[part])
          views[part].copy_from(chunk->place(), chunk->bytes(), whole.get() + part * part_bytes);
      }
      gathered_[tensor] = whole;
    }
    const std::byte* first = whole.get() + slice.first_row * stride + slice.first_column * size_of(type);
    return HostTensor{type, slice.rows, slice.columns, stride, {whole, first}};
  };
  return {slice.rows, slice.columns, gather, chunks.front().front()->order()};
}

}  // namespace foveal::orbax
