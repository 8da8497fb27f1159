#include "api/openai/embeddings.h"

#include "api/extensions.h"
#include "api/openai/messages.h"
#include "api/result_json.h"
#include "base/error.h"
#include "base/messages.h"

namespace foveal::api::openai {
namespace {

constexpr std::size_t kMostPassages = 2048;
constexpr std::size_t kMostCopiedBytes = 64 << 20;

/// Of its floats, in little-endian order.
std::string as_base64(const std::vector<float>& embedding) {
  return base64_of({reinterpret_cast<const char*>(embedding.data()), embedding.size() * sizeof(float)});
}

Json write_embeddings(bool in_base64, const PlainCall::Outcome& outcome) {
  Json data = Json::array();
  for (const Result& result : outcome.results) {
    data.push_back({{"object", "embedding"},
                    {"index", data.size()},
                    {"embedding", in_base64 ? Json(as_base64(result.embedding)) : embedding_of(result)}});
  }
  const std::int64_t tokens = outcome.usage.prompt_tokens;
  return {{"object", "list"},
          {"data", std::move(data)},
          {"model", outcome.model.name},
          {"usage", {{"prompt_tokens", tokens}, {"total_tokens", tokens}}}};
}

/// vLLM's clients send a picture so. The system's message is the instruction, and an empty answer may close the list.
Request with_messages(Request request, const Field& list, const MediaOpener& open, UnusedFields& unused) {
  for (Message& message : read_messages(list, open, unused)) {
    if (message.role == "system" && request.messages.empty() && request.retrieval) {
      request.retrieval->instruction = joined_text(message);
    } else if (message.role == "user" && request.messages.empty()) {
      request.messages.push_back(std::move(message));
    } else if (!is_empty(message)) {
      list.refuse_as("must hold one user's message, after any system message");
    }
  }
  return request;
}

bool is_token_list(const Field& field) {
  return field.value.is_array() && !field.value.empty() && field.value.front().is_number();
}

/// What each passage's request has a copy of.
std::size_t bytes_in_each(const Retrieval& retrieval) {
  std::size_t bytes = retrieval.instruction.value_or("").size();
  if (const auto* rerank = std::get_if<Rerank>(&retrieval.task)) {
    for (const Part& part : rerank->query) {
      const auto* text = std::get_if<std::string>(&part);
      bytes += sizeof(Part) + (text != nullptr ? text->size() : sizeof(Media) * std::get<Media>(part).frames.size());
    }
  }
  return bytes;
}

}  // namespace

std::vector<std::string_view> with_retrieval_fields(std::vector<std::string_view> own) {
  own.insert(own.end(), {"model", "user", "instruction", "truncate", "truncate_prompt_tokens"});
  return with_media_fields(std::move(own));
}

Request read_retrieval(const Field& body, const Request& defaults, Retrieval retrieval, UnusedFields& unused) {
  if (const Field instruction = body["instruction"]) retrieval.instruction = instruction.text();
  if (const std::optional<int> most = body["truncate_prompt_tokens"].whole(-1)) {
    retrieval.truncate = true;
    if (*most >= 0) retrieval.max_tokens = most;
  }
  set_if_given(retrieval.truncate, body["truncate"].flag());
  Request request{.max_image_tokens = defaults.max_image_tokens,
                  .clips = defaults.clips,
                  .max_source_pixels = defaults.max_source_pixels,
                  .pages = defaults.pages,
                  .password = defaults.password,
                  .trim_margins = defaults.trim_margins,
                  .on_memory = defaults.on_memory,
                  .retrieval = std::move(retrieval)};
  read_media_options(body, request, unused);
  return request;
}

Embed read_embed(const Field& body) {
  const std::string type = body["input_type"].text_if_given();
  const bool is_query = type == "query" || type == "search_query";
  if (!is_query && !type.empty() && type != "document" && type != "passage" && type != "search_document") {
    body["input_type"].refuse_as("must be query or document");
  }
  return {body["dimensions"].whole(1).value_or(0), is_query};
}

std::vector<Part> read_passage(const Field& passage, FileReader& files, UnusedFields& unused) {
  if (!passage.value.is_object()) return read_content(passage, files, unused);
  if (passage["type"]) return read_content({Json::array({passage.value}), passage.where}, files, unused);
  if (passage["content"]) {
    unused.allow_only(passage, {"content"});
    return read_content(passage["content"], files, unused);
  }
  unused.allow_only(passage, {"video", "image", "text"});
  std::vector<Part> parts;
  for (const Field& file : {passage["video"], passage["image"]}) {
    if (file) parts.emplace_back(files.from_url(file.text(), file.where));
  }
  if (passage["text"] || parts.empty()) parts.emplace_back(passage["text"].text());
  return parts;
}

void add_passages(const Field& passages, const Request& request, FileReader& files, api::Call& call,
                  UnusedFields& unused) {
  const Retrieval retrieval = request.retrieval.value_or(Retrieval());
  const bool is_list = passages.value.is_array() && !is_token_list(passages);
  if (is_list && passages.value.size() > kMostPassages) {
    passages.refuse_as(fmt::format("has more than the limit of {}", kMostPassages));
  }
  const std::size_t copied = (is_list ? passages.value.size() : 1) * bytes_in_each(retrieval);
  if (copied > kMostCopiedBytes)
    passages.refuse_as("has too many items for so long a query or instruction; send fewer at a time");
  if (request.on_memory) request.on_memory(static_cast<std::int64_t>(copied));
  for (const Field& passage : is_list ? passages.items() : std::vector{passages}) {
    Request& added = call.prompts.emplace_back(request);
    if (is_token_list(passage) && call.work == api::Call::Work::kEmbed) {
      if (retrieval.instruction || std::get<Embed>(retrieval.task).is_query) {
        passage.refuse_as("is a whole prompt of token ids, so it takes no instruction or input_type; send its text");
      }
      added.prompt_token_ids = passage.token_ids();
    } else {
      added.messages = {{.role = "user", .content = read_passage(passage, files, unused)}};
    }
  }
}

std::unique_ptr<api::Call> read_embedding_call(const Json& json, const Request& defaults, const MediaOpener& open) {
  const Field body{json, ""};
  UnusedFields unused(UnusedFields::Lacking::kRefused);
  // The last two tell vLLM to end the prompt as the model's own layout does.
  unused.allow_only(body, with_retrieval_fields({"input", "messages", "encoding_format", "dimensions", "input_type",
                                                 "add_generation_prompt", "continue_final_message"}));
  const std::string format = body["encoding_format"].text_if_given();
  if (!format.empty() && format != "float" && format != "base64") {
    body["encoding_format"].refuse_as("must be float or base64");
  }
  auto call =
      std::make_unique<PlainCall>(api::Call::Work::kEmbed, body, std::bind_front(write_embeddings, format == "base64"));
  const Request request = read_retrieval(body, defaults, {read_embed(body)}, unused);
  if (body["messages"]) {
    if (body["input"]) body["input"].refuse_as("cannot go with messages; give one of them");
    call->prompts.push_back(with_messages(request, body["messages"], open, unused));
  } else {
    FileReader files(open);
    add_passages(body["input"], request, files, *call, unused);
    if (call->prompts.empty()) body["input"].refuse_as("is empty");
  }
  unused.report_to(*call);
  return call;
}

}  // namespace foveal::api::openai
