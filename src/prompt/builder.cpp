#include "prompt/builder.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "base/error.h"
#include "media/format.h"
#include "prompt/checks.h"
#include "prompt/conversation.h"
#include "prompt/documents.h"
#include "prompt/likely_requests.h"
#include "prompt/retrieval_prompt.h"
#include "prompt/shown_request.h"
#include "text/utf8.h"

namespace foveal {
namespace {

struct PlacedFile {
  const Media* file;
  const Message* message;
  std::unique_ptr<Attachment> attachment;
};

/// How a prompt marks the place of one kind of file.
struct Mark {
  MediaKind kind;
  std::string_view plural;
  std::string_view placeholder;
  std::string_view marker;  ///< What the chat template writes.
  TokenId token;
};

std::unique_ptr<Attachment> attach(const Media& file, const Attaching& to) {
  if (!file.frames.empty()) return attach_frames(file, to);
  if (file.samples) return attach_samples(file, to);
  const bool is_recording = file.bytes && detect_format(*file.bytes) == Format::kRecording;
  return is_recording ? attach_recording(file, to) : attach_image(file, to);
}

std::vector<PlacedFile> attach_files(Attaching to) {
  std::vector<PlacedFile> files;
  std::int64_t page_tokens = 0;
  for (const Message& message : to.request.messages) {
    for (const Part& part : message.content) {
      const auto* file = std::get_if<Media>(&part);
      if (file == nullptr) continue;
      files.push_back({file, &message, attach(*file, to)});
      to.sound_tokens += files.back().attachment->tokens().sound;
      to.report.progress(0);
      // Measuring a page is slow, and so is finding margins, so too many of either are refused early.
      if (file->page == 0 && !to.request.trim_margins) continue;
      page_tokens += files.back().attachment->tokens().images;
      if (page_tokens < to.context) continue;
      if (file->page == 0) check_room({.images = page_tokens}, to.context);
      throw ContextError(
          fmt::format("the pages up to {} fill the context of {} tokens; choose some with `pages`, lower "
                      "`max_image_tokens`, or use `foveal batch`",
                      file->name, to.context));
    }
  }
  return files;
}

[[noreturn]] void refuse_raw_marks(std::string_view amount, std::string_view marker, std::string_view files) {
  refuse("the raw prompt has {} of {} for its {}; write one for each file, or none at all", amount, marker, files);
}

/// Refuses what is far too long to render, and gives about the memory that rendering and tokenising the rest take.
std::int64_t bytes_to_render(const Request& request, int context) {
  constexpr std::int64_t kBytesPerMessage = 3500;
  constexpr std::int64_t kCopiesOfText = 16;
  std::int64_t text = 0;
  for (const Message& message : request.messages) {
    for (const Part& part : message.content) {
      if (const auto* words = std::get_if<std::string>(&part)) text += std::ssize(*words);
    }
  }
  check_text_size(text, context);
  check_message_count(request, context);
  return kBytesPerMessage * std::ssize(request.messages) + kCopiesOfText * text;
}

/// `tokens` has one placeholder for each file.
TokenCounts count_tokens(const std::vector<TokenId>& tokens, const std::vector<PlacedFile>& files) {
  TokenCounts counts{.text = std::ssize(tokens) - std::ssize(files)};
  for (const PlacedFile& placed : files) counts += placed.attachment->tokens();
  return counts;
}

FilePart part_of(const PlacedFile& placed) {
  return {name_of(placed.attachment->kind()), placed.attachment->as_text()};
}

/// Generated tokens come after the furthest position, which with a video's sound need not be the last token's.
float position_after(const std::vector<Position>& positions) {
  float furthest = 0;
  for (const Position& position : positions)
    furthest = std::max({furthest, position.time, position.row, position.column});
  return furthest + 1;
}

}  // namespace

struct PromptBuilder::Parts {
  Parts(const ModelFiles& files, Processor model_processor, const AnswerFormat& format,
        const Tokenizer& model_tokenizer)
      : tokenizer(model_tokenizer), processor(std::move(model_processor)), writer(files, format, tokenizer) {
    const auto add = [&](MediaKind kind, std::string_view plural, std::string_view placeholder,
                         std::string_view marker) {
      marks.push_back({kind, plural, placeholder, marker, tokenizer.added(placeholder)});
    };
    if (processor.images) add(MediaKind::kImage, "images", processor.images->placeholder(), processor.images->marker());
    if (processor.video) add(MediaKind::kVideo, "videos", processor.video->placeholder(), processor.video->marker());
    if (processor.audio) add(MediaKind::kAudio, "sound files", processor.audio->placeholder, processor.audio->marker);
  }

  const Mark& mark_of(const PlacedFile& placed) const {
    return *std::ranges::find(marks, placed.attachment->kind(), &Mark::kind);
  }
  /// Pictures and videos may share a placeholder.
  std::size_t count_of(const Mark& mark, const std::vector<PlacedFile>& files) const {
    return std::ranges::count(files, mark.token, [&](const PlacedFile& placed) { return mark_of(placed).token; });
  }

  bool is_placeholder(TokenId token) const { return std::ranges::count(marks, token, &Mark::token) > 0; }

  std::vector<TokenId> encode(const std::string& text, int context) const {
    check_text_size(std::ssize(text), context);
    return tokenizer.encode(text);
  }

  /// The places in `tokens`, which still have one placeholder for each file, where a later prompt is likely to part.
  std::set<std::size_t> find_branches(const Request& request, const std::vector<PlacedFile>& files,
                                      const std::vector<TokenId>& tokens) const;
  void write_out_markers(std::string& text, std::vector<PlacedFile>& files) const;
  std::vector<TokenId> encode_raw(const Request& request, std::vector<PlacedFile>& files, int context,
                                  Prompt& prompt) const;
  std::vector<TokenId> encode_chat(const Request& request, const std::vector<PlacedFile>& files, int context,
                                   Prompt& prompt) const;
  std::vector<TokenId> encode_question(const Request& request, std::vector<PlacedFile>& files, int context,
                                       Prompt& prompt) const;
  std::vector<TokenId> encode_passage(const Request& request, const Retrieval& retrieval,
                                      const std::vector<PlacedFile>& files, int context, Prompt& prompt) const;
  /// With the messages as the model is to see them, and each page a file. Nothing if the request is so already.
  std::optional<Request> arrange(const Request& given, int context, std::vector<std::string>& notices) const;

  const Tokenizer& tokenizer;
  Processor processor;
  ConversationWriter writer;
  std::vector<Mark> marks;
};

// A video that is written as text shares its placeholder with pictures, so the tokens do not tell whose place is whose.
// The files are therefore put in the order of their markers.
void PromptBuilder::Parts::write_out_markers(std::string& text, std::vector<PlacedFile>& files) const {
  std::map<std::size_t, PlacedFile> by_place;
  for (const Mark& mark : marks) {
    std::size_t place = text.find(mark.marker);
    for (PlacedFile& placed : files) {
      if (!placed.attachment || placed.attachment->kind() != mark.kind) continue;
      if (place == std::string::npos) refuse_raw_marks("too few", mark.marker, mark.plural);
      by_place[place] = std::move(placed);
      place = text.find(mark.marker, place + 1);
    }
    if (place != std::string::npos) refuse_raw_marks("too many", mark.marker, mark.plural);
  }
  for (const auto& [place, placed] : std::views::reverse(by_place)) {
    const std::string as_text = placed.attachment->as_text();
    if (!as_text.empty()) text.replace(place, mark_of(placed).marker.size(), as_text);
  }
  std::ranges::move(std::views::values(by_place), files.begin());
}

std::vector<TokenId> PromptBuilder::Parts::encode_raw(const Request& request, std::vector<PlacedFile>& files,
                                                      int context, Prompt& prompt) const {
  if (thinks(request))
    prompt.notices.push_back(fmt::format("{} makes no difference with `raw`", thinking_setting(request)));
  std::string text = joined_text(request.messages.front());
  require_utf8(text, "the prompt");
  const auto lacks = [&](std::string_view mark) { return text.find(mark) == std::string::npos; };
  if (std::ranges::all_of(marks, [&](const Mark& mark) { return lacks(mark.placeholder) && lacks(mark.marker); })) {
    text.clear();
    for (auto file = files.begin(); const Part& part : request.messages.front().content) {
      const auto* words = std::get_if<std::string>(&part);
      text += words != nullptr ? *words : mark_of(*file++).marker;
    }
  }
  const auto is_text = [](const PlacedFile& placed) { return !placed.attachment->as_text().empty(); };
  if (std::ranges::any_of(files, is_text)) write_out_markers(text, files);
  std::vector<TokenId> tokens = encode(text, context);
  for (const Mark& mark : marks) {
    const std::size_t marked = std::ranges::count(tokens, mark.token);
    if (marked == count_of(mark, files)) continue;
    refuse("the raw prompt has {} of {}, but the number of {} is {}; write one for each file, or none at all", marked,
           mark.placeholder, mark.plural, count_of(mark, files));
  }
  return tokens;
}

std::vector<TokenId> PromptBuilder::Parts::encode_chat(const Request& request, const std::vector<PlacedFile>& files,
                                                       int context, Prompt& prompt) const {
  FileParts parts;
  for (const PlacedFile& placed : files) parts[placed.file] = part_of(placed);
  require_utf8(request.answer_start, "answer_start");
  std::vector<TokenId> tokens = encode(writer.write(request, parts, prompt) + request.answer_start, context);
  for (const Mark& mark : marks) {
    const std::size_t marked = std::ranges::count(tokens, mark.token);
    if (marked == count_of(mark, files)) continue;
    for (const char* role : {"system", "assistant", "tool"}) {
      for (const PlacedFile& placed : files) {
        if (placed.message->role != role || placed.attachment->kind() != mark.kind) continue;
        refuse("this model's chat template leaves out {} in {} messages, such as {}; move it into a user message",
               mark.plural, role, placed.file->name);
      }
    }
    refuse("this model's chat template writes {} of {} for {} {}; use a template that marks each file once, or `raw`",
           marked, mark.placeholder, count_of(mark, files), mark.plural);
  }
  return tokens;
}

std::vector<TokenId> PromptBuilder::Parts::encode_question(const Request& request, std::vector<PlacedFile>& files,
                                                           int context, Prompt& prompt) const {
  std::vector<TokenId> tokens =
      request.raw ? encode_raw(request, files, context, prompt) : encode_chat(request, files, context, prompt);
  if (tokens.empty()) refuse("the prompt comes to no tokens; give other text, or check the model's chat template");
  // transformers adds these to a plain text, and to what a processor's template wrote. A tokenizer's template must
  // write them itself.
  if (const std::vector<TokenId>& start = tokenizer.start_tokens(); request.raw || processor.images) {
    const bool has_them = std::ranges::mismatch(start, tokens).in1 == start.end();
    if (!has_them) tokens.insert(tokens.begin(), start.begin(), start.end());
  }
  if (processor.video) processor.video->edit_markers(tokens);
  return tokens;
}

std::vector<TokenId> PromptBuilder::Parts::encode_passage(const Request& request, const Retrieval& retrieval,
                                                          const std::vector<PlacedFile>& files, int context,
                                                          Prompt& prompt) const {
  std::vector<std::string> markers;
  for (const PlacedFile& placed : files) {
    const std::string as_text = placed.attachment->as_text();
    markers.emplace_back(as_text.empty() ? mark_of(placed).marker : as_text);
  }
  RetrievalTokens passage(request, retrieval, markers, tokenizer);
  std::vector<TokenId>& tokens = passage.tokens;
  const auto closing = static_cast<std::ptrdiff_t>(tokens.size() - passage.passage_end);
  if (processor.video) processor.video->edit_markers(tokens);
  if (tokens.empty()) refuse("a passage is empty; leave it out");
  const TokenCounts counts = count_tokens(tokens, files);
  const auto cut = static_cast<std::ptrdiff_t>(
      tokens_to_cut(retrieval, counts.text + counts.media(), passage.spare, context, prompt.notices));
  tokens.erase(tokens.end() - closing - cut, tokens.end() - closing);
  return tokens;
}

std::optional<Request> PromptBuilder::Parts::arrange(const Request& given, int context,
                                                     std::vector<std::string>& notices) const {
  std::optional<Request> shown = given.retrieval
                                     ? lay_out_retrieval(given, *given.retrieval, processor, context, notices)
                                     : with_all_shown(given, writer.takes_later_system(), notices);
  std::optional<Request> apart = processor.images ? with_pages_apart(shown ? *shown : given, notices) : std::nullopt;
  return apart ? std::move(apart) : std::move(shown);
}

std::set<std::size_t> PromptBuilder::Parts::find_branches(const Request& request, const std::vector<PlacedFile>& files,
                                                          const std::vector<TokenId>& tokens) const {
  std::set<std::size_t> places;
  // Another question may follow the same picture or video.
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (is_placeholder(tokens[i])) places.insert(i + 1);
  }
  if (request.raw || request.retrieval) return places;

  for (const Request& later : likely_next_requests(request)) {
    FileParts parts;
    for (const Message& message : later.messages) {
      for (const Part& part : message.content) {
        if (const auto* file = std::get_if<Media>(&part)) parts.emplace(file, part_of(files[parts.size()]));
      }
    }
    try {
      Prompt unused;
      std::vector<TokenId> others = tokenizer.encode(writer.write(later, parts, unused));
      if (processor.video) processor.video->edit_markers(others);
      places.insert(std::ranges::mismatch(tokens, others).in1 - tokens.begin());
    } catch (const InputError&) {
      continue;  // The template takes no such request, so none will come.
    }
  }
  return places;
}

PromptBuilder::PromptBuilder(const ModelFiles& files, Processor processor, const AnswerFormat& format,
                             const Tokenizer& tokenizer)
    : parts_(std::make_unique<const Parts>(files, std::move(processor), format, tokenizer)) {}

PromptBuilder::~PromptBuilder() = default;

const AnswerFormat& PromptBuilder::answer_format() const { return parts_->writer.answer_format(); }

const PageMarkup& PromptBuilder::page_markup() const { return parts_->processor.pages.markup; }

const Processor& PromptBuilder::processor() const { return parts_->processor; }

Prompt PromptBuilder::build(const Request& given, int context, const std::function<void(double)>& on_decoding,
                            PromptExtras extras) const {
  check_request(given);
  Prompt prompt;
  if (const std::vector<TokenId>& ids = given.prompt_token_ids; !ids.empty()) {
    if (!given.retrieval) check_room({.text = std::ssize(ids)}, context);
    const std::size_t cut =
        given.retrieval ? tokens_to_cut(*given.retrieval, std::ssize(ids), ids.size(), context, prompt.notices) : 0;
    for (const TokenId token : std::span(ids).first(ids.size() - cut)) prompt.append_text(token);
    return prompt;
  }
  const Parts& parts = *parts_;
  const std::optional<Request> arranged = parts.arrange(given, context, prompt.notices);
  const Request& request = arranged ? *arranged : given;
  const auto take_memory = [&](std::int64_t bytes) {
    if (request.on_memory) request.on_memory(bytes);
  };
  const std::int64_t rendering = bytes_to_render(request, context);
  take_memory(rendering);
  std::vector<PlacedFile> files;
  double files_done = 0;
  const auto report_file = [&](double share) {
    files_done = std::max(files_done, std::ssize(prompt.media) + share);
    if (on_decoding) on_decoding(files_done / std::max<double>(1, std::ssize(files)));
  };
  files = attach_files({parts.processor, parts.tokenizer, request, context, {prompt.notices, report_file}});
  const std::vector<TokenId> tokens = request.retrieval
                                          ? parts.encode_passage(request, *request.retrieval, files, context, prompt)
                                          : parts.encode_question(request, files, context, prompt);
  TokenCounts counts = count_tokens(tokens, files);
  if (extras.may_overflow) counts.text = 0;
  if (!request.retrieval) check_room(counts, context);
  // The resized pixels or the sound behind a token take about 3 kB, and those of a video's token twice that.
  take_memory(3072 * (counts.media() + counts.video));

  if (files.size() > 1) {
    std::vector<Attachment*> all(files.size());
    std::ranges::transform(files, all.begin(), [](const PlacedFile& placed) { return placed.attachment.get(); });
    decode_side_by_side(all, report_file);
  }

  const std::set<std::size_t> branches =
      extras.branch_points ? parts.find_branches(request, files, tokens) : std::set<std::size_t>();
  for (std::size_t place = 0; const TokenId token : tokens) {
    if (branches.contains(place++)) prompt.branch_points.push_back(static_cast<int>(prompt.tokens.size()));
    if (!parts.is_placeholder(token)) {
      prompt.append_text(token);
      continue;
    }
    // A placeholder takes the next file of its kind.
    const auto next = std::ranges::find_if(
        files, [&](const PlacedFile& placed) { return placed.attachment && parts.mark_of(placed).token == token; });
    std::exchange(next->attachment, nullptr)->append_to(prompt);
    report_file(0);
  }
  if (extras.page_text) prompt.page_text = text_of_pages(request, context);
  prompt.next_position = position_after(prompt.positions);
  take_memory(-rendering);
  return prompt;
}

}  // namespace foveal
