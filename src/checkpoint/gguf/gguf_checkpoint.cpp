#include "checkpoint/gguf/gguf_checkpoint.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <set>

#include "base/error.h"
#include "checkpoint/gguf/read_view.h"

namespace foveal::gguf {
namespace {

constexpr std::string_view kExpertsModule = ".experts.";

bool names_stack(const std::string& name) { return name.find(Views::kAnyExpert) != std::string::npos; }

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace

GgufCheckpoint::GgufCheckpoint(std::vector<std::shared_ptr<const ModelFile>> files, Views views)
    : files_(std::move(files)), views_(std::move(views)) {
  for (const auto& [name, view] : views_.by_name) {
    if (const StoredTensor* stored = find_stored(view.stored)) check(view, *stored, names_stack(name));
  }
}

void GgufCheckpoint::check(const View& view, const StoredTensor& stored, bool is_stack) const {
  const auto require = [&](bool holds) {
    if (holds) return;
    refuse_damaged_file(stored.file->path(),
                        fmt::format("{} is {} with the shape [{}], which does not fit the metadata", view.stored,
                                    stored.type->name, fmt::join(stored.shape, ", ")));
  };
  require(!is_stack || stored.shape.size() == 3);
  require(view.shape.empty() || without_ones(view.shape) == without_ones(stored.shape));
  const Shape shape = matrix_shape(view, stored, is_stack);
  const std::int64_t row_weights = stored.weights / (is_stack ? stored.shape[0] : 1) / shape[0];
  require(row_weights <= INT_MAX / 2 && (shape.size() == 1 || row_weights % stored.type->block_weights == 0));
  if (view.rows)
    require(view.skips_rows ? std::ranges::max(*view.rows) < shape[0] : std::ssize(*view.rows) == shape[0]);
  if (view.columns) require(shape.size() == 2 && std::ssize(*view.columns) == shape[1]);
  if (view.restore != nullptr || (view.rows && shape.size() == 1)) require(!stored.type->format);
  require(!view.are_frames || shape.size() == 4);
  for (const std::string& name : view.others) {
    const StoredTensor* other = find_stored(name);
    require(other != nullptr && other->shape == stored.shape && stored.weights <= INT_MAX / 4);
  }
}

const StoredTensor* GgufCheckpoint::find_stored(const std::string& name) const {
  for (const auto& file : files_) {
    if (const auto found = file->tensors().find(name); found != file->tensors().end()) return &found->second;
  }
  return nullptr;
}

GgufCheckpoint::Found GgufCheckpoint::find(const std::string& tensor) const {
  Found found;
  std::string name = tensor;
  if (const std::size_t module = name.find(kExpertsModule); module != std::string::npos) {
    const std::size_t start = module + kExpertsModule.size();
    int expert = -1;
    const char* end = std::from_chars(name.data() + start, name.data() + name.size(), expert).ptr;
    if (expert < 0) return {};
    found.expert = expert;
    name.replace(start, end - name.data() - start, Views::kAnyExpert);
  }
  const auto view = views_.by_name.find(name);
  if (view == views_.by_name.end()) return {};
  found.view = &view->second;
  found.stored = find_stored(found.view->stored);
  if (found.stored != nullptr && found.expert >= found.stored->shape[0]) found.stored = nullptr;
  return found;
}

std::string GgufCheckpoint::fingerprint() const {
  std::string text;
  for (const auto& file : mapped_files()) {
    text += fmt::format("{} {} {}\n", canonical(file->path()).string(), file->size(), file->changed_ns());
  }
  return text;
}

OpenFiles GgufCheckpoint::mapped_files() const {
  OpenFiles all;
  for (const auto& file : files_) all.insert(all.end(), file->files().begin(), file->files().end());
  return all;
}

std::vector<std::string> GgufCheckpoint::tensors() const {
  constexpr std::int64_t kMostListedExperts = 1 << 19;
  std::vector<std::string> names;
  std::set<std::string> covered(views_.unneeded.begin(), views_.unneeded.end());
  for (const auto& [name, view] : views_.by_name) {
    const StoredTensor* stored = find_stored(view.stored);
    if (stored == nullptr) continue;
    covered.insert(view.stored);
    covered.insert(view.others.begin(), view.others.end());
    if (!names_stack(name)) {
      names.push_back(name);
      continue;
    }
    if (std::ssize(names) + stored->shape[0] > kMostListedExperts) {
      refuse_damaged_file(stored->file->path(), "it has too many experts");
    }
    for (int expert = 0; expert < stored->shape[0]; ++expert) {
      names.push_back(std::string(name).replace(name.find(Views::kAnyExpert), 1, std::to_string(expert)));
    }
  }
  for (const auto& file : files_) {
    for (const auto& [name, stored] : file->tensors()) {
      if (!covered.contains(name)) names.push_back(name);
    }
  }
  return names;
}

std::optional<Shape> GgufCheckpoint::shape(const std::string& tensor) const {
  const auto [view, stored, expert] = find(tensor);
  if (stored == nullptr) return {};
  Shape shape = matrix_shape(*view, *stored, expert.has_value());
  if (view->rows) shape[0] = std::ssize(*view->rows);
  if (const std::int64_t parts = 1 + std::ssize(view->others); view->are_frames) {
    shape.insert(shape.begin() + 2, parts);
  } else {
    shape[0] *= parts;
  }
  return shape;
}

void GgufCheckpoint::expect(const std::string& tensor, const Shape& expected) const {
  const std::optional<Shape> found = shape(tensor);
  if (found == expected) return;
  if (!found)
    refuse("{} lacks {}, which its metadata calls for; use the file of a whole model", name(), stored_as(tensor));
  refuse_damaged_file(find(tensor).stored->file->path(),
                      fmt::format("{} has the shape [{}] where the metadata means [{}]", stored_as(tensor),
                                  fmt::join(*found, ", "), fmt::join(expected, ", ")));
}

std::string GgufCheckpoint::stored_as(const std::string& tensor) const {
  const auto [view, stored, expert] = find(tensor);
  if (view == nullptr) return tensor;
  return expert ? fmt::format("expert {} of {}", *expert, view->stored) : view->stored;
}

std::optional<GroupFormat> GgufCheckpoint::format_of(const std::string& tensor) const {
  const auto [view, stored, expert] = find(tensor);
  return stored == nullptr || !view->others.empty() ? std::nullopt : stored->type->format;
}

LazyTensor GgufCheckpoint::read(const std::string& tensor, const Slice& slice) const {
  const auto [view, stored, expert] = find(tensor);
  invariant(stored != nullptr && !slice.matrix);
  if (!view->others.empty()) {
    std::vector parts = {*stored};
    for (const std::string& name : view->others) parts.push_back(*find_stored(name));
    const std::int64_t run = view->are_frames ? stored->shape[2] * stored->shape[3] : stored->weights;
    return read_joined(parts, run, shape(tensor).value_or(Shape()), slice);
  }
  LazyTensor lazy = read_view(*view, *stored, expert, slice);
  // A matrix is in memory twice while it is packed. The output head is by far the largest, so it goes first.
  if (view->stored == "output.weight" || view->stored == "token_embd.weight") lazy.order = -1;
  return lazy;
}

}  // namespace foveal::gguf
