#pragma once

#include <memory>
#include <string>

struct pcre2_real_code_8;

namespace foveal {

/// A regular expression with which a Python tool picks modules by their names.
class NamePattern {
 public:
  /// These two match as Python's `re.match` and `re.search` do. `file` is where the pattern comes from.
  static NamePattern at_start(const std::string& pattern, const std::string& file) {
    return {pattern, file, "^(?:{})"};
  }
  static NamePattern anywhere(const std::string& pattern, const std::string& file) { return {pattern, file, "{}"}; }
  /// As in PEFT, it must match the end of a name, from its start or from a dot.
  static NamePattern at_end(const std::string& pattern, const std::string& file) {
    return {pattern, file, R"(^(.*\.)?({})$)"};
  }

  bool matches(const std::string& name) const;

 private:
  /// The pattern takes the place of the braces in `frame`.
  NamePattern(std::string pattern, std::string file, const char* frame);

  std::string pattern_;
  std::string file_;
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace foveal
