#include "hub/bucket/client.h"

#include <openssl/evp.h>

#include <array>
#include <utility>

#include "base/error.h"
#include "base/json.h"
#include "hub/bucket/credentials.h"
#include "hub/retry.h"
#include "platform/variables.h"

namespace foveal {
namespace {

constexpr const char* kEmulatorVariable = "STORAGE_EMULATOR_HOST";
constexpr const char* kEndpointVariable = "CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE";
constexpr std::size_t kMostPageBytes = 64 << 20;

HubSettings settings_of_storage() {
  HubSettings settings = HubSettings::for_any_host();
  const bool is_emulated = !variable({kEmulatorVariable}).empty();
  settings.endpoint_variable = is_emulated ? kEmulatorVariable : kEndpointVariable;
  std::string& endpoint = settings.endpoint = variable({kEmulatorVariable, kEndpointVariable});
  while (endpoint.ends_with('/')) endpoint.pop_back();
  if (constexpr std::string_view kApi = "/storage/v1"; endpoint.ends_with(kApi))
    endpoint.resize(endpoint.size() - kApi.size());
  if (endpoint.empty()) endpoint = "storage.googleapis.com";
  if (endpoint.find("://") == std::string::npos) endpoint.insert(0, is_emulated ? "http://" : "https://");
  return settings;
}

/// Four bytes, highest first, in base64.
std::optional<std::uint32_t> read_crc32c(const std::string& text) {
  std::array<unsigned char, 6> bytes{};
  if (text.size() != 8 || EVP_DecodeBlock(bytes.data(), reinterpret_cast<const unsigned char*>(text.data()), 8) < 0)
    return {};
  return std::uint32_t{bytes[0]} << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

/// The API writes 64-bit numbers as text.
std::string text_of_number(const Json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }

}  // namespace

BucketClient::BucketClient(std::string bucket, std::function<void(const std::string&)> on_notice)
    : bucket_(std::move(bucket)),
      on_notice_(std::move(on_notice)),
      is_emulated_(!variable({kEmulatorVariable}).empty()),
      http_(settings_of_storage()) {}

void BucketClient::send(const HttpRequest& request, const std::string& name) {
  // An emulator is any program on any port, mostly without TLS. Google's own clients give it no token either.
  if (!is_emulated_ && !has_looked_for_token_) http_.set_token(find_google_token(on_notice_));
  has_looked_for_token_ = true;
  HttpResponse response = send_within_rate_limit(http_, request, on_notice_);
  if (response.status == 401 && http_.has_token()) {  // A token lasts an hour, which a download may not.
    http_.set_token(find_google_token(on_notice_));
    response = send_within_rate_limit(http_, request, on_notice_);
  }
  const int status = response.status;
  if (status / 100 == 2) return;
  const std::string address = fmt::format("gs://{}/{}", bucket_, name);
  if ((status == 401 || status == 403) && is_emulated_) {
    fail("the emulator refuses {} (HTTP {}), and gets no token; for a server that needs one, set {} in place of {}",
         address, status, kEndpointVariable, kEmulatorVariable);
  }
  if (status == 401 || status == 403) {
    fail(
        "Cloud Storage refuses {} {} (HTTP {}); run `gcloud auth login`, or set GOOGLE_APPLICATION_CREDENTIALS or "
        "GOOGLE_OAUTH_ACCESS_TOKEN, for an "
        "account that may read it",
        address, http_.has_token() ? "to this token" : "without a token", status);
  }
  if (status == 404) refuse("there is no {}; check the bucket and the path", address);
  const std::string answer = fmt::format("Cloud Storage answers HTTP {} for {}", status, address);
  if (status == 408 || status == 429 || status >= 500) throw TransientError(answer + "; try again later");
  fail("{}: {}", answer, reason_of_google(response));
}

std::vector<BucketObject> BucketClient::list(const std::string& prefix) {
  const std::string path =
      fmt::format("/storage/v1/b/{}/o?prefix={}", escape_url_part(bucket_), escape_url_part(prefix));
  std::vector<BucketObject> objects;
  std::string page_token;
  do {
    std::string body;
    const auto append = [&](const HttpResponse&, std::string_view piece) {
      if (body.append(piece).size() > kMostPageBytes)
        fail("Cloud Storage's list of gs://{}/{} does not end", bucket_, prefix);
    };
    send({.path = path + (page_token.empty() ? "" : "&pageToken=" + escape_url_part(page_token)), .on_body = append},
         prefix);
    try {
      const Json page = parse_json(body, "Cloud Storage's list");
      for (const Json& item : page.value("items", Json::array())) {
        objects.push_back({item.at("name"), std::strtoll(text_of_number(item.at("size")).c_str(), nullptr, 10),
                           text_of_number(item.value("generation", Json(""))), read_crc32c(item.value("crc32c", ""))});
      }
      const std::string last = std::exchange(page_token, page.value("nextPageToken", ""));
      if (!last.empty() && last == page_token) fail("Cloud Storage's list of gs://{}/{} does not end", bucket_, prefix);
    } catch (const Json::exception&) {
      fail("what {} sent is no list of objects; check the proxy and {}", http_.host(),
           is_emulated_ ? kEmulatorVariable : kEndpointVariable);
    }
  } while (!page_token.empty());
  return objects;
}

void BucketClient::read(const BucketObject& object, std::int64_t first_byte,
                        const std::function<void(std::int64_t, std::string_view)>& on_bytes) {
  std::string path =
      fmt::format("/storage/v1/b/{}/o/{}?alt=media", escape_url_part(bucket_), escape_url_part(object.name));
  if (!object.generation.empty()) path += "&generation=" + escape_url_part(object.generation);
  std::int64_t received = 0;
  const auto pass_on = [&](const HttpResponse& response, std::string_view piece) {
    on_bytes((response.status == 206 ? first_byte : 0) + received, piece);
    received += std::ssize(piece);
  };
  send({.path = path, .first_byte = first_byte, .on_body = pass_on}, object.name);
}

}  // namespace foveal
