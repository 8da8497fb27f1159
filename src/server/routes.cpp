#include "server/routes.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/openai/media_url.h"
#include "base/error.h"
#include "server/completion.h"
#include "server/json_response.h"
#include "server/page.h"

namespace foveal::server {
namespace {

constexpr int kHungUpStatus = 499;
constexpr int kBodiesAtOnce = 16;
constexpr std::size_t kMostJsonValues = 2'000'000;

constexpr std::string_view kChatRoute = "/v1/chat/completions";
constexpr std::string_view kCompletionRoute = "/v1/completions";
constexpr std::string_view kModelsRoute = "/v1/models";

std::string_view route_of(std::string_view path) {
  if (is_page_path(path)) return "/";
  if (path.starts_with("/v1/models/")) return kModelsRoute;
  if (path.ends_with('/')) path.remove_suffix(1);
  for (const std::string_view route : {kChatRoute, kCompletionRoute, kModelsRoute, {"/health"}, {"/metrics"}}) {
    if (path == route) return route;
  }
  throw HttpError(
      404, "not_found",
      fmt::format("there is no {}; the base URL ends in /v1, and has chat/completions, completions and models", path));
}

void require_method(Connection& connection, std::string_view method) {
  if (connection.method() == method || (connection.method() == "HEAD" && method == "GET")) return;
  connection.add_header("Allow", method);
  throw HttpError(405, "method_not_allowed", fmt::format("{} takes only {}", connection.path(), method));
}

void answer_preflight(Connection& connection) {
  connection.add_header("Access-Control-Allow-Methods", "GET, POST");
  connection.add_header("Access-Control-Allow-Headers",
                        connection.header("Access-Control-Request-Headers").value_or(""));
  connection.add_header("Access-Control-Max-Age", "600");
  connection.respond(200, "text/plain", "");
}

}  // namespace

Routes::Routes(Engine& engine, const Request& defaults, const Options& options, const Access& access,
               const MediaSources& media, const Log& log)
    : engine_(engine),
      defaults_(defaults),
      options_(options),
      access_(access),
      media_(media),
      log_(log),
      queue_(options.max_queue),
      body_bytes_(kBodiesAtOnce * options.max_body_bytes()) {}

void Routes::handle(Connection& connection) {
  connection.read_head();
  const Stopwatch stopwatch;
  Outcome outcome;
  try {
    try {
      dispatch(connection, outcome);
    } catch (const std::exception& error) {
      outcome.status = respond_error(connection, error);
      // Only foveal's own failures are logged with their text, since a refusal may quote the request.
      if (outcome.status == 500 && dynamic_cast<const Error*>(&error) != nullptr) log_(error.what());
    }
  } catch (const HungUp&) {
    outcome.status = kHungUpStatus;
    connection.close_after_response();
  }
  const double seconds = stopwatch.milliseconds() / 1000;
  metrics_.count_request(outcome.route, outcome.status, seconds);
  const auto [prompt, cached, generated] = outcome.usage;
  if (prompt > 0) {
    log_(fmt::format("200 {} in {:.2f} s: {} prompt tokens ({} cached), {} generated", outcome.route, seconds, prompt,
                     cached, generated));
  } else if (outcome.status != 200) {
    log_(fmt::format("{} {} in {:.2f} s", outcome.status, outcome.route, seconds));
  }
}

void Routes::dispatch(Connection& connection, Outcome& outcome) {
  connection.add_header("Cache-Control", "no-store");
  connection.add_header("X-Content-Type-Options", "nosniff");
  access_.check_site(connection);
  const std::string& route = outcome.route = route_of(connection.path());
  if (connection.method() == "OPTIONS") return answer_preflight(connection);
  const bool completes = route == kChatRoute || route == kCompletionRoute;
  require_method(connection, completes ? "POST" : "GET");
  if (route == "/") return respond_with_page(connection);
  if (route == "/health") return respond_json(connection, {{"status", "ok"}});

  access_.check_key(connection);
  if (route == kModelsRoute) return list_models(connection);
  if (!completes) return connection.respond(200, "text/plain; version=0.0.4", metrics_.text(engine_.statistics()));
  outcome.usage = answer(connection, route == kChatRoute);
}

const std::string& Routes::served_name(const std::optional<std::string>& asked) const {
  const std::vector<std::string>& names = options_.model_names;
  if (const auto found = asked ? std::ranges::find(names, *asked) : names.begin(); found != names.end()) return *found;
  throw HttpError(
      404, "model_not_found",
      fmt::format("the model '{}' is not served; ask for {}, leave it out, or add it with --served-model-name",
                  asked.value_or(""), fmt::join(names, " or ")));
}

void Routes::list_models(Connection& connection) const {
  const auto entry = [&](const std::string& name) {
    return Json{{"id", name},
                {"object", "model"},
                {"created", started_},
                {"owned_by", "foveal"},
                {"max_model_len", engine_.context()}};
  };
  if (const std::string_view rest = connection.path().substr(kModelsRoute.size()); rest.size() > 1) {
    return respond_json(connection, entry(served_name(openai::unescape(rest.substr(1)))));
  }
  Json list = Json::array();
  for (const std::string& name : options_.model_names) list.push_back(entry(name));
  respond_json(connection, {{"object", "list"}, {"data", std::move(list)}});
}

openai::Usage Routes::answer(Connection& connection, bool is_chat) {
  const auto take_places = [&](int answers) {
    if (std::optional<Allowance::Share> share = queue_.take(answers)) return *std::move(share);
    throw HttpError(
        429, "queue_full",
        fmt::format("the queue of {} answers is full; try again later, or raise --max-queue", options_.max_queue));
  };
  const Allowance::Share place = take_places(1);
  const std::uint64_t most_bytes = options_.max_body_bytes();
  const std::uint64_t announced = connection.content_length().value_or(most_bytes);
  auto room = body_bytes_.take(announced > most_bytes ? 0 : static_cast<std::int64_t>(announced));
  if (!room) throw HttpError(503, "overloaded", "the server holds too many large requests; try again later");

  const auto read_body = [&] {
    const std::string text = connection.read_body(most_bytes);
    room->shrink_to(std::ssize(text));  // A body that comes in chunks announces no length.
    return parse_json(text, "the request", kMostJsonValues);
  };
  Json body = read_body();
  Attendant attendant(connection, body.contains("stream") && body["stream"] == true);
  std::int64_t media_bytes_left = options_.max_body_bytes();
  const auto open = [&](const std::string& address, const std::string& source) {
    return media_.open(address, source, media_bytes_left, [&] { attendant.look_after(); });
  };
  const openai::Call call =
      is_chat ? openai::read_chat_call(body, defaults_, open) : openai::read_completion_call(body, defaults_);
  body = nullptr;
  const std::string& model = served_name(call.model);
  if (call.answers() > options_.max_queue) {
    refuse("the request asks for {} answers, and the queue holds {}; ask for fewer, or raise --max-queue",
           call.answers(), options_.max_queue);
  }
  const Allowance::Share more_places = take_places(call.answers() - 1);
  return complete(call, model, engine_, metrics_, connection, attendant);
}

}  // namespace foveal::server
