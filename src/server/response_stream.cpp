#include "server/response_stream.h"

namespace foveal::server {

void ResponseStream::keep_alive() {
  constexpr double kLongestSilenceMs = 1000;
  if (connection_.has_hung_up()) throw HungUp();
  if (is_wanted_ && silence_.milliseconds() >= kLongestSilenceMs) send(protocol_.progress_frame(progress_));
}

void ResponseStream::send(std::string_view frames) {
  if (!connection_.is_streaming()) {
    connection_.add_header("X-Accel-Buffering", "no");  // Or nginx would hold the frames back.
    connection_.start_stream(protocol_.stream_type());
  }
  if (!frames.empty()) connection_.send_piece(frames);
  silence_ = {};
}

}  // namespace foveal::server
