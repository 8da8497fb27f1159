#include "hub/bucket/credentials.h"

#include <openssl/evp.h>
#include <openssl/pem.h>

#include <algorithm>
#include <ctime>
#include <system_error>

#include "base/error.h"
#include "base/json.h"
#include "platform/json_file.h"
#include "platform/process.h"
#include "platform/variables.h"

namespace foveal {
namespace {

constexpr const char* kFileVariable = "GOOGLE_APPLICATION_CREDENTIALS";

const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

std::string base64url(std::string_view bytes) {
  std::string text(bytes.size() / 3 * 4 + 5, '\0');
  text.resize(
      EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), bytes_of(bytes), static_cast<int>(bytes.size())));
  std::erase(text, '=');
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

std::string sign_rs256(std::string_view message, const std::string& private_key, const std::string& file) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> pem(BIO_new_mem_buf(private_key.c_str(), -1), BIO_free);
  std::string no_password;
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(pem.get(), nullptr, nullptr, no_password.data()), EVP_PKEY_free);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> signer(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::size_t size = key ? EVP_PKEY_get_size(key.get()) : 0;
  std::string signature(size, '\0');
  if (!key || EVP_DigestSignInit(signer.get(), nullptr, EVP_sha256(), nullptr, key.get()) != 1 ||
      EVP_DigestSign(signer.get(), reinterpret_cast<unsigned char*>(signature.data()), &size, bytes_of(message),
                     message.size()) != 1) {
    refuse("the private_key in {} is damaged; download the service account's key again", file);
  }
  return signature.substr(0, size);
}

/// The fields that ask for a token: RFC 7523's for a service account, or RFC 6749's for a user.
std::string grant_of(const Json& account, const std::string& token_uri, const std::string& file) {
  const auto field = [&](const char* key) { return account.at(key).get<std::string>(); };
  if (field("type") == "authorized_user") {
    return fmt::format("grant_type=refresh_token&client_id={}&client_secret={}&refresh_token={}",
                       escape_url_part(field("client_id")), escape_url_part(field("client_secret")),
                       escape_url_part(field("refresh_token")));
  }
  const std::time_t now = std::time(nullptr);
  const Json claims = {{"iss", field("client_email")},
                       {"scope", "https://www.googleapis.com/auth/devstorage.read_only"},
                       {"aud", token_uri},
                       {"iat", now},
                       {"exp", now + 3600}};
  const std::string message = base64url(R"({"alg":"RS256","typ":"JWT"})") + "." + base64url(claims.dump());
  return fmt::format("grant_type={}&assertion={}.{}", escape_url_part("urn:ietf:params:oauth:grant-type:jwt-bearer"),
                     message, base64url(sign_rs256(message, field("private_key"), file)));
}

/// Empty for the other types of file, which only Google's own tools can use.
std::string ask_with_file(const std::string& file) {
  const Json account = read_json(file);
  HubSettings settings = HubSettings::for_any_host();
  settings.endpoint_variable = "the token_uri in " + file;
  std::string reply;
  const auto append = [&](const HttpResponse&, std::string_view piece) {
    if (reply.append(piece).size() > 1 << 20) fail("the token does not end; check {}", settings.endpoint_variable);
  };
  HttpRequest request{.on_body = append};
  try {
    if (account.at("type") != "service_account" && account["type"] != "authorized_user") return "";
    settings.endpoint = account.value("token_uri", "https://oauth2.googleapis.com/token");
    request.form = grant_of(account, settings.endpoint, file);
  } catch (const Json::exception&) {
    refuse("{} is not the key of a service account; check {}", file, kFileVariable);
  }
  const HttpResponse response = Http(settings).send(request);
  const Json granted = Json::accept(reply) ? parse_json(reply, "the token") : Json();
  if (granted.contains("access_token") && granted["access_token"].is_string()) return granted["access_token"];
  fail("Google gives no token for {} (HTTP {}): {}; check the key, and this machine's clock", file, response.status,
       reason_of_google(response));
}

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

}  // namespace

std::string find_google_token(const std::function<void(const std::string&)>& on_notice) {
  std::string token = variable({"GOOGLE_OAUTH_ACCESS_TOKEN", "CLOUDSDK_AUTH_ACCESS_TOKEN"});
  if (const std::string file = variable({kFileVariable}); token.empty() && !file.empty()) {
    if (std::error_code missing; std::filesystem::exists(file, missing)) {
      token = ask_with_file(file);
    } else {
      on_notice(fmt::format("{} names {}, which does not exist; going on without it", kFileVariable, file));
    }
  }
  if (token.empty()) token = ask_gcloud();
  std::erase_if(token, [](unsigned char c) { return c <= ' ' || c >= 0x7f; });
  return token;
}

std::string reason_of_google(const HttpResponse& response) {
  const Json body = Json::accept(response.complaint) ? Json::parse(response.complaint) : Json();
  for (const char* place : {"/error/message", "/error_description"}) {
    const Json::json_pointer pointer(place);
    if (!body.contains(pointer) || !body[pointer].is_string()) continue;
    std::string reason = body[pointer];
    std::ranges::replace_if(reason, [](unsigned char c) { return c < ' '; }, ' ');
    return reason;
  }
  return "it gives no reason";
}

}  // namespace foveal
