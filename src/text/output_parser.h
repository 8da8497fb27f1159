#pragma once

#include <span>
#include <string>
#include <string_view>

#include "foveal/result.h"
#include "text/answer_format.h"
#include "text/call_writer.h"

namespace foveal {

/// Takes reasoning and tool calls out of an answer, with the white space around their tags. A call that is
/// malformed or cut off stays text, unless pieces of it have gone out. How the answer is split into pushes changes
/// nothing.
class OutputParser {
 public:
  struct Expects {
    bool reasoning = false;
    bool starts_in_reasoning = false;  ///< The prompt has opened it.
    bool calls = false;
    bool calls_after_text = false;
    bool call_pieces = false;
  };

  /// The schemas of `tools`, which must outlive this, give their types to the values of calls in the XML form.
  OutputParser(const AnswerFormat& format, Expects expects, std::span<const Tool> tools = {});

  /// Each adds what is settled to `out`.
  void push(std::string_view text, Text& out);
  void finish(Text& out);

  bool is_in_reasoning() const { return place_ == kInReasoning; }

 private:
  enum Place { kOpening, kInReasoning, kInText, kInCall };

  void take(char byte, Text& out);
  void take_in_call(char byte, Text& out);
  void send_piece(Text& out);
  void end_pieces(std::string_view inside, Text& out);
  bool may_start_tag(std::string_view text) const;
  void enter(Place place);
  void release(Text& out);

  AnswerFormat format_;
  Expects expects_;
  std::span<const Tool> tools_;
  Place place_;
  std::string space_;                   ///< Dropped if a tag follows.
  std::string held_;                    ///< What may become a tag, or a call so far.
  std::unique_ptr<CallWriter> writer_;  ///< Of that call, if it is wanted in pieces.
  std::size_t sent_ = 0;                ///< Of its arguments.
  bool drops_space_;
  bool has_text_ = false;
  bool in_string_ = false;
  bool after_backslash_ = false;
};

}  // namespace foveal
