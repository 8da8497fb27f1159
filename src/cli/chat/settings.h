#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"

namespace foveal {

/// What `/set` shows and changes. Values are read by the command line's own options.
class ChatSettings {
 public:
  /// The request must outlive this. Its first message is the system message, if it has one.
  explicit ChatSettings(Request& request);
  ChatSettings(const ChatSettings&) = delete;
  ChatSettings& operator=(const ChatSettings&) = delete;

  std::vector<std::string> names() const;
  /// A name may also be spelled as its flag is.
  bool has(std::string_view name) const;

  /// A line for each setting, with its value.
  std::string table() const;
  /// The name and the value.
  std::string describe(std::string_view name) const;
  const std::string& help(std::string_view name) const;
  /// The word "default" resets it. A refused value changes nothing.
  void set(std::string_view name, std::string_view value);

 private:
  struct Setting {
    std::string name;
    std::string help;
    std::function<std::string()> show;
    std::function<void(std::string_view)> set;
    std::function<void()> reset;
  };

  template <class T>
  void add(const char* name, T& field, const T& by_default);
  void add_thinking();
  void add_system();
  const Setting& find(std::string_view name) const;

  Request& request_;
  Command flags_{};
  std::vector<Setting> settings_;
};

/// A flag's name as `/set` lists it.
std::string setting_name(std::string_view flag);

}  // namespace foveal
