#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/chat/settings.h"
#include "cli/chat/turn.h"
#include "cli/line_reader.h"

namespace foveal {

/// A conversation, and the commands that act on it.
class ChatSession {
 public:
  /// `opening` is what /clear goes back to. The attachments go with the first message.
  ChatSession(Engine& engine, Console& console, const Arguments& arguments, std::vector<Message> opening,
              std::vector<Part> attachments);

  /// Gives the exit status of the last line that failed.
  int run(LineReader& reader);

 private:
  void take(std::string line);
  void obey(const std::string& command, std::string_view rest);
  std::optional<Completed> complete(std::string_view line) const;

  void attach(std::string_view rest);
  void set(std::string_view rest);
  void save(std::string_view rest);
  void clear();
  void send(std::string text);

  Request whole_request() const;

  Engine& engine_;
  Console& console_;
  Speller speller_;
  Request opening_;  ///< With the settings.
  ChatSettings settings_{opening_};
  std::vector<Message> turns_;
  PromptNotices said_;
  std::vector<Part> attachments_;
  std::optional<std::string> block_;  ///< The lines since an opening fence.
  std::filesystem::path own_file_;    ///< Holds an earlier state of this conversation, so /save may replace it.
  bool is_over_ = false;
};

}  // namespace foveal
