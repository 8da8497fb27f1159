#include "platform/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "base/error.h"

namespace foveal {
namespace {

using OwnedStream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

void check_call(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

OwnedStream stream_of(int descriptor, const char* mode) {
  check_call(descriptor >= 0);
  OwnedStream stream(fdopen(descriptor, mode), std::fclose);
  check_call(stream != nullptr);
  return stream;
}

OwnedStream memory_stream() { return stream_of(memfd_create("foveal", MFD_CLOEXEC), "w+"); }

}  // namespace

std::unique_ptr<File> memory_file(std::string_view bytes) {
  const OwnedStream stream = memory_stream();
  check_call(std::fwrite(bytes.data(), 1, bytes.size(), stream.get()) == bytes.size() &&
             std::fflush(stream.get()) == 0);
  return std::make_unique<File>(fmt::format("/proc/self/fd/{}", fileno(stream.get())));
}

// Errors go to a file, since a second pipe could fill while we wait for the first.
Process::Process(const std::vector<std::string>& command, const File& input, Talk talk) : errors_(memory_stream()) {
  int ends[2];
  check_call(
      (talk == Talk::kOneWay ? pipe2(ends, O_CLOEXEC) : socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) == 0);
  output_ = stream_of(ends[0], "r");
  const OwnedStream their_end = stream_of(ends[1], "w");

  std::vector<char*> words(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) words[i] = const_cast<char*>(command[i].c_str());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, fileno(errors_.get()), STDERR_FILENO);
  const int error = posix_spawnp(&id_, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category());
}

Process::~Process() {
  if (id_ == 0) return;
  kill(id_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(id_, nullptr, 0));
}

void Process::limit(int cpu_seconds, std::int64_t memory_bytes) {
  const rlimit seconds{static_cast<rlim_t>(cpu_seconds), static_cast<rlim_t>(cpu_seconds)};
  const rlimit bytes{static_cast<rlim_t>(memory_bytes), static_cast<rlim_t>(memory_bytes)};
  prlimit(id_, RLIMIT_CPU, &seconds, nullptr);
  prlimit(id_, RLIMIT_AS, &bytes, nullptr);
}

void Process::write(const void* data, std::size_t bytes) {
  for (std::string_view rest(static_cast<const char*>(data), bytes); !rest.empty();) {
    const ssize_t sent = TEMP_FAILURE_RETRY(send(fileno(output_.get()), rest.data(), rest.size(), MSG_NOSIGNAL));
    if (sent < 0) return;
    rest.remove_prefix(sent);
  }
}

std::size_t Process::read(void* out, std::size_t bytes) {
  std::size_t done = 0;
  do {
    std::clearerr(output_.get());
    done += std::fread(static_cast<char*>(out) + done, 1, bytes - done, output_.get());
  } while (std::ferror(output_.get()) != 0 && errno == EINTR);
  return done;
}

bool Process::read_line(std::string& line) {
  line.clear();
  for (char c = 0; read(&c, 1) == 1; line += c) {
    if (c == '\n') return true;
  }
  return !line.empty();
}

Process::Outcome Process::finish() {
  constexpr std::size_t kMostErrorBytes = 1 << 16;
  output_.reset();
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(id_, &status, 0));
  id_ = 0;
  std::string errors(kMostErrorBytes, '\0');
  const ssize_t read = pread(fileno(errors_.get()), errors.data(), errors.size(), 0);
  errors.resize(read > 0 ? static_cast<std::size_t>(read) : 0);
  return {status == 0, WIFSIGNALED(status) ? WTERMSIG(status) : 0, std::move(errors)};
}

}  // namespace foveal
