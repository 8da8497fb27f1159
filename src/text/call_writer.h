#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "foveal/request.h"

namespace foveal {

/// Turns a tool call into its name and the JSON of its arguments, while the model is still writing it. Each method is
/// given all that has followed the call's opening tag, and only ever appends to `call`. That has no name until the
/// start of the call is known to be well formed.
class CallWriter {
 public:
  virtual ~CallWriter() = default;

  virtual void advance(std::string_view text) = 0;
  /// Adds what was held back. `text` lacks the closing tag, and `call.is_cut_off` says whether there was one.
  virtual void finish(std::string_view text) = 0;

  ToolCall call;
};

std::unique_ptr<CallWriter> make_json_call_writer();
/// The tools must outlive it. `closing_tag` is the call's.
std::unique_ptr<CallWriter> make_xml_call_writer(std::span<const Tool> tools, std::string_view closing_tag);

}  // namespace foveal
