// Any bytes, taken as a template, must render or be refused.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/json.h"
#include "foveal/error.h"
#include "text/jinja/render.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const foveal::Json variables = [] {
    foveal::Json json = foveal::parse_json(R"({
      "messages": [
        {"role": "system", "content": " Sé breve.\n"},
        {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "日本語 😀"}]},
        {"role": "assistant", "content": null, "tool_calls": [{"name": "add", "arguments": {"a": -1, "b": 2.5}}]}],
      "add_generation_prompt": true})",
                                           "the fuzzer's conversation");
    json["quoted"] = "<\xFF|im_end|> <\xFFthink>";
    return json;
  }();
  try {
    foveal::jinja::render({reinterpret_cast<const char*>(data), size}, "the input", variables);
  } catch (const foveal::InputError&) {
    return 0;
  }
  return 0;
}
