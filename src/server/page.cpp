#include "server/page.h"

#include <algorithm>

namespace foveal::server {
namespace {

struct PageFile {
  std::string_view path;
  std::string_view text;
};

// CMake writes this list from web/.
constexpr PageFile kPageFiles[] = {
#include <web_files.inc>
};

const PageFile* find_page_file(std::string_view path) {
  return std::ranges::find(kPageFiles, path == "/" ? "/index.html" : path, &PageFile::path);
}

}  // namespace

bool is_page_path(std::string_view path) { return find_page_file(path) != std::end(kPageFiles); }

void respond_with_page(Exchange& exchange) {
  Connection& connection = exchange.connection;
  const auto [path, text] = *find_page_file(connection.path());
  connection.add_header("Content-Security-Policy",
                        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
                        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
  const std::string kind = path.ends_with(".js") ? "javascript" : std::string(path.substr(path.rfind('.') + 1));
  connection.respond(200, "text/" + kind + "; charset=utf-8", text);
}

}  // namespace foveal::server
