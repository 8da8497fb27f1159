#include "hub/bucket/client.h"

#include <openssl/evp.h>

#include <array>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/json.h"
#include "platform/process.h"
#include "platform/variables.h"

namespace foveal {
namespace {

constexpr const char* kEmulatorVariable = "STORAGE_EMULATOR_HOST";
constexpr std::size_t kMostPageBytes = 64 << 20;

/// Empty if gcloud is not installed, or nobody is signed in to it.
std::string ask_gcloud() {
  try {
    Process gcloud({"gcloud", "auth", "print-access-token"}, File("/dev/null"));
    std::string token;
    gcloud.read_line(token);
    return gcloud.finish().succeeded ? token : "";
  } catch (const std::system_error&) {
    return "";
  }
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

BucketClient::BucketClient(std::string bucket) : bucket_(std::move(bucket)) { connect(); }

void BucketClient::connect() {
  HubSettings settings = HubSettings::for_any_host();
  std::string emulator = variable({kEmulatorVariable});
  while (emulator.ends_with('/')) emulator.pop_back();
  settings.endpoint_variable = kEmulatorVariable;
  settings.endpoint = emulator.empty() ? "https://storage.googleapis.com" : emulator;
  if (settings.endpoint.find("://") == std::string::npos) settings.endpoint.insert(0, "http://");
  settings.token = variable({"GOOGLE_OAUTH_ACCESS_TOKEN", "CLOUDSDK_AUTH_ACCESS_TOKEN"});
  if (settings.token.empty()) settings.token = ask_gcloud();
  std::erase_if(settings.token, [](unsigned char c) { return c <= ' ' || c >= 0x7f; });
  http_ = std::make_unique<Http>(std::move(settings));
}

void BucketClient::send(const HttpRequest& request, const std::string& name) {
  int status = http_->send(request).status;
  if (status == 401 && http_->has_token()) {  // gcloud's tokens last an hour, which a download may not.
    connect();
    status = http_->send(request).status;
  }
  if (status / 100 == 2) return;
  const std::string address = fmt::format("gs://{}/{}", bucket_, name);
  if (status == 401 || status == 403) {
    fail(
        "Cloud Storage refuses {} {} (HTTP {}); run `gcloud auth login`, or set GOOGLE_OAUTH_ACCESS_TOKEN, for an "
        "account that may read it",
        address, http_->has_token() ? "to this token" : "without a token", status);
  }
  if (status == 404) refuse("there is no {}; check the bucket and the path", address);
  const std::string answer = fmt::format("Cloud Storage answers HTTP {} for {}; try again later", status, address);
  if (status == 408 || status == 429 || status >= 500) throw TransientError(answer);
  throw Error(answer);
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
      fail("what {} sent is no list of objects; check the proxy and {}", http_->host(), kEmulatorVariable);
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
