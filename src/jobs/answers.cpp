#include "jobs/answers.h"

#include "api/field.h"
#include "api/media_url.h"
#include "api/openai/embeddings.h"
#include "api/openai/reply.h"
#include "api/result_json.h"
#include "api/vllm/rerank.h"
#include "base/ascii.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/speller.h"
#include "jobs/lines.h"
#include "ocr/check.h"
#include "prompt/conversation.h"

namespace foveal::jobs {
namespace {

std::uint64_t seed_for(const Request& request, const Item& item) {
  return hash_of(item.id, request.sampling.seed.value_or(0));
}

Request seeded(Request request, const Item& item) {
  request.sampling.seed = seed_for(request, item);
  return request;
}

std::unique_ptr<api::Call> read_call(const Item& item, const Question& question) {
  const Json json = parse_json(LineReader(item.source->path).at(item.offset), "the line");
  const api::Field line{json, ""};
  if (line["custom_id"].value != item.id)
    fail("{} has changed while it was read; run the command again", item.source->path);
  if (line["method"] && lowercase(line["method"].text()) != "post") line["method"].refuse_as("must be POST");
  if (!line["body"].value.is_object()) line["body"].must_be("an object");
  const Request defaults = seeded(question.of_requests, item);
  const std::string url = line["url"] ? line["url"].text() : "/v1/chat/completions";
  if (url == "/v1/completions") return api::openai::read_completion_call(json["body"], defaults, {});
  const std::filesystem::path folder = std::filesystem::path(item.source->path).parent_path();
  const api::MediaOpener open = std::bind_front(api::open_local, folder);
  if (url == "/v1/embeddings") return api::openai::read_embedding_call(json["body"], defaults, open);
  if (url == "/v1/rerank") return api::vllm::read_rerank_call(json["body"], defaults, open);
  if (url != "/v1/chat/completions") {
    line["url"].refuse_as("must be /v1/chat/completions, /v1/completions, /v1/embeddings or /v1/rerank");
  }
  return api::openai::read_chat_call(json["body"], defaults, open);
}

/// Results name a setting by the flag of the command that wrote them.
Speller speller_for(const Item& item) {
  Speller speller;
  speller.keep(item.id);
  speller.keep(item.source->path);
  return speller;
}

Json fields_of(const Result& result, const Item& item) {
  Json fields = {{"text", result.text}, {"finish_reason", api::name_of(result.finish_reason)}};
  if (!result.embedding.empty()) fields = {{"embedding", api::embedding_of(result)}};
  if (result.score) fields = {{"score", api::json_of(*result.score)}};
  if (!result.reasoning.empty()) fields["reasoning"] = result.reasoning;
  if (!result.boxes.empty()) fields["boxes"] = api::boxes_of(result);
  const auto is_trimmed = [](const MediaInfo& media) { return media.crop.has_value(); };
  if (std::ranges::any_of(result.media, is_trimmed)) fields["media"] = api::media_of(result);
  if (!result.markdown.empty()) fields["markdown"] = result.markdown;
  if (!result.notices.empty()) fields["notices"] = speller_for(item).spell_each(result.notices);
  return fields;
}

Json fields_of(const OcrPage& page, const PageMarkup& markup, const Item& item) {
  Json fields = fields_of(page.result, item);
  fields["markdown"] = page.markdown;
  fields["markup"] = markup.name;
  if (page.text_layer_match) fields["text_layer_match"] = api::rounded(*page.text_layer_match);
  if (!page.flag.empty()) fields["flag"] = page.flag;
  return fields;
}

Json fields_of(const Transcription& whole, const Item& item) {
  Json fields = {{"text", whole.text}, {"finish_reason", api::name_of(FinishReason::kStop)}};
  if (!whole.language.empty()) fields["language"] = whole.language;
  for (const Segment& segment : whole.segments) {
    if (!item.piece) fields["segments"].push_back(api::json_of(segment));
    if (!segment.flag.empty()) fields["flag"] = segment.flag;
    for (const Result& result : segment.results) {
      if (result.finish_reason != FinishReason::kStop) fields["finish_reason"] = api::name_of(result.finish_reason);
    }
  }
  if (!whole.notices.empty()) fields["notices"] = speller_for(item).spell_each(whole.notices);
  return fields;
}

bool asks_for_page(const Request& request, const PageMarkup& markup) {
  return request.schema.empty() && markup.is_asked_by(joined_text(request.messages.back()));
}

Json failure(const Item& item, std::string_view cause, const char* code) {
  const std::string message = speller_for(item).spell(cause);
  if (!item.source->holds_requests) return {{"error", message}};
  return {{"custom_id", item.id}, {"response", nullptr}, {"error", {{"code", code}, {"message", message}}}};
}

}  // namespace

Answerer::Answerer(const Question& question, Engine& engine, const std::atomic<bool>& stopping)
    : question_(question), engine_(engine), stopping_(stopping) {
  if (question.is_ocr) page_reader_.emplace(engine, question.of_files, stopping);
  if (question.transcription) piece_reader_.emplace(engine, *question.transcription, stopping);
}

std::future<Media> Answerer::read_piece(const Item& item) {
  if (!item.piece) return {};
  std::packaged_task<Media()> read([&, span = *item.piece] { return pieces_.read(*item.source, span); });
  read();
  return read.get_future();
}

Json Answerer::answer(const Item& item, std::future<Media> piece) {
  try {
    if (!item.error.empty()) throw InputError(item.error);
    if (page_reader_) return read_page(*page_reader_, item);
    if (item.source->holds_requests) return answer_request(item);
    if (!item.piece) {
      const auto& options = question_.transcription;
      return options ? transcribe_file(item, open(item), *options) : answer_file(item, open(item));
    }
    Json fields = {{"start", item.piece->start}, {"end", item.piece->end}};
    fields.update(piece_reader_ ? fields_of(transcription_of({piece_reader_->read({*item.piece, piece.get()})}), item)
                                : answer_file(item, piece.get()));
    return fields;
  } catch (const InputError& error) {
    return failure(item, error.what(), "invalid_request");
  } catch (const std::exception& error) {
    return failure(item, error.what(), "server_error");
  } catch (const Stopped&) {
    return {};
  }
}

Json Answerer::read_page(const PageReader& reader, const Item& item) {
  const OcrPage page = reader.read(open(item), seed_for(question_.of_files, item));
  Json fields = fields_of(page, reader.markup(), item);
  fields["tries"] = page.tries;
  return fields;
}

Json Answerer::transcribe_file(const Item& item, const Media& file, TranscribeOptions options) {
  options.parallel = 1;  // The job's items already run side by side.
  const auto check = [&](double) {
    if (stopping_) throw Stopped();
  };
  return fields_of(transcribe(engine_, file, options, check), item);
}

Json Answerer::answer_file(const Item& item, const Media& file) {
  Request request = seeded(question_.of_files, item);
  if (item.piece) request.clips = {};
  std::vector<Part>& content = request.messages.back().content;
  content.emplace(content.begin(), file);
  Stream stream = engine_.submit(request);
  if (request.retrieval) return fields_of(await_result(stream, stopping_), item);
  request.messages.clear();
  const TextLayer layer = file.page > 0 && request.schema.empty() ? text_layer_of(file) : TextLayer();

  const Result result = await_result(stream, stopping_);
  if (const PageMarkup* markup = markup_of(engine_); markup != nullptr && asks_for_page(question_.of_files, *markup)) {
    return fields_of(check_page(result, markup->parse, layer).page, *markup, item);
  }
  Json fields = fields_of(result, item);
  if (const auto match = match_text_layer(WordCounts(result.text), layer))
    fields["text_layer_match"] = api::rounded(*match);
  if (request.schema.empty()) return fields;
  if (Json record = Json::parse(result.text, nullptr, /*allow_exceptions=*/false); !record.is_discarded()) {
    fields["json"] = std::move(record);
  } else {
    fields["error"] =
        "the answer was cut off before its JSON was whole; raise --max-tokens, or bound the schema's lists and strings";
  }
  return fields;
}

Json Answerer::answer_request(const Item& item) {
  const auto call = read_call(item, question_);
  call->stream = false;
  for (Request& request : call->prompts) request.tools.in_pieces = false;
  const std::string id = fmt::format("{:016x}", item.content);
  Speller speller;
  for (const Request& request : call->prompts) speller.keep_file_names(request);
  const auto* completion = dynamic_cast<const api::openai::Call*>(call.get());
  Json body = completion != nullptr ? complete(*completion, id) : retrieve(*call);
  if (body.contains("notices")) body["notices"] = speller.spell_each(body["notices"]);
  body.erase("timings");
  body["usage"].erase("prompt_tokens_details");
  return {{"custom_id", item.id},
          {"response", {{"status_code", 200}, {"request_id", id}, {"body", std::move(body)}}},
          {"error", nullptr}};
}

Json Answerer::complete(const api::openai::Call& call, const std::string& id) {
  api::openai::Reply reply(call, question_.model, id, 0);
  for (int index = 0; const Request& request : call.prompts) {
    for (Stream& stream : engine_.submit_many(request, call.choices))
      reply.record(index++, await_result(stream, stopping_));
  }
  return reply.whole();
}

Json Answerer::retrieve(const api::Call& call) {
  const std::unique_ptr<api::Reply> reply = call.start_reply({.name = question_.model});
  const auto check = [&] {
    if (stopping_) throw Stopped();
  };
  for (int index = 0; Result & result : engine_.generate_all(call.prompts, check))
    reply->record(index++, std::move(result));
  return reply->whole();
}

Media Answerer::open(const Item& item) {
  const auto from_disk = [&] {
    Media file = Media::from_file(item.source->path);
    file.pdf_reader = make_pdf_reader(question_.of_files.password);
    return file;
  };
  Media file;
  if (item.page == 0) {
    file = from_disk();
  } else {
    const std::scoped_lock lock(mutex_);
    if (document_.name != item.source->path) document_ = from_disk();
    file = document_;
  }
  file.name = item.id;
  file.page = item.page;
  return file;
}

}  // namespace foveal::jobs
