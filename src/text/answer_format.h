#pragma once

#include <string_view>

namespace foveal {

/// What a tool call's tags enclose.
enum class CallForm {
  kJson,  ///< An object with a `name` and `arguments`, on a line of its own.
  kXml,   ///< See xml_call.h.
};

/// How a family's models mark the parts of an answer.
struct AnswerFormat {
  struct Tags {
    std::string_view start;
    std::string_view end;
  };

  Tags reasoning;
  Tags tool_call;
  /// The coordinates of a `bbox_2d` run from 0 to this, across the picture. 0 if answers have no such boxes.
  double box_scale = 0;
  /// Models of one family differ in this, so it is found from each one's chat template.
  CallForm call_form = CallForm::kJson;
};

}  // namespace foveal
