#include "api/transcript.h"

#include <algorithm>

#include "base/ascii.h"
#include "base/error.h"
#include "base/messages.h"

namespace foveal::api {
namespace {

constexpr std::size_t kMostMessages = 100'000;
constexpr int kMostFiles = 1000;

}  // namespace

Media FileReader::from_url(const std::string& address, const std::string& source) {
  // vLLM's clients send a video's frames in one URL, with commas between them, and it takes each for a second.
  constexpr std::string_view kFrames = "data:video/jpeg;base64,";
  if (lowercase(address.substr(0, kFrames.size())) != kFrames) return one_file(address, source);
  Media video{.name = source, .frame_rate = 1};
  for (std::size_t start = kFrames.size(), end = 0; end != std::string::npos; start = end + 1) {
    end = address.find(',', start);
    video.frames.push_back(one_file("data:;base64," + address.substr(start, end - start),
                                    fmt::format("frame {} of {}", video.frames.size() + 1, source)));
  }
  return video;
}

Media FileReader::from_base64(const std::string& data, const std::string& source) {
  return from_url(has_scheme(data, "data") ? data : "data:;base64," + data, source);
}

Media FileReader::one_file(const std::string& address, const std::string& source) {
  if (++files_ > kMostFiles) refuse("{} is past the limit of {} files in a conversation", source, kMostFiles);
  return has_scheme(address, "data") ? read_data_url(address, source) : open_(address, source);
}

bool is_low_detail(const Field& detail) {
  const std::string level = detail ? lowercase(detail.text()) : "auto";
  if (level != "auto" && level != "low" && level != "high" && level != "original") {
    detail.refuse_as("must be auto, low, high or original");
  }
  return level == "low";
}

std::string arguments_in(const Field& arguments) {
  return arguments.value.is_string() ? arguments.text() : arguments.value.dump();
}

void add_reasoning(const std::string& more, Message& message) {
  (message.reasoning_content ? *message.reasoning_content : message.reasoning_content.emplace()) += more;
}

std::string role_in(const Field& role) {
  std::string name = lowercase(trim(role.text()));
  if (name == "developer") return "system";
  if (name != "system" && name != "user" && name != "assistant" && name != "tool") {
    refuse("{} is '{}'; use system, user, assistant or tool", role.where, role.text());
  }
  return name;
}

void Transcript::make_room_for(const Field& list) {
  if (!list.value.is_array()) list.must_be("a list");
  if (list.value.size() > kMostMessages) list.refuse_as(fmt::format("has more than the limit of {}", kMostMessages));
  messages_.reserve(messages_.size() + list.value.size());
  places_.reserve(messages_.capacity());
}

std::vector<Field> Transcript::items_of(const Field& list) {
  make_room_for(list);
  return list.items();
}

Message& Transcript::add(Message message) {
  places_.emplace_back(messages_.size(), 0, messages_.size());
  calls_.clear();
  return messages_.emplace_back(std::move(message));
}

void Transcript::add_call(const Field& id, ToolCall call) {
  if (id.value.is_string()) calls_.try_emplace(id.text(), calls_.size() + 1);
  messages_.back().tool_calls.push_back(std::move(call));
}

void Transcript::add_result(const Field& call_id, Message message) {
  if (!call_id.value.is_string() || places_.empty()) {
    add(std::move(message));
    return;
  }
  const std::size_t call = calls_.try_emplace(call_id.text(), calls_.size() + 1).first->second;
  places_.emplace_back(std::size_t{std::get<0>(places_.back())}, call, messages_.size());
  messages_.push_back(std::move(message));
}

std::vector<Message> Transcript::take() {
  if (std::ranges::is_sorted(places_)) return std::move(messages_);
  std::ranges::sort(places_);
  std::vector<Message> ordered;
  ordered.reserve(places_.size());
  for (const auto& [turn, call, index] : places_) ordered.push_back(std::move(messages_[index]));
  return ordered;
}

void continue_last_answer(Request& request) {
  if (request.messages.empty() || request.messages.back().role != "assistant") return;
  if (is_empty(request.messages.back())) return request.messages.pop_back();
  request.continue_final_message = request.messages.back().tool_calls.empty();
}

}  // namespace foveal::api
