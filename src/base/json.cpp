#include "base/json.h"

#include <charconv>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/error.h"

namespace foveal {
namespace {

/// The library's own builder searches an ordered object for each new key, which is quadratic, and has no depth limit.
class Builder final : public nlohmann::json_sax<Json> {
 public:
  Builder(std::string_view source, std::size_t most_values) : source_(source), most_values_(most_values) {}
  Json take() { return std::move(root_); }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool string(string_t& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(true); }
  bool start_array(std::size_t /*size*/) override { return open(false); }

  bool key(string_t& name) override {
    Level& level = levels_.back();
    level.slot = level.slots.try_emplace(std::move(name), level.values.size()).first->second;
    if (level.slot == level.values.size()) level.values.emplace_back();
    return true;
  }

  bool end_object() override {
    Level level = close();
    std::vector<const std::string*> names(level.values.size());
    for (const auto& [name, slot] : level.slots) names[slot] = &name;
    Json::object_t object;
    object.reserve(names.size());
    for (std::size_t i = 0; i < names.size(); ++i) object.emplace_back(*names[i], std::move(level.values[i]));
    Json value = Json::object();
    value.get_ref<Json::object_t&>().swap(object);
    return add(std::move(value));
  }

  bool end_array() override { return add(close().values); }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    refuse("{} is not valid JSON: {}", source_, cause.substr(0, cause.find("; last read")));
  }

 private:
  struct Level {
    bool is_object = false;
    Json::array_t values;
    std::unordered_map<std::string, std::size_t> slots;
    std::size_t slot = 0;
  };

  bool open(bool is_object) {
    if (levels_.size() == kMaxJsonDepth) refuse("{} nests deeper than the limit of {} levels", source_, kMaxJsonDepth);
    levels_.push_back({is_object});
    return true;
  }

  Level close() {
    Level level = std::move(levels_.back());
    levels_.pop_back();
    return level;
  }

  bool add(Json value) {
    if (++values_ > most_values_) refuse("{} has more values than the limit of {}", source_, most_values_);
    if (levels_.empty()) {
      root_ = std::move(value);
    } else if (Level& level = levels_.back(); level.is_object) {
      level.values[level.slot] = std::move(value);
    } else {
      level.values.push_back(std::move(value));
    }
    return true;
  }

  std::string_view source_;
  std::size_t most_values_;
  std::size_t values_ = 0;
  std::vector<Level> levels_;
  Json root_;
};

/// The UTF-16 code unit of the escape at the start of `text`, or 0.
unsigned escaped_unit(std::string_view text) {
  unsigned unit = 0;
  const bool is_escape = text.size() >= 6 && text.starts_with("\\u") &&
                         std::from_chars(&text[2], &text[2] + 4, unit, 16).ptr == &text[2] + 4;
  return is_escape ? unit : 0;
}

/// JSON's grammar allows half a surrogate pair, and JavaScript writes one wherever it has cut a string inside an emoji.
/// Gives the text with U+FFFD for each, or nothing if it has none.
std::string with_whole_characters(std::string_view text) {
  const auto is_half = [](unsigned unit, unsigned first) { return unit >= first && unit < first + 0x400; };
  std::string mended;
  for (std::size_t at = text.find('\\'); at != std::string_view::npos; at = text.find('\\', at + 2)) {
    const unsigned unit = escaped_unit(text.substr(at));
    if (is_half(unit, 0xD800) && is_half(escaped_unit(text.substr(at + 6)), 0xDC00)) {
      at += 6;
    } else if (is_half(unit, 0xD800) || is_half(unit, 0xDC00)) {
      if (mended.empty()) mended = text;
      mended.replace(at + 2, 4, "fffd");
    }
  }
  return mended;
}

}  // namespace

Json parse_json(std::string_view text, std::string_view source, std::size_t most_values) {
  Builder builder(source, most_values);
  const std::string mended = with_whole_characters(text);
  Json::sax_parse(mended.empty() ? text : mended, &builder);
  return builder.take();
}

}  // namespace foveal
