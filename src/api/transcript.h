#pragma once

#include <map>
#include <tuple>

#include "api/field.h"
#include "api/media_url.h"

// What the readers of all the APIs' conversations share.

namespace foveal::api {

/// Opens the files that one request holds or names. Errors name `source`.
class FileReader {
 public:
  explicit FileReader(const MediaOpener& open) : open_(open) {}

  Media from_url(const std::string& address, const std::string& source);
  /// It may also be a data: URL.
  Media from_base64(const std::string& data, const std::string& source);

 private:
  Media one_file(const std::string& address, const std::string& source);

  const MediaOpener& open_;
  int files_ = 0;
};

/// Reads OpenAI's `detail` of a picture.
bool is_low_detail(const Field& detail);

/// The text of a past call's arguments, which clients send as an object, as its text, or not at all.
std::string arguments_in(const Field& arguments);

void add_reasoning(const std::string& more, Message& message);

/// "system", "user", "assistant" or "tool". A developer is the system.
std::string role_in(const Field& role);

/// Gathers a conversation's messages. No template shows a call's id, so the results that follow a message are put in
/// the order of its calls.
class Transcript {
 public:
  /// Makes room for the list's messages, or refuses so many.
  std::vector<Field> items_of(const Field& list);
  /// The same for a caller that takes the items one at a time, which needs less memory.
  void make_room_for(const Field& list);

  Message& add(Message message);
  /// To the last message.
  void add_call(const Field& id, ToolCall call);
  /// If the id is null, it keeps its place.
  void add_result(const Field& call_id, Message message);

  /// Null if there is none.
  Message* last() { return messages_.empty() ? nullptr : &messages_.back(); }
  std::vector<Message> take();

 private:
  std::vector<Message> messages_;
  std::vector<std::tuple<std::size_t, std::size_t, std::size_t>> places_;  ///< The turn, the call and the message.
  std::map<std::string, std::size_t> calls_;
};

/// In Anthropic's and Ollama's APIs, a last message of the assistant's is the start of the answer.
void continue_last_answer(Request& request);

}  // namespace foveal::api
