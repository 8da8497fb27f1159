// Answers one JSON request on each line of stdin with one JSON line: {"result": ...} or {"error": "..."}.
// The optional argument is a model's folder.

#include <iostream>

#include "base/error.h"
#include "platform/folder_files.h"
#include "text/chat_template.h"
#include "text/detokenizer.h"
#include "text/jinja/render.h"
#include "text/quoted_text.h"
#include "text/stop_strings.h"
#include "text/tokenizer.h"

namespace foveal {
namespace {

class Probe {
 public:
  explicit Probe(std::filesystem::path folder) : files_(std::move(folder)) {}

  Json answer(const Json& request) {
    const std::string op = request.at("op");
    if (op == "encode") return tokenizer().encode(request.at("text").get<std::string>());
    if (op == "encode_quoted") return encode_quoted(request.at("parts"));
    if (op == "vocabulary") return vocabulary();
    if (op == "stream") return stream(request.at("stops"), request.at("chunks"));
    const Json variables = request.value("quote", false) ? quoted(request.at("variables")) : request.at("variables");
    const std::string text = op == "chat" ? chat_template().render(variables)
                                          : jinja::render(request.at("source").get<std::string>(), "test", variables);
    return request.value("encode", false) ? Json(tokenizer().encode(text)) : Json(without_marks(text));
  }

 private:
  const Tokenizer& tokenizer() { return tokenizer_ ? *tokenizer_ : tokenizer_.emplace(files_); }

  ChatTemplate chat_template() const {
    std::optional<ChatTemplate> found = ChatTemplate::load(files_);
    if (!found) refuse("no chat template");
    return *found;
  }

  Json encode_quoted(const Json& parts) {
    std::string text;
    for (const Json& part : quoted(parts)) text += part.get<std::string>();
    return tokenizer().encode(text);
  }

  Json quoted(const Json& value) {
    if (value.is_string()) return tokenizer().quote(value.get<std::string>());
    Json result = value.is_object() ? Json::object() : value.is_array() ? Json::array() : value;
    if (!value.is_structured()) return result;
    for (const auto& [key, item] : value.items()) {
      (value.is_object() ? result[tokenizer().quote(key)] : result.emplace_back()) = quoted(item);
    }
    return result;
  }

  /// Each token's text, and the ids of the control tokens.
  Json vocabulary() {
    Json texts = Json::array();
    Json controls = Json::array();
    for (TokenId id = 0; id < tokenizer().size(); ++id) {
      texts.push_back(detokenize({&id, 1}, tokenizer()));
      if (tokenizer().is_control(id)) controls.push_back(id);
    }
    return {{"texts", texts}, {"controls", controls}};
  }

  static Json stream(const Json& stops, const Json& chunks) {
    Utf8Decoder decoder;
    StopStrings stream(stops.get<std::vector<std::string>>());
    std::string text;
    for (const Json& chunk : chunks) {
      const auto bytes = chunk.get<std::vector<unsigned char>>();
      text += stream.push(decoder.push(std::string(bytes.begin(), bytes.end())));
    }
    text += stream.push(decoder.finish());
    text += stream.finish();
    return {text, stream.stopped()};
  }

  FolderFiles files_;
  std::optional<Tokenizer> tokenizer_;
};

Json answer_line(Probe& probe, const std::string& line) {
  try {
    return {{"result", probe.answer(parse_json(line, "the request"))}};
  } catch (const InputError& error) {
    return {{"error", error.what()}};
  }
}

}  // namespace
}  // namespace foveal

int main(int argc, char** argv) try {
  std::ios::sync_with_stdio(false);
  foveal::Probe probe(argc > 1 ? argv[1] : "");
  for (std::string line; std::getline(std::cin, line);) std::cout << foveal::answer_line(probe, line).dump() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
