#include "foveal/engine.h"

#include "api/field.h"
#include "api/json_text.h"
#include "api/media_url.h"
#include "api/openai/call.h"
#include "api/openai/embeddings.h"
#include "api/result_json.h"
#include "api/vllm/rerank.h"
#include "bindings/arrays.h"
#include "bindings/loading.h"
#include "foveal/hub.h"
#include "foveal/ocr.h"
#include "foveal/transcribe.h"

namespace foveal::python {
namespace {

using namespace std::chrono_literals;

/// A path, or a name and the content.
using GivenFile = std::tuple<std::filesystem::path, std::optional<nb::bytes>>;

std::map<std::string, Media> media_of(const std::map<std::string, GivenFile>& given) {
  std::map<std::string, Media> files;
  for (const auto& [id, file] : given) {
    const auto& [name, bytes] = file;
    files[id] = {name, bytes ? std::make_shared<const std::string>(bytes->c_str(), bytes->size()) : nullptr};
  }
  return files;
}

/// What OpenAI's body has no field for.
Request read_own_options(const api::Field& options) {
  Request request{.raw = options["raw"].flag().value_or(false), .think = options["think"].flag()};
  request.max_image_tokens = options["max_image_tokens"].whole(0).value_or(request.max_image_tokens);
  ClipOptions& clips = request.clips;
  clips.fps = options["fps"].number(1e-6, 1e6);
  clips.max_frames = options["max_frames"].whole(1);
  clips.max_video_tokens = options["max_video_tokens"].whole(0).value_or(clips.max_video_tokens);
  clips.start = options["start"].number(0, 1e9).value_or(0);
  clips.end = options["end"].number(0, 1e9);
  clips.audio = options["audio"].flag().value_or(true);
  clips.video = options["video"].flag().value_or(true);
  request.speak = options["speak"].flag().value_or(false);
  request.voice = options["voice"].text_if_given();
  if (options["schema"]) request.schema = options["schema"].object();
  return request;
}

/// `files` holds those that the body names by their content ids. Their bytes are null if they are on disk.
api::MediaOpener opener_of(const std::map<std::string, Media>& files) {
  return [&files](const std::string& address, const std::string& source) {
    const auto found = files.find(address);
    if (found == files.end()) return api::open_local({}, address, source);
    return found->second.bytes ? found->second : Media::from_file(found->second.name);
  };
}

Request read_request(const Json& body, const Json& own, const std::map<std::string, Media>& files,
                     std::vector<std::string>& notices) {
  const api::Field options{own, ""};
  const auto call = api::openai::read_chat_call(body, read_own_options(options), opener_of(files));
  Request& request = call->prompts.front();
  request.logprobs = options["logprobs"].whole(0).value_or(0);
  request.split_reasoning = !request.raw;
  request.show_schema = !request.schema.empty() && !request.raw && options["show_schema"].flag().value_or(true);
  if (request.show_schema && std::ranges::count(request.messages, "user", &Message::role) == 0) {
    refuse("the schema is shown in a user's message; add one, or set show_schema=False");
  }
  if (!request.speak && (!request.voice.empty() || request.voice_temperature)) {
    refuse("voice and voice_temperature are for a spoken answer; add speak=True");
  }
  notices = std::move(call->notices);
  return std::move(request);
}

std::tuple<Handle<Stream>, std::vector<std::string>> submit(const Handle<Engine>& handle, const std::string& body,
                                                            const std::string& own,
                                                            const std::map<std::string, GivenFile>& given) {
  const std::map<std::string, Media> files = media_of(given);
  std::vector<std::string> notices;
  auto stream = handle.use([&](Engine& engine, WithoutGil& gil) {
    const Request request =
        read_request(parse_json(body, "the request"), parse_json(own, "the request"), files, notices);
    return std::make_shared<Stream>(engine.submit(request, [&](double) { gil.check_signals(); }));
  });
  return {Handle<Stream>(std::move(stream)), std::move(notices)};
}

/// The body's one message holds the document, and then the prompt if there is one.
std::vector<std::string> read_pages(const Handle<Engine>& handle, const std::string& body, const std::string& own,
                                    const std::map<std::string, GivenFile>& given, int parallel) {
  const std::map<std::string, Media> files = media_of(given);
  return handle.use([&](Engine& engine, WithoutGil& gil) {
    std::vector<std::string> unused;
    OcrOptions options{read_request(parse_json(body, "the request"), parse_json(own, "the request"), files, unused),
                       parallel};
    std::vector<Part>& content = options.request.messages.back().content;
    const Media document = std::get<Media>(content.front());
    content.erase(content.begin());
    if (content.empty()) options.request.messages.clear();

    std::vector<std::string> pages;
    for (OcrPage& page : ocr(engine, document, options, [&](double) { gil.check_signals(); })) {
      for (std::string& notice : page.result.notices) notice = with_keywords(notice);
      pages.push_back(
          api::json_text({{"page", page.page},
                          {"markdown", page.markdown},
                          {"text_layer_match", page.text_layer_match ? Json(*page.text_layer_match) : Json()},
                          {"flag", page.flag},
                          {"tries", page.tries},
                          {"result", api::json_text(api::json_of(page.result, true))}}));
    }
    return pages;
  });
}

/// The body's one message holds the recording.
std::string transcribe_recording(const Handle<Engine>& handle, const std::string& body, const std::string& own,
                                 const std::map<std::string, GivenFile>& given, const std::string& language,
                                 const std::string& prompt, double piece_seconds, int parallel) {
  const std::map<std::string, Media> files = media_of(given);
  return handle.use([&](Engine& engine, WithoutGil& gil) {
    std::vector<std::string> unused;
    Request request = read_request(parse_json(body, "the request"), parse_json(own, "the request"), files, unused);
    const Media recording = std::get<Media>(std::exchange(request.messages, {}).back().content.front());
    Transcription whole = transcribe(engine, recording, {language, prompt, piece_seconds, request, parallel},
                                     [&](double) { gil.check_signals(); });
    for (std::string& notice : whole.notices) notice = with_keywords(notice);
    Json fields = api::json_of(whole);
    fields["srt"] = format_transcript(whole.segments, TranscriptFormat::kSrt);
    fields["vtt"] = format_transcript(whole.segments, TranscriptFormat::kVtt);
    return api::json_text(fields);
  });
}

/// The body is that of /v1/rerank if it has a query, and else that of /v1/embeddings. Gives a row for each passage,
/// which is its embedding or its score, and the notices.
auto retrieve(const Handle<Engine>& handle, const std::string& body, const std::string& own,
              const std::map<std::string, GivenFile>& given) {
  const std::map<std::string, Media> files = media_of(given);
  std::vector<float> values;
  std::vector<std::string> notices;
  const std::size_t rows = handle.use([&](Engine& engine, WithoutGil& gil) {
    const Json json = parse_json(body, "the request");
    const auto read = json.contains("query") ? api::vllm::read_rerank_call : api::openai::read_embedding_call;
    const auto call = read(json, read_own_options({parse_json(own, "the request"), ""}), opener_of(files));
    for (const Result& result : engine.generate_all(call->prompts, [&] { gil.check_signals(); })) {
      values.insert(values.end(), result.embedding.begin(), result.embedding.end());
      if (result.score) values.push_back(*result.score);
      for (const std::string& notice : result.notices) notices.push_back(with_keywords(notice));
    }
    return call->prompts.size();
  });
  nb::list readable_notices;
  for (const std::string& notice : notices) readable_notices.append(readable(notice));
  const std::size_t columns = rows > 0 ? values.size() / rows : 1;
  return nb::make_tuple(rows_of(std::move(values), columns), readable_notices);
}

/// Nothing once the stream has ended.
std::optional<Event> next_event(Stream& stream, WithoutGil& gil) {
  for (;; gil.check_signals()) {
    if (!stream.wait_for(50ms)) continue;
    std::optional<Event> event = stream.next();
    if (!event || !std::holds_alternative<Progress>(*event)) return event;
  }
}

nb::object next(const Handle<Stream>& handle) {
  std::optional<Event> event = handle.use(next_event);
  if (!event) return nb::none();
  if (const auto* notice = std::get_if<Notice>(&*event))
    return nb::make_tuple("notice", readable(with_keywords(notice->text)));
  if (auto* more = std::get_if<Text>(&*event)) {
    if (!more->speech.empty()) return nb::make_tuple("speech", rows_of(std::move(more->speech), 1));
    return nb::make_tuple("text", readable(more->text), readable(more->reasoning));
  }
  auto& result = std::get<Result>(*event);
  for (std::string& notice : result.notices) notice = with_keywords(notice);
  nb::list calls;
  for (const ToolCall& call : result.tool_calls)
    calls.append(nb::make_tuple(readable(call.name), readable(call.arguments)));
  return nb::make_tuple("result", api::json_text(api::json_of(result, true)), calls, result.cached_tokens);
}

}  // namespace

void bind_engine(nb::module_& module) {
  nb::class_<Handle<Stream>>(module, "Stream").def("next", next).def("cancel", [](const Handle<Stream>& handle) {
    handle.use([](Stream& stream, WithoutGil&) { stream.cancel(); });
  });
  nb::class_<Handle<Engine>>(module, "Engine", nb::is_weak_referenceable())
      .def("close_and_wait", &Handle<Engine>::close_and_wait)
      .def("submit", submit)
      .def("ocr", read_pages)
      .def("transcribe", transcribe_recording)
      .def("retrieve", retrieve)
      .def("context",
           [](const Handle<Engine>& handle) {
             return handle.use([](Engine& engine, WithoutGil&) { return engine.context(); });
           })
      .def("close", &Handle<Engine>::close);
  module.def("complete_model_name", complete_model_name);
  module.def("load_engine", [](nb::handle loading) { return Loading(loading).load<Engine>(); });
}

}  // namespace foveal::python
