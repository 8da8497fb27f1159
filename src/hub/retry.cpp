#include "hub/retry.h"

#include <curl/curl.h>

#include <charconv>
#include <chrono>
#include <optional>
#include <thread>

#include "base/error.h"

namespace foveal {
namespace {

/// Of `RateLimit: "api";r=0;t=55`, or else of `Retry-After`. Nothing if the server names no time.
std::optional<std::int64_t> seconds_to_wait(const HttpResponse& response) {
  if (response.status != 429 && response.status != 503) return {};
  std::string limit = response.header("ratelimit");
  std::erase(limit, ' ');
  constexpr std::string_view kUsedUp = ";r=0;t=";
  const std::size_t place = limit.find(kUsedUp);
  const std::string time =
      place == std::string::npos ? response.header("retry-after") : limit.substr(place + kUsedUp.size());
  if (std::uint32_t seconds = 0; std::from_chars(time.data(), time.data() + time.size(), seconds).ec == std::errc())
    return seconds;
  const std::time_t date = curl_getdate(time.c_str(), nullptr);
  return date < 0 ? std::nullopt : std::optional(std::max<std::int64_t>(0, date - std::time(nullptr)));
}

}  // namespace

HttpResponse send_within_rate_limit(Http& http, const HttpRequest& request,
                                    const std::function<void(const std::string&)>& on_notice) {
  constexpr int kMostWaits = 5;
  constexpr std::int64_t kLongestWait = 3600;
  for (int waits = 0;; ++waits) {
    HttpResponse response = http.send(request);
    const std::optional<std::int64_t> seconds = seconds_to_wait(response);
    if (!seconds) return response;
    if (waits == kMostWaits || *seconds > kLongestWait) {
      fail("{} goes on limiting requests (HTTP {}); try again in {} s, or sign in", http.host(), response.status,
           *seconds);
    }
    // The server has rounded its time down.
    on_notice(fmt::format("{} is limiting requests; waiting {} s", http.host(), *seconds + 1));
    std::this_thread::sleep_for(std::chrono::seconds(*seconds + 1));
  }
}

std::string_view cause_of(const std::exception& error) {
  const std::string_view message = error.what();
  return message.substr(0, message.rfind(';'));
}

void back_off(int failures) { std::this_thread::sleep_for(std::chrono::milliseconds(125 << failures)); }

void persist(const std::function<void()>& attempt, const std::function<std::int64_t()>& furthest,
             const FetchOptions& options) {
  // In a row, with no new bytes between them. The waits add up to 16 s.
  constexpr int kMostFailures = 7;
  for (int failures = 0;;) {
    const std::int64_t before = furthest();
    try {
      return attempt();
    } catch (const TransientError& error) {
      failures = furthest() > before ? 1 : failures + 1;
      if (failures == kMostFailures) throw;
      if (failures == 1) options.on_notice(fmt::format("{}; retrying", cause_of(error)));
      back_off(failures);
    }
  }
}

}  // namespace foveal
