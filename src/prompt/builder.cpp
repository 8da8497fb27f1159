#include "prompt/builder.h"

#include <algorithm>
#include <span>

#include "base/error.h"
#include "media/decode.h"
#include "prompt/conversation.h"
#include "prompt/family.h"
#include "text/tokenizer.h"
#include "text/utf8.h"

namespace foveal {
namespace {

/// An image of the request, as far as its header tells.
struct Attachment {
  const Media* file = nullptr;
  const Message* message = nullptr;
  Size source;
  ImageLayout layout;
  std::vector<TokenId> tokens;  ///< Those of the layout's text.
};

bool is_empty(const Message& message) {
  return message.tool_calls.empty() && std::ranges::all_of(message.content, [](const Part& part) {
           return std::holds_alternative<std::string>(part) && std::get<std::string>(part).empty();
         });
}

void check_request(const Request& request) {
  if (request.messages.empty()) refuse("the conversation has no messages; add one from the user");
  const Message& last = request.messages.back();
  if (std::ranges::all_of(request.messages, is_empty) || (last.role == "user" && is_empty(last))) {
    refuse("the prompt is empty; give some text or an image");
  }
  if (request.raw && (request.messages.size() > 1 || last.reasoning_content || !last.tool_calls.empty())) {
    refuse("--raw takes one text and its files, not a system prompt or a conversation; write it all into that text");
  }
  if (request.max_image_tokens < 0) {
    refuse("--max-image-tokens is {}; give a positive number, or 0 for the model's own limit",
           request.max_image_tokens);
  }
}

void check_room(std::size_t text_tokens, std::span<const Attachment> images, int context) {
  std::int64_t length = static_cast<std::int64_t>(text_tokens) - std::ssize(images);
  std::int64_t image_tokens = 0;
  for (const Attachment& image : images) {
    image_tokens += image.layout.tokens();
    length += std::ssize(image.tokens) - image.layout.spans + image.layout.tokens();
  }
  if (length < context) return;
  if (images.empty()) {
    refuse(
        "the prompt has {} tokens, which leaves no room for an answer in a context of {}; shorten it or raise "
        "--context",
        length, context);
  }
  refuse(
      "the prompt has {} tokens, {} of them for images, which leaves no room for an answer in a context of {}; "
      "lower --max-image-tokens, shorten the prompt or raise --context",
      length, image_tokens, context);
}

void append_text(Prompt& prompt, TokenId token) {
  const float position = prompt.next_position++;
  prompt.tokens.push_back(token);
  prompt.positions.push_back({position, position, position});
}

/// A grid shares one time, and what follows it starts after its longer side.
void append_span(Prompt& prompt, TokenId placeholder, const ImageLayout& layout, std::function<Patches()> cutter) {
  prompt.spans.push_back({static_cast<int>(prompt.tokens.size()), layout.span_tokens, std::move(cutter)});
  if (layout.grid_columns == 0) {
    for (int i = 0; i < layout.span_tokens; ++i) append_text(prompt, placeholder);
    return;
  }
  const float start = prompt.next_position;
  const int rows = layout.span_tokens / layout.grid_columns;
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < layout.grid_columns; ++column) {
      prompt.tokens.push_back(placeholder);
      prompt.positions.push_back({start, start + static_cast<float>(row), start + static_cast<float>(column)});
    }
  }
  prompt.next_position += static_cast<float>(std::max(rows, layout.grid_columns));
}

}  // namespace

struct PromptBuilder::Parts {
  Parts(const std::filesystem::path& folder, const Tokenizer& model_tokenizer)
      : tokenizer(model_tokenizer), vision(load_vision_family(folder)), writer(folder, tokenizer, vision != nullptr) {
    if (!vision) return;
    const std::optional<TokenId> id = tokenizer.find_added(vision->placeholder());
    if (!id) {
      refuse("the tokenizer in {} lacks the token {}; restore its files as the model published them", folder.string(),
             vision->placeholder());
    }
    placeholder = *id;
  }

  std::vector<Attachment> measure_images(const Request& request) const;
  std::vector<TokenId> encode_raw(const Request& request, std::size_t images, Prompt& prompt) const;
  std::vector<TokenId> encode_chat(const Request& request, std::span<const Attachment> images, Prompt& prompt) const;
  void note_shrinking(const Attachment& image, Prompt& prompt) const;
  void append_image(const Attachment& image, Prompt& prompt) const;

  const Tokenizer& tokenizer;
  std::unique_ptr<const VisionFamily> vision;  ///< Null if the model reads only text.
  ConversationWriter writer;
  TokenId placeholder = -1;
};

std::vector<Attachment> PromptBuilder::Parts::measure_images(const Request& request) const {
  std::vector<Attachment> images;
  for (const Message& message : request.messages) {
    for (const Part& part : message.content) {
      const auto* file = std::get_if<Media>(&part);
      if (file == nullptr) continue;
      if (!vision) {
        refuse("this model reads only text, so it cannot take {}; use a vision model such as Qwen/Qwen3-VL-2B-Instruct",
               file->name);
      }
      const Size source = measure_image(*file);
      const ImageLayout layout = vision->lay_out(file->name, source, request.max_image_tokens);
      images.push_back({file, &message, source, layout, tokenizer.encode(layout.text)});
    }
  }
  return images;
}

std::vector<TokenId> PromptBuilder::Parts::encode_raw(const Request& request, std::size_t images,
                                                      Prompt& prompt) const {
  if (request.think) prompt.notices.emplace_back("--think and --no-think make no difference with --raw");
  const std::string text = joined_text(request.messages.front());
  require_utf8(text, "the prompt");
  if (!vision) return tokenizer.encode(text);
  std::string markers;
  if (text.find(vision->placeholder()) == std::string::npos) {
    for (std::size_t i = 0; i < images; ++i) markers += vision->marker();
  }
  std::vector<TokenId> tokens = tokenizer.encode(markers + text);
  if (const std::size_t marked = std::ranges::count(tokens, placeholder); marked != images) {
    refuse("the raw prompt has {} of {}, but the number of files is {}; write one for each file, or none at all",
           marked, vision->placeholder(), images);
  }
  return tokens;
}

std::vector<TokenId> PromptBuilder::Parts::encode_chat(const Request& request, std::span<const Attachment> images,
                                                       Prompt& prompt) const {
  std::vector<TokenId> tokens = tokenizer.encode(writer.write(request, prompt.notices));
  const std::size_t marked = std::ranges::count(tokens, placeholder);
  if (marked == images.size()) return tokens;
  for (const char* role : {"system", "assistant", "tool"}) {
    for (const Attachment& image : images) {
      if (image.message->role != role) continue;
      refuse("this model's chat template leaves out images in {} messages, such as {}; move it into a user message",
             role, image.file->name);
    }
  }
  refuse("this model's chat template writes {} of {} for {} images; restore it as the model published it, or use --raw",
         marked, vision->placeholder(), images.size());
}

void PromptBuilder::Parts::note_shrinking(const Attachment& image, Prompt& prompt) const {
  const ImageLayout& layout = image.layout;
  if (!layout.shrunk) return;
  const int most = vision->lay_out(image.file->name, image.source, 0).tokens();
  const std::string remedy = most > layout.tokens()
                                 ? fmt::format("raise --max-image-tokens, up to {}, for more detail", most)
                                 : "the model takes no more, so crop it for more detail";
  prompt.notices.push_back(fmt::format("{} is shrunk from {}x{} to {}x{} ({} tokens); {}", image.file->name,
                                       image.source.width, image.source.height, layout.size.width, layout.size.height,
                                       layout.tokens(), remedy));
}

void PromptBuilder::Parts::append_image(const Attachment& image, Prompt& prompt) const {
  const ImageLayout& layout = image.layout;
  auto cutters = vision->prepare(decode_image(*image.file, prompt.notices), layout);
  invariant(std::ssize(cutters) == layout.spans && std::ranges::count(image.tokens, placeholder) == layout.spans);
  auto cutter = cutters.begin();
  for (const TokenId token : image.tokens) {
    token == placeholder ? append_span(prompt, token, layout, std::move(*cutter++)) : append_text(prompt, token);
  }
  prompt.media.push_back(
      {"image", image.source.width, image.source.height, layout.size.width, layout.size.height, layout.tokens()});
  note_shrinking(image, prompt);
}

PromptBuilder::PromptBuilder(const std::filesystem::path& folder, const Tokenizer& tokenizer)
    : parts_(std::make_unique<const Parts>(folder, tokenizer)) {}

PromptBuilder::~PromptBuilder() = default;

Prompt PromptBuilder::build(const Request& request, int context) const {
  check_request(request);
  Prompt prompt;
  const std::vector<Attachment> images = parts_->measure_images(request);
  const std::vector<TokenId> tokens =
      request.raw ? parts_->encode_raw(request, images.size(), prompt) : parts_->encode_chat(request, images, prompt);
  if (tokens.empty()) refuse("the prompt comes to no tokens; give other text, or check the model's chat template");
  check_room(tokens.size(), images, context);
  auto image = images.begin();
  for (const TokenId token : tokens) {
    token == parts_->placeholder ? parts_->append_image(*image++, prompt) : append_text(prompt, token);
  }
  return prompt;
}

}  // namespace foveal
