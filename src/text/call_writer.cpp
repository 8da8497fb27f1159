#include "text/call_writer.h"

#include <optional>

#include "base/json.h"
#include "text/parameter_types.h"
#include "text/utf8.h"
#include "text/xml_call.h"

namespace foveal {
namespace {

/// The arguments are passed on as the model writes them.
class JsonCallWriter final : public CallWriter {
 public:
  void advance(std::string_view text) override {
    for (; read_ < text.size() && !is_over_; ++read_) {
      const char byte = text[read_];
      if (byte == '"' && !after_backslash_) in_string_ = !in_string_;
      after_backslash_ = in_string_ && byte == '\\' && !after_backslash_;
      if (!in_string_ && byte == '{' && ++depth_ == 2) open(text.substr(0, read_));
      if (!call.name.empty()) call.arguments += byte;
      if (!in_string_ && byte == '}' && --depth_ == 1) is_over_ = true;
    }
  }

  void finish(std::string_view /*text*/) override {}

 private:
  void open(std::string_view before) {
    const Json start = Json::parse(std::string(before) + "{}}", nullptr, /*allow_exceptions=*/false);
    const bool is_usual = start.size() == 2 && start.contains("arguments") && start["arguments"].is_object() &&
                          start.value("name", Json()).is_string();
    if (is_usual) call.name = start["name"];
    is_over_ = call.name.empty();
  }

  std::size_t read_ = 0;
  int depth_ = 0;
  bool in_string_ = false;
  bool after_backslash_ = false;
  bool is_over_ = false;
};

/// A value that can only be a string is passed on as it comes. Any other waits until it is whole and has a type.
class XmlCallWriter final : public CallWriter {
 public:
  XmlCallWriter(std::span<const Tool> tools, std::string_view closing_tag)
      : tools_(tools),
        held_back_(xml_call::kParameterEnd.size() + xml_call::kFunctionEnd.size() + closing_tag.size()) {}

  void advance(std::string_view text) override {
    // A tag is whole at the end of its line, and the next parameter's is known at its equals sign.
    if (text.ends_with('\n')) read_tag(text);
    if (!types_) return;
    if (text.size() >= read_ + xml_call::kParameterStart.size() && text.ends_with(xml_call::kParameterStart)) {
      return close_value(text.substr(0, text.size() - xml_call::kParameterStart.size()));
    }
    if (!types_->is_only_string() || text.size() <= read_ + 1 + sent_ + held_back_) return;
    const std::size_t end = text.size() - held_back_;
    if (!is_continuation_byte(text[end])) send_string(text.substr(read_ + 1, end - read_ - 1));
  }

  void finish(std::string_view text) override {
    if (call.is_cut_off) {
      if (types_) send_string(text.substr(read_ + 1));
      return;
    }
    text.remove_suffix(xml_call::kFunctionEnd.size());
    close_value(text);
    call.arguments += '}';
  }

 private:
  void read_tag(std::string_view text) {
    if (types_ || is_malformed_ || text.size() == read_ + 1) return;
    std::string_view rest = text.substr(read_);
    const auto name =
        xml_call::take_tag(rest, call.name.empty() ? xml_call::kFunctionStart : xml_call::kParameterStart);
    is_malformed_ = !name;
    if (!name) return;
    read_ = text.size() - rest.size();
    if (call.name.empty()) {
      call = {std::string(*name), "{"};
      schema_ = xml_call::schema_of_tool(*name, tools_);
      return;
    }
    types_.emplace(schema_, *name);
    call.arguments.append(call.arguments.size() > 1 ? "," : "").append(Json(*name).dump()).append(":");
    if (types_->is_only_string()) call.arguments += '"';
  }

  /// `value` starts with what was sent before.
  void send_string(std::string_view value) {
    const std::string quoted = Json(value.substr(sent_)).dump();
    call.arguments.append(quoted, 1, quoted.size() - 2);
    sent_ = value.size();
  }

  void close_value(std::string_view text) {
    if (!types_) return;
    const std::string_view value = xml_call::bare_value(text.substr(read_));
    if (types_->is_only_string()) send_string(value);
    call.arguments += types_->is_only_string() ? "\"" : types_->convert(value).dump();
    types_.reset();
    read_ = text.size();
    sent_ = 0;
  }

  std::span<const Tool> tools_;
  std::size_t held_back_;  ///< So many bytes at the end may turn out to be closing tags.
  Json schema_;
  std::optional<ParameterTypes> types_;  ///< Of the value that is being written.
  std::size_t read_ = 0;                 ///< The line end before the next tag, or before that value.
  std::size_t sent_ = 0;                 ///< Of that value's bytes.
  bool is_malformed_ = false;
};

}  // namespace

std::unique_ptr<CallWriter> make_json_call_writer() { return std::make_unique<JsonCallWriter>(); }

std::unique_ptr<CallWriter> make_xml_call_writer(std::span<const Tool> tools, std::string_view closing_tag) {
  return std::make_unique<XmlCallWriter>(tools, closing_tag);
}

}  // namespace foveal
