#pragma once

#include <atomic>
#include <future>
#include <mutex>

#include "api/openai/call.h"
#include "base/json.h"
#include "foveal/engine.h"
#include "jobs/item.h"
#include "jobs/piece_source.h"
#include "ocr/page_reader.h"
#include "transcribe/piece_reader.h"

namespace foveal::jobs {

/// What is asked of every item.
struct Question {
  Request of_files;     ///< A file goes before the text of its last message.
  Request of_requests;  ///< Holds for what a line leaves open.
  std::string model;
  Limits limits;
  bool is_ocr = false;  ///< Then `of_files` may have no messages, and a page that is flagged gets a second try.
  std::optional<TranscribeOptions> transcription;  ///< In place of `of_files`.
  std::optional<Cutting> cutting;                  ///< If recordings are cut into pieces.
};

/// Safe from several threads. It gives up soon once `stopping` is set.
class Answerer {
 public:
  Answerer(const Question& question, Engine& engine, const std::atomic<bool>& stopping);

  /// Decodes an item that is a piece, and gives nothing for any other. Call it for one item at a time, in their order.
  std::future<Media> read_piece(const Item& item);

  /// The fields of an item's line, with an `error` if it failed, or null if it was given up. They are the same whenever
  /// it is done.
  Json answer(const Item& item, std::future<Media> piece);

 private:
  Json answer_file(const Item& item, const Media& file);
  Json transcribe_file(const Item& item, const Media& file, TranscribeOptions options);
  Json read_page(const PageReader& reader, const Item& item);
  Json answer_request(const Item& item);
  Json complete(const api::openai::Call& call, const std::string& id);
  Json retrieve(const api::Call& call);
  Media open(const Item& item);

  const Question& question_;
  Engine& engine_;
  const std::atomic<bool>& stopping_;
  std::optional<PageReader> page_reader_;
  std::optional<PieceReader> piece_reader_;
  PieceSource pieces_{stopping_};
  std::mutex mutex_;
  Media document_;  ///< The latest. Its pages share one copy.
};

}  // namespace foveal::jobs
