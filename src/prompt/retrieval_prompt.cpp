#include "prompt/retrieval_prompt.h"

#include <algorithm>

#include "base/ascii.h"
#include "base/error.h"
#include "base/units.h"
#include "prompt/checks.h"
#include "text/utf8.h"

namespace foveal {
namespace {

using namespace retrieval_role;

struct ChosenLayout {
  std::string_view text;
  std::string instruction;
};

std::string with_full_stop(std::string_view instruction) {
  instruction = trim(instruction);
  std::size_t last = instruction.size() - 1;
  while (last > 0 && is_continuation_byte(instruction[last])) --last;
  return fmt::format("{}{}", instruction, is_punctuation(first_character(instruction.substr(last)).code) ? "" : ".");
}

ChosenLayout choose_layout(const Retrieval& retrieval, const Processor& processor) {
  const RetrievalFormat& format = processor.retrieval;
  const bool has_instruction = retrieval.instruction && !trim(*retrieval.instruction).empty();
  const auto* embed = std::get_if<Embed>(&retrieval.task);
  if (embed == nullptr) {
    return {format.rerank.text, has_instruction ? *retrieval.instruction : std::string(format.rerank.instruction)};
  }
  if (has_instruction) {
    if (format.query.text.find("{instruction}") == std::string_view::npos) {
      refuse("this model has no place for an `instruction`; write it into the text");
    }
    return {format.query.text,
            format.ends_instruction_with_stop ? with_full_stop(*retrieval.instruction) : *retrieval.instruction};
  }
  const RetrievalFormat::Layout& layout = embed->is_query ? format.query : format.passage;
  const auto& prompt = embed->is_query ? processor.retrieval_prompts.query : processor.retrieval_prompts.passage;
  if (!prompt) return {layout.text, std::string(layout.instruction)};
  return {format.takes_prompt_as_instruction ? layout.text : "{instruction}{passage}", *prompt};
}

std::vector<Part> or_nothing(const std::vector<Part>& parts, const RetrievalFormat& format) {
  const auto is_blank = [](const Part& part) {
    return std::holds_alternative<std::string>(part) && std::get<std::string>(part).empty();
  };
  return std::ranges::all_of(parts, is_blank) ? std::vector<Part>{std::string(format.nothing)} : parts;
}

/// A text that is far too long would be refused before it is tokenised.
void cut_roughly(std::vector<Part>& passage, int context, std::vector<std::string>& notices) {
  auto* text = passage.empty() ? nullptr : std::get_if<std::string>(&passage.back());
  auto size = static_cast<std::size_t>(most_text_bytes(context) / 2);
  if (text == nullptr || text->size() <= size) return;
  while (size > 0 && is_continuation_byte((*text)[size])) --size;
  notices.push_back(fmt::format("a passage of {} is read only to its first {}", format_bytes(std::ssize(*text)),
                                format_bytes(static_cast<std::int64_t>(size))));
  text->resize(size);
}

}  // namespace

Request lay_out_retrieval(const Request& request, const Retrieval& retrieval, const Processor& processor, int context,
                          std::vector<std::string>& notices) {
  const RetrievalFormat& format = processor.retrieval;
  if (request.messages.size() != 1) refuse("a passage is one message, and this has {}", request.messages.size());
  Request laid_out = request;
  laid_out.messages.clear();
  if (!request.clips.fps) laid_out.clips.fps = format.fps;
  if (!request.clips.max_frames) laid_out.clips.max_frames = format.max_frames;
  const auto add = [&](std::string_view role, std::vector<Part> content) {
    laid_out.messages.push_back({.role = std::string(role), .content = std::move(content)});
  };
  auto [rest, instruction] = choose_layout(retrieval, processor);
  for (std::size_t start = 0; (start = rest.find('{')) != std::string_view::npos;) {
    add(kLayout, {std::string(rest.substr(0, start))});
    rest.remove_prefix(start);
    if (rest.starts_with("{instruction}")) add(kGiven, {instruction});
    if (rest.starts_with("{query}")) add(kGiven, or_nothing(std::get<Rerank>(retrieval.task).query, format));
    if (rest.starts_with("{passage}")) add(kPassage, or_nothing(request.messages.front().content, format));
    rest.remove_prefix(rest.find('}') + 1);
  }
  if (retrieval.truncate) cut_roughly(laid_out.messages.back().content, context, notices);
  add(kLayout, {std::string(rest)});
  return laid_out;
}

RetrievalTokens::RetrievalTokens(const Request& laid_out, const Retrieval& retrieval,
                                 std::span<const std::string> markers, const Tokenizer& tokenizer) {
  // The passage's last text is tokenised together with what precedes it, as a word may span the two.
  std::string text;
  std::string before_last_text;
  for (const Message& message : std::span(laid_out.messages).first(laid_out.messages.size() - 1)) {
    if (message.role == kPassage) before_last_text = text;
    for (const Part& part : message.content) {
      if (const auto* words = std::get_if<std::string>(&part)) {
        text += message.role == kLayout ? *words : tokenizer.quote(*words);
        continue;
      }
      before_last_text = text += markers.front();
      markers = markers.subspan(1);
    }
  }
  const bool is_embedding = std::holds_alternative<Embed>(retrieval.task);
  const auto append = [&](const std::vector<TokenId>& more) { tokens.insert(tokens.end(), more.begin(), more.end()); };
  if (is_embedding) append(tokenizer.start_tokens());
  const std::size_t fixed = tokens.size() + tokenizer.encode(before_last_text).size();
  append(tokenizer.encode(text));
  passage_end = tokens.size();
  spare = passage_end - std::min(fixed, passage_end);
  append(tokenizer.encode(std::get<std::string>(laid_out.messages.back().content.front())));
  if (is_embedding) append(tokenizer.closing_tokens());
}

std::size_t tokens_to_cut(const Retrieval& retrieval, std::int64_t length, std::size_t spare, int context,
                          std::vector<std::string>& notices) {
  const int most = std::min(context, retrieval.max_tokens.value_or(context));
  if (length <= most) return 0;
  const auto excess = static_cast<std::size_t>(length - most);
  if (!retrieval.truncate) {
    throw ContextError(fmt::format(
        "a passage's prompt has {} tokens, past the limit of {}; split it, or set `truncate`", length, most));
  }
  if (excess >= spare) {
    throw ContextError(fmt::format(
        "a passage's prompt has {} tokens without its last text, and the limit is {}; take fewer pages, shorten the "
        "query or lower `max_image_tokens`",
        length - static_cast<std::int64_t>(spare), most));
  }
  notices.push_back(fmt::format("a passage lost its last {} tokens, to fit the limit of {}", excess, most));
  return excess;
}

}  // namespace foveal
