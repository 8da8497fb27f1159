#include "text/boxes.h"

#include <algorithm>
#include <cmath>

#include "base/json.h"

namespace foveal {
namespace {

constexpr std::string_view kBoxKey = "\"bbox_2d\"";
/// A box's object is looked for within so many bytes on either side of its key.
constexpr std::size_t kBoxReach = 500;

/// The first JSON object that starts in `before`, and ends in the text after it.
Json object_around(std::string_view before, std::string_view after) {
  constexpr int kMostTries = 16;
  int tries = 0;
  for (auto start = before.rfind('{'); start != std::string_view::npos; start = before.substr(0, start).rfind('{')) {
    for (auto end = after.find('}'); end != std::string_view::npos; end = after.find('}', end + 1)) {
      if (++tries > kMostTries) return {};
      Json object = Json::parse(&before[start], &after[end] + 1, nullptr, false);
      if (object.contains("bbox_2d")) return object;
    }
  }
  return {};
}

}  // namespace

std::vector<Box> find_boxes(std::string_view answer, double scale, const Box& shown) {
  std::vector<Box> boxes;
  for (auto at = answer.find(kBoxKey); at != std::string_view::npos; at = answer.find(kBoxKey, at + 1)) {
    const std::size_t reach = std::min(at, kBoxReach);
    Json object = object_around(answer.substr(at - reach, reach), answer.substr(at, kBoxReach));
    const Json corners = object["bbox_2d"];
    if (!corners.is_array() || corners.size() != 4 || !std::ranges::all_of(corners, &Json::is_number)) continue;
    const auto pixel = [&](int index, int start, int end) {
      return start + static_cast<int>(
                         std::lround(std::clamp(corners[index].get<double>(), 0.0, scale) / scale * (end - start)));
    };
    const auto [left, right] = std::minmax({pixel(0, shown.left, shown.right), pixel(2, shown.left, shown.right)});
    const auto [top, bottom] = std::minmax({pixel(1, shown.top, shown.bottom), pixel(3, shown.top, shown.bottom)});
    boxes.push_back({object["label"].is_string() ? object["label"] : "", left, top, right, bottom});
  }
  return boxes;
}

}  // namespace foveal
