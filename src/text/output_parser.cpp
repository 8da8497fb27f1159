#include "text/output_parser.h"

#include <optional>

#include "base/json.h"
#include "foveal/error.h"
#include "text/xml_call.h"

namespace foveal {
namespace {

std::optional<ToolCall> parse_json_call(std::string_view text) {
  try {
    const Json call = parse_json(text, "a tool call");
    if (!call.contains("name") || !call["name"].is_string()) return {};
    const Json arguments = call.value("arguments", Json::object());
    if (!arguments.is_object()) return {};
    return ToolCall{call["name"], arguments.dump()};
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace

OutputParser::OutputParser(const AnswerFormat& format, Expects expects, std::span<const Tool> tools)
    : format_(format),
      expects_(expects),
      tools_(tools),
      place_(!expects.reasoning            ? kInText
             : expects.starts_in_reasoning ? kInReasoning
                                           : kOpening),
      drops_space_(place_ == kInReasoning) {}

void OutputParser::push(std::string_view text, Text& out) {
  for (const char byte : text) place_ == kInCall ? take_in_call(byte, out) : take(byte, out);
}

void OutputParser::finish(Text& out) {
  if (place_ == kInReasoning && held_.empty()) return;
  if (place_ == kInCall && sent_ > 0) {
    writer_->call.is_cut_off = true;
    return end_pieces(std::string_view(held_).substr(format_.tool_call.start.size()), out);
  }
  release(out);
}

bool OutputParser::may_start_tag(std::string_view text) const {
  if (place_ == kInReasoning) return format_.reasoning.end.starts_with(text);
  if (place_ == kOpening && format_.reasoning.start.starts_with(text)) return true;
  return expects_.calls && (expects_.calls_after_text || !has_text_) && format_.tool_call.start.starts_with(text);
}

void OutputParser::take(char byte, Text& out) {
  if (!held_.empty() && !may_start_tag(held_ + byte)) release(out);
  if (held_.empty() && (byte == ' ' || byte == '\n')) {
    if (!drops_space_) space_ += byte;
    if (!may_start_tag("") && !space_.empty()) release(out);
    return;
  }
  held_ += byte;
  if (!may_start_tag(held_)) return release(out);
  if (held_ == format_.reasoning.start) return enter(kInReasoning);
  if (held_ == format_.reasoning.end) return enter(kInText);
  if (held_ != format_.tool_call.start) return;
  place_ = kInCall;
  if (!expects_.call_pieces) return;
  writer_ = format_.call_form == CallForm::kXml ? make_xml_call_writer(tools_, format_.tool_call.end)
                                                : make_json_call_writer();
}

void OutputParser::take_in_call(char byte, Text& out) {
  held_ += byte;
  if (writer_) {
    writer_->advance(std::string_view(held_).substr(format_.tool_call.start.size()));
    send_piece(out);
  }
  const bool is_xml = format_.call_form == CallForm::kXml;
  if (!is_xml && byte == '"' && !after_backslash_) in_string_ = !in_string_;
  after_backslash_ = in_string_ && byte == '\\' && !after_backslash_;
  if (in_string_ || !held_.ends_with(format_.tool_call.end)) return;
  const std::size_t length = held_.size() - format_.tool_call.start.size() - format_.tool_call.end.size();
  const std::string_view inside = std::string_view(held_).substr(format_.tool_call.start.size(), length);
  if (is_xml && xml_call::is_open(inside)) return;
  if (sent_ > 0) return end_pieces(inside, out);
  std::optional<ToolCall> call = is_xml ? xml_call::parse(inside, tools_) : parse_json_call(inside);
  if (!call) return release(out);
  if (writer_) out.call_pieces.push_back({call->name, call->arguments});
  out.tool_calls.push_back(*std::move(call));
  enter(kInText);
}

void OutputParser::send_piece(Text& out) {
  const ToolCall& call = writer_->call;
  if (call.arguments.size() == sent_) return;
  if (sent_ == 0 || out.call_pieces.empty()) out.call_pieces.push_back({sent_ == 0 ? call.name : ""});
  out.call_pieces.back().arguments.append(call.arguments, sent_);
  sent_ = call.arguments.size();
}

void OutputParser::end_pieces(std::string_view inside, Text& out) {
  writer_->finish(inside);
  send_piece(out);
  out.tool_calls.push_back(std::move(writer_->call));
  sent_ = 0;
  enter(kInText);
}

void OutputParser::enter(Place place) {
  place_ = place;
  space_.clear();
  held_.clear();
  drops_space_ = true;
}

void OutputParser::release(Text& out) {
  (place_ == kInReasoning ? out.reasoning : out.text).append(space_).append(held_);
  if (place_ != kInReasoning) {
    place_ = kInText;
    has_text_ = true;
  }
  space_.clear();
  held_.clear();
  drops_space_ = false;
}

}  // namespace foveal
