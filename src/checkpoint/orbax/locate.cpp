#include "checkpoint/orbax/locate.h"

#include <algorithm>
#include <charconv>
#include <tuple>

#include "base/error.h"

namespace foveal::orbax {
namespace {

namespace fs = std::filesystem;

/// As in `checkpoints/100/items`.
constexpr int kDeepest = 3;

/// The higher, the likelier. Empty for what is not the weights, or is a step that is still being written.
std::optional<std::tuple<int, std::int64_t, bool>> rank_of(const fs::path& folder) {
  if (folder.empty()) return std::tuple(2, 0, true);
  if (folder.filename() != "items" && folder.filename() != "model_params") return {};
  const bool is_items = folder.filename() == "items";
  if (folder.parent_path().empty()) return std::tuple(1, 0, is_items);
  const std::string name = folder.parent_path().filename();
  const fs::path above = folder.parent_path().parent_path();
  std::int64_t step = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), step);
  if (error != std::errc() || end != name.data() + name.size() || (!above.empty() && above != "checkpoints")) return {};
  return std::tuple(0, step, is_items);
}

void collect(const fs::path& root, const fs::path& relative, int depth, std::vector<fs::path>& found) {
  std::error_code unreadable;
  if (exists(root / relative / kTreeFile, unreadable)) return found.push_back(relative);
  if (depth == kDeepest) return;
  for (const fs::directory_entry& entry : fs::directory_iterator(root / relative, unreadable)) {
    if (entry.is_directory(unreadable)) collect(root, relative / entry.path().filename(), depth + 1, found);
  }
}

}  // namespace

std::optional<fs::path> choose_folder(const std::vector<fs::path>& candidates) {
  const auto best = std::ranges::max_element(candidates, {}, rank_of);
  return best != candidates.end() && rank_of(*best) ? std::optional(*best) : std::nullopt;
}

fs::path locate(const fs::path& folder) {
  if (std::error_code missing; !is_directory(folder, missing)) {
    refuse("there is no folder {}; name that of an Orbax checkpoint, such as OUT/0/items", folder.string());
  }
  std::vector<fs::path> candidates;
  collect(folder, "", 0, candidates);
  if (const std::optional<fs::path> chosen = choose_folder(candidates))
    return chosen->empty() ? folder : folder / *chosen;
  refuse("{} holds no Orbax checkpoint, as no items or model_params in it has a {}; name one such as OUT/0/items",
         folder.string(), kTreeFile);
}

}  // namespace foveal::orbax
