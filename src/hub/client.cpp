#include "hub/client.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/json.h"
#include "base/units.h"
#include "checkpoint/gguf/file_names.h"
#include "hub/retry.h"

namespace foveal {
namespace {

constexpr std::size_t kMaxListingBytes = 64 << 20;
constexpr std::int64_t kMostHttpBytes = 50'000'000'000;

/// Few, so that a machine with no network hears so soon.
constexpr int kLookupAttempts = 3;

template <class Lookup>
auto with_retries(const Lookup& lookup) {
  for (int attempt = 1;; ++attempt) {
    try {
      return lookup();
    } catch (const TransientError&) {
      if (attempt == kLookupAttempts) throw;
      back_off(attempt);
    }
  }
}

/// Negative if `text` does not start with a number.
std::int64_t leading_number(std::string_view text) {
  std::int64_t value = -1;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

std::string text_at(const Json& object, const char* key) {
  return object.contains(key) && object[key].is_string() ? object[key].get<std::string>() : std::string();
}

std::string base_model_of(const Json& info) {
  if (!info.contains("cardData") || !info["cardData"].contains("base_model")) return {};
  const Json& named = info["cardData"]["base_model"];
  const Json& base = named.is_array() && named.size() == 1 ? named[0] : named;
  return base.is_string() && ModelId::parse(base.get<std::string>()) ? base.get<std::string>() : std::string();
}

Listing listing_of(const Json& info) {
  Listing listing{.base_model = base_model_of(info), .is_mlx = text_at(info, "library_name") == "mlx"};
  for (const Json& sibling : info["siblings"]) listing.add(text_at(sibling, "rfilename"), sibling);
  if (info.contains("tags")) {
    for (const Json& tag : info["tags"]) listing.is_mlx |= tag == "mlx";
  }
  return listing;
}

}  // namespace

HubClient::HubClient(ModelId id, std::function<void(const std::string&)> on_notice)
    : id_(std::move(id)), http_(HubSettings::from_environment(id_.text())), on_notice_(std::move(on_notice)) {}

Commit HubClient::find_commit(const std::string& revision, bool with_sizes) {
  const std::string body = with_retries([&] {
    std::string text;
    const auto append = [&](const HttpResponse&, std::string_view piece) {
      text += piece;
      if (text.size() > kMaxListingBytes) fail("the file list of {} does not end; check HF_ENDPOINT", id_.repo);
    };
    const std::string path = fmt::format("/api/models/{}/revision/{}", id_.repo, escape_url_part(revision));
    send({.path = with_sizes ? path + "?blobs=true" : path, .on_body = append}, "");
    return text;
  });
  const Json info = Json::accept(body) ? parse_json(body, http_.host()) : Json();
  if (!is_git_hash(text_at(info, "sha")) || !info.contains("siblings")) {
    fail("{} did not answer as a Hugging Face hub does; check HF_ENDPOINT, and whether the network wants a login",
         http_.host());
  }
  return {text_at(info, "sha"), listing_of(info)};
}

RemoteFile HubClient::find_file(const std::string& commit, const std::string& name) {
  // A large file's hash and size are on the redirect to its storage, whose own ETag is something else.
  const auto is_linked = [](const HttpResponse& response) { return !response.header("x-linked-size").empty(); };
  const HttpResponse response =
      with_retries([&] { return send({.path = path_of(commit, name), .stop_at = is_linked}, name); });

  std::string hash = response.header("x-linked-etag");
  if (hash.empty()) hash = response.header("etag");
  if (hash.starts_with("W/")) hash.erase(0, 2);
  std::erase(hash, '"');
  const std::int64_t bytes = leading_number(response.header(is_linked(response) ? "x-linked-size" : "content-length"));
  if ((!is_git_hash(hash) && !is_sha256(hash)) || bytes < 0 || bytes > kMaxFileBytes) {
    fail("{} gave no hash and size to verify {} by; check HF_ENDPOINT and the proxy", http_.host(), name);
  }
  return {commit, name, hash, bytes};
}

std::vector<RemoteFile> HubClient::find_files(const std::string& commit, const std::vector<std::string>& names) {
  std::vector<RemoteFile> files;
  files.reserve(names.size());
  for (const std::string& name : names) files.push_back(find_file(commit, name));
  return files;
}

void HubClient::read(const RemoteFile& file, std::int64_t first_byte,
                     const std::function<void(std::int64_t, std::string_view)>& on_bytes) {
  if (file.bytes > kMostHttpBytes && http_.host() == "huggingface.co") {
    fail("{} has {}, and the hub sends no file past {} by plain HTTP; get the model with `hf download {}`", file.name,
         format_bytes(file.bytes), format_bytes(kMostHttpBytes),
         gguf::has_gguf_extension(file.name) ? id_.repo + " " + file.name : id_.repo);
  }
  std::int64_t received = 0;
  const auto place = [&](const HttpResponse& response, std::string_view piece) {
    on_bytes((response.status == 206 ? first_byte : 0) + received, piece);
    received += std::ssize(piece);
  };
  send({.path = path_of(file.commit, file.name), .first_byte = first_byte, .on_body = place}, file.name);
}

std::string HubClient::path_of(const std::string& commit, const std::string& name) const {
  std::string path = fmt::format("/{}/resolve/{}/", id_.repo, commit);
  for (const char& c : name) path += c == '/' ? "/" : escape_url_part({&c, 1});
  return path;
}

// The hub answers a token that has expired with 401, even for a public model.
HttpResponse HubClient::send_with_or_without_token(const HttpRequest& request) {
  const auto ask = [&] { return may_wait_ ? send_within_rate_limit(http_, request, on_notice_) : http_.send(request); };
  HttpResponse response = ask();
  if (response.status != 401 || !response.from_hub || !http_.has_token()) return response;
  http_.set_token("");
  is_token_refused_ = true;
  response = ask();
  if (response.status < 400) {
    on_notice_(fmt::format("{} did not accept the token, which this model does not need; renew it with `hf auth login`",
                           http_.host()));
  }
  return response;
}

HttpResponse HubClient::send(const HttpRequest& request, const std::string& file) {
  HttpResponse response = send_with_or_without_token(request);
  const int status = response.status;
  if (status / 100 == 2 || (status / 100 == 3 && request.stop_at(response))) return response;

  const std::string& host = http_.host();
  const std::string code = response.header("x-error-code");
  const std::string what = file.empty() ? id_.text() : fmt::format("{} of {}", file, id_.text());
  if (status == 429) {
    throw TransientError(fmt::format("{} is limiting requests (HTTP 429); wait a few minutes, or set HF_TOKEN", host));
  }
  // A mirror may redirect to the real hub, which names its errors. A host that only stores files does not.
  if (!response.from_hub && (status == 401 || status == 403) && (!code.empty() || file.empty())) {
    refuse(
        "{} passes {} on to another hub, which gets no token and refuses it (HTTP {}); check the name, or set "
        "HF_ENDPOINT to that hub",
        host, what, status);
  }
  if (status >= 500 || status == 408 || (!response.from_hub && code.empty() && !file.empty())) {
    throw TransientError(fmt::format("the server failed to send {} (HTTP {}); try again later", what, status));
  }
  if (code == "GatedRepo") {
    refuse("{} is gated (HTTP {}); accept its terms at https://huggingface.co/{} and set HF_TOKEN to your token",
           id_.repo, status, id_.repo);
  }
  if (status == 401 && is_token_refused_) {
    refuse("{} did not accept the token for {} (HTTP 401); check the model's name, and HF_TOKEN or `hf auth login`",
           host, what);
  }
  if (status == 401) {
    refuse(
        "{} is not a folder here, and on {} it is private or does not exist (HTTP 401); check the name, or set "
        "HF_TOKEN",
        id_.repo, host);
  }
  if (status == 403) {
    refuse("{} denies access to {} (HTTP 403); set HF_TOKEN to a token that may read it", host, what);
  }
  if (code == "RevisionNotFound") {
    refuse("{} has no revision {} (HTTP 404); name one of its branches, tags or commits", id_.repo, id_.revision);
  }
  if (status == 404 && file.empty()) {
    refuse("{} is neither a folder here nor a model on {} (HTTP 404); check the name", what, host);
  }
  fail("{} did not send {} (HTTP {}); check HF_ENDPOINT and the proxy", host, what, status);
}

}  // namespace foveal
