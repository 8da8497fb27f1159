#pragma once

#include <string_view>

namespace foveal {

/// How a family's models mark the parts of an answer.
struct AnswerFormat {
  struct Tags {
    std::string_view start;
    std::string_view end;
  };

  Tags reasoning;
  /// Around a JSON object with a `name` and `arguments`, on a line of its own.
  Tags tool_call;
  /// The coordinates of a `bbox_2d` run from 0 to this, across the picture. 0 if answers have no such boxes.
  double box_scale = 0;
};

}  // namespace foveal
