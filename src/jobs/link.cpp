#include "jobs/link.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "api/json_text.h"
#include "api/media_url.h"
#include "base/error.h"
#include "platform/variables.h"

namespace foveal::jobs {

std::unique_ptr<Link> Link::open(Role role) {
  const std::string descriptor =
      variable({role == Role::kWorker ? "FOVEAL_WORKER_SOCKET" : "FOVEAL_COORDINATOR_SOCKET"});
  return descriptor.empty() ? nullptr : std::make_unique<Link>(std::stoi(descriptor));
}

Link::Link(int descriptor) : in_(fdopen(descriptor, "r"), std::fclose) {
  if (!in_) fail("cannot use the job's socket: {}", std::strerror(errno));
  fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

void Link::send(const std::string& line) {
  const std::scoped_lock lock(sending_);
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t written = write(fileno(in_.get()), rest.data(), rest.size());
    if (written < 0 && errno != EINTR) fail("the job's other processes have gone; run the same command again");
    rest.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

std::optional<std::string> Link::receive() {
  std::string line;
  for (int c = 0; c != '\n'; line.push_back(static_cast<char>(c))) {
    c = std::getc(in_.get());
    if (c == EOF) return {};
  }
  return line.size() > 1 ? std::optional(line) : std::nullopt;
}

// A path need not be UTF-8, so it goes in base64.
std::string line_of(const Item& item) {
  const Source& source = *item.source;
  const Json piece =
      item.piece ? Json{item.piece->first, item.piece->count, item.piece->start, item.piece->end} : Json();
  const Json file = {api::base64_of(source.path), source.holds_requests,   source.name,
                     source.stamp.content,        source.stamp.changed_ns, source.stamp.pages};
  return api::json_text(Json{item.id, file, item.page, item.line, item.offset, item.content, item.error, piece}) + "\n";
}

std::vector<Item> receive_items(Link& link) {
  std::vector<Item> items;
  Json last_file;
  std::shared_ptr<const Source> source;
  while (const std::optional<std::string> line = link.receive()) {
    const Json fields = Json::parse(*line);
    if (const Json& file = fields.at(1); std::exchange(last_file, file) != file) {
      const Media path = api::read_data_url("data:;base64," + file.at(0).get<std::string>(), "an item");
      source = std::make_shared<const Source>(
          Source{*path.bytes, file.at(1), file.at(2), {file.at(3), file.at(4), file.at(5)}});
    }
    items.push_back({fields.at(0), source, fields.at(2), fields.at(3), fields.at(4), fields.at(5), fields.at(6)});
    if (const Json& piece = fields.at(7); !piece.is_null()) {
      items.back().piece = PieceSpan{piece.at(0), piece.at(1), piece.at(2), piece.at(3)};
    }
  }
  return items;
}

}  // namespace foveal::jobs
