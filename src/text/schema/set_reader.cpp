#include "text/schema/set_reader.h"

#include <algorithm>
#include <set>

#include "base/ascii.h"
#include "base/error.h"
#include "base/json.h"

namespace foveal::schema {
namespace {

constexpr std::size_t kStepsOfAPlace = 20;
constexpr std::size_t kBytesOfAStep = 16;

bool is_json_blank(char byte) { return kBlanks.find(byte) != std::string_view::npos; }

const std::string& text_of_item(const std::shared_ptr<const std::string>& item) { return *item; }

/// A lower bound on the values that start with these texts. Each is marked if it is a whole value.
int count_values(const std::map<std::string, bool>& starts) {
  int count = 0;
  for (auto start = starts.begin(); start != starts.end();) {
    const auto& [text, is_whole] = *start++;
    if (is_whole || start == starts.end() || !start->first.starts_with(text)) ++count;
  }
  return count;
}

}  // namespace

void CanonicalText::append(char byte) {
  if (is_in_string && (byte == '\\' || !pending.empty())) {
    pending += byte;
    if (pending.size() < (pending.starts_with("\\u") ? 6 : 2)) return;
    const std::string usual = Json::parse('"' + pending + '"').dump();
    settled += usual.substr(1, usual.size() - 2);
    pending.clear();
  } else if (!is_in_string && (byte == '.' || (is_in_fraction && byte == '0'))) {
    is_in_fraction = true;
    pending += byte;
  } else {
    is_in_fraction &= byte >= '1' && byte <= '9';
    if (is_in_fraction) settled += pending;
    pending.clear();
    if (is_in_string || !is_json_blank(byte)) settled += byte;
    is_in_string ^= byte == '"';
  }
}

SetReader::SetReader(const Grammar& grammar) : items_(grammar) { renew_work(); }

void SetReader::renew_work() {
  work_ = Matcher::kWorkOfAToken;
  items_.renew_work();
}

void SetReader::spend(std::size_t steps) {
  work_ -= static_cast<std::int64_t>(steps);
  if (work_ < 0) refuse("a list with uniqueItems is too long to keep its items apart; remove that keyword");
}

bool SetReader::has_values(Grammar& grammar, RuleId item, int count) {
  SetReader reader(grammar);
  std::set<Progress> layer;
  if (grammar.is_possible(item)) layer.insert({.state = reader.items_.start(item)});
  std::map<std::string, bool> starts;
  bool has_enough = false;
  while (!layer.empty()) {
    std::erase_if(starts, [](const auto& start) { return !start.second; });
    for (const Progress& progress : layer) starts[progress.text.settled] |= reader.items_.may_end(progress.state);
    reader.spend(starts.size());
    has_enough = count_values(starts) >= count;
    if (has_enough) break;
    std::set<Progress> longer;
    for (const Progress& progress : layer) {
      for (Progress& successor : reader.successors(progress)) longer.insert(std::move(successor));
    }
    layer = std::move(longer);
  }
  grammar.spend(Matcher::kWorkOfAToken - reader.work_ + reader.items_.work_done());
  return has_enough;
}

SetReader::Progress SetReader::progress_at(const Rule& set, Place place) {
  static const auto none = std::make_shared<const Items>();
  return place == kStart ? Progress{none, items_.start(set.parts[0])} : *places_[place];
}

SetReader::Place SetReader::number(Progress progress) {
  const auto [found, is_new] = numbers_.try_emplace(std::move(progress), places_.size());
  if (is_new) places_.push_back(&found->first);
  return found->second;
}

SetReader::Place SetReader::preview(const Rule& set, Place place) {
  Progress progress = progress_at(set, place);
  progress.is_preview = true;
  if (!rival_of(progress)) progress = {progress.earlier, progress.state, true, true};
  return number(std::move(progress));
}

SetReader::Place SetReader::adopt(const SetReader& other, Place place) {
  if (place == kStart) return kStart;
  Progress progress = *other.places_[place];
  progress.state = items_.adopt(other.items_, progress.state);
  return number(std::move(progress));
}

const std::string* SetReader::rival_of(const Progress& progress) {
  if (progress.is_dropped) return nullptr;
  const std::string& text = progress.text.settled;
  const auto rival = std::ranges::lower_bound(*progress.earlier, text, {}, text_of_item);
  return rival != progress.earlier->end() && (*rival)->starts_with(text) ? rival->get() : nullptr;
}

bool SetReader::ends_new_item(const Progress& progress) const {
  const std::string* rival = rival_of(progress);
  return items_.may_end(progress.state) && (!rival || *rival != progress.text.settled);
}

std::vector<SetReader::Progress> SetReader::successors(const Progress& progress) {
  std::vector<Progress> found;
  for (int byte = 0; byte < 256; ++byte) {
    if (!progress.text.is_in_string && is_json_blank(static_cast<char>(byte))) continue;
    const Matcher::State state = items_.next(progress.state, byte);
    if (state == Matcher::kStuck) continue;
    spend(kStepsOfAPlace + progress.text.settled.size() / kBytesOfAStep);
    found.push_back(progress);
    found.back().state = state;
    found.back().text.append(static_cast<char>(byte));
    // Once it has no rival, any ending makes a new item, so the other bytes need not be tried.
    if (progress.earlier && !rival_of(found.back())) break;
  }
  return found;
}

bool SetReader::leads_to_new_item(const Progress& progress) {
  if (!rival_of(progress)) return true;
  std::set<Progress> seen;
  for (std::vector<const Progress*> open = {&progress}; !open.empty();) {
    const Progress& here = *open.back();
    open.pop_back();
    if (!rival_of(here) || ends_new_item(here)) return true;
    for (Progress& successor : successors(here)) {
      if (const auto [found, is_new] = seen.insert(std::move(successor)); is_new) open.push_back(&*found);
    }
  }
  return false;
}

bool SetReader::may_end(const Rule& set, Place place) const {
  return place != kStart && std::ssize(*places_[place]->earlier) + 1 >= set.least && ends_new_item(*places_[place]);
}

SetReader::Place SetReader::after_comma(const Rule& set, const Progress& progress) {
  if (!ends_new_item(progress) || std::ssize(*progress.earlier) + 1 >= set.most) return kNowhere;
  if (progress.is_dropped) return kUnsure;
  spend(progress.earlier->size());
  const auto items = std::make_shared<Items>(*progress.earlier);
  const std::string& text = progress.text.settled;
  items->insert(std::ranges::lower_bound(*items, text, {}, text_of_item), std::make_shared<const std::string>(text));
  Progress start = {items, items_.start(set.parts[0]), progress.is_preview};
  return leads_to_new_item(start) ? number(std::move(start)) : kNowhere;
}

SetReader::Place SetReader::next(const Rule& set, Place place, unsigned char byte) {
  Progress progress = progress_at(set, place);
  spend(kStepsOfAPlace + progress.text.settled.size() / kBytesOfAStep);
  if (byte == ',' && items_.may_end(progress.state)) return after_comma(set, progress);
  progress.state = items_.next(progress.state, byte);
  if (progress.state == Matcher::kStuck) return kNowhere;
  if (progress.is_dropped) return number(std::move(progress));
  progress.text.append(static_cast<char>(byte));
  if (!leads_to_new_item(progress)) return kNowhere;
  if (progress.is_preview && !rival_of(progress)) progress = {progress.earlier, progress.state, true, true};
  return number(std::move(progress));
}

}  // namespace foveal::schema
