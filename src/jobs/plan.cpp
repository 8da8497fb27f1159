#include "jobs/plan.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "base/ascii.h"
#include "base/error.h"
#include "base/hash.h"
#include "jobs/export/pictures.h"
#include "jobs/folders.h"
#include "jobs/names.h"
#include "jobs/requests.h"
#include "media/decode.h"
#include "media/format.h"
#include "media/pages.h"
#include "media/pdf/pdf.h"
#include "platform/file.h"
#include "platform/file_status.h"

namespace foveal::jobs {
namespace {

/// Such a file is damaged, not foreign, if its content is no media.
bool is_named_as_media(const std::filesystem::path& path, Takes takes) {
  constexpr std::string_view kPictures =
      ".jpg .jpeg .png .webp .heic .heif .avif .tif .tiff .gif .bmp .jp2 .j2k .jpx .pdf ";
  constexpr std::string_view kRecordings = ".mp4 .mov .mkv .webm .avi .wav .mp3 .flac .m4a .ogg .opus ";
  const auto is_among = [&](std::string_view extensions) {
    return path.has_extension() &&
           extensions.find(lowercase(path.extension().string()) + " ") != std::string_view::npos;
  };
  return is_among(kRecordings) || (takes != Takes::kRecordings && is_among(kPictures));
}

bool is_recording(const std::filesystem::path& path) {
  return access(path.c_str(), R_OK) == 0 && detect_format(File(path).peek(kSignatureBytes)) == Format::kRecording;
}

class Lister {
 public:
  Lister(const Selection& selection, const Results* results)
      : selection_(selection),
        results_(results),
        names_(results != nullptr ? DocumentNames(results->names()) : DocumentNames()) {}

  Inputs list() {
    for (const std::string& input : selection_.inputs) {
      std::error_code error;
      const std::filesystem::file_status status = std::filesystem::status(input, error);
      if (error) refuse("cannot read {}: {}", input, error.message());
      if (!is_directory(status) && !is_regular_file(status))
        refuse("{} could not be read again to resume; save it as a file", input);
      is_directory(status) ? add_folder(input) : add_given(input);
    }
    found_.has_files = std::ranges::any_of(found_.items, [](const Item& item) { return !item.source->holds_requests; });
    std::erase_if(found_.items, [&](const Item& item) {
      return static_cast<int>(hash_of(item.id) % selection_.shards) != selection_.shard;
    });
    return std::move(found_);
  }

 private:
  void add_folder(const std::string& folder) {
    const FolderListing listing = list_folder(folder);
    found_.hidden += listing.hidden;
    for (const std::string& path : listing.paths) {
      // The pictures that an earlier run cut from its pages are no new documents.
      const bool is_cropped = std::filesystem::path(path).parent_path().extension() == kPicturesExtension;
      if (is_cropped && selection_.takes == Takes::kPages) continue;
      add_file(path, folder);
    }
  }

  void add_given(const std::string& path) {
    std::string start;
    try {
      start = File(path).peek(kSignatureBytes);
    } catch (const InputError&) {
      return add_file(path, {});
    }
    if (selection_.takes != Takes::kAll || detect_format(start) != Format::kUnknown || !holds_requests(path, start))
      return add_file(path, {});
    found_.sources.push_back(std::make_shared<const Source>(Source{path, true}));
    for (Item& item : list_requests(found_.sources.back())) add(std::move(item));
  }

  /// `folder` is the input that it was found in, if it was not given itself.
  void add_file(const std::filesystem::path& path, const std::string& folder) {
    const std::string id = id_of_file(path.native());
    const auto source = std::make_shared<Source>(Source{path});
    found_.sources.push_back(source);
    const auto give_name = [&] {
      std::filesystem::path inside = folder.empty() ? path.filename() : path.lexically_relative(folder);
      if (selection_.takes != Takes::kAll)
        source->name = names_.name(id, id_of_path(inside.replace_extension().native()));
    };
    try {
      if (!examine(id, *source) && !folder.empty()) {
        ++found_.not_media;
        return;
      }
      give_name();
      if (const auto cutting = cutting_for(id, *source)) return add_pieces(id, source, *cutting);
      if (!selection_.per_page || source->stamp.pages == 0) return add({id, source});
      for (const int page : choose_pages(selection_.pages, source->stamp.pages, id))
        add({name_of_page(id, page), source, page});
    } catch (const Repeated&) {
      throw;
    } catch (const Error& error) {
      give_name();
      source->stamp.content = 0;  // Its earlier results stay.
      add({.id = id, .source = source, .error = error.what()});
    }
  }

  std::optional<Cutting> cutting_for(const std::string& id, const Source& source) {
    if (!selection_.cutting) return {};
    // That spares opening each of a resumed job's files.
    const bool has_whole_result = results_ != nullptr && results_->find(id) != nullptr;
    const bool may_be_recording =
        selection_.takes == Takes::kRecordings ||
        (source.stamp.pages == 0 && (!has_whole_result || selection_.cutting()) && is_recording(source.path));
    return may_be_recording ? selection_.cutting() : std::nullopt;
  }

  /// Only decoding all of a recording tells where its pieces are, and whether it is whole.
  void add_pieces(const std::string& id, const std::shared_ptr<Source>& source, const Cutting& cutting) {
    if (source->stamp.content == 0) source->stamp.content = hash_of_file(source->path);
    Media file = Media::from_file(source->path);
    file.name = id;
    double share = 0;
    PieceCutter cutter(file, cutting, [&] {
      if (selection_.on_cutting) selection_.on_cutting(id, share);
    });
    std::vector<PieceSpan> spans;
    while (const std::optional<PieceCutter::Piece> piece = cutter.next()) {
      spans.push_back(piece->span);
      share = cutter.share_before(piece->span.end);
    }
    for (const PieceSpan& span : spans) add({.id = span.name_in(id), .source = source, .piece = span});
    found_.cut_videos += cutter.has_frames() ? 1 : 0;
    found_.notices.insert(found_.notices.end(), cutter.notices().begin(), cutter.notices().end());
  }

  /// Fills in the stamp, and says whether the file is media.
  bool examine(const std::string& id, Source& source) {
    const auto [kind, changed_ns] = status_of(source.path);
    if (kind == FileStatus::kFolder) refuse("cannot list the folder {}; check its permissions", id);
    if (kind == FileStatus::kOther) return false;
    if (const Stamp* known = results_ != nullptr ? results_->stamp_of(id) : nullptr) {
      const bool is_untouched = known->changed_ns == changed_ns;
      // A disk that is not mounted must not cost its results.
      const bool is_unreadable = !is_untouched && access(source.path.c_str(), R_OK) != 0;
      found_.unreadable += is_unreadable ? 1 : 0;
      source.stamp.content = is_untouched || is_unreadable ? known->content : hash_of_file(source.path);
      if (source.stamp.content == known->content) {
        source.stamp = {known->content, changed_ns, known->pages};
        return true;
      }
    }
    const File file(source.path);
    source.stamp.changed_ns = changed_ns;
    const Format format = detect_format(file.peek(kSignatureBytes));
    if (selection_.takes == Takes::kRecordings)
      return format == Format::kRecording || is_named_as_media(source.path, selection_.takes);
    if (format == Format::kPdf || format == Format::kTiff) {
      Media document = Media::from_file(source.path);
      document.pdf_reader = make_pdf_reader(selection_.password);
      source.stamp.pages = count_pages(document);
      source.stamp.content = hash_of_file(source.path);
    }
    if (format == Format::kRecording && selection_.takes == Takes::kPages) return false;
    return (format != Format::kUnknown && format != Format::kSvg && format != Format::kPlaylist) ||
           is_named_as_media(source.path, selection_.takes);
  }

  /// Stops the job, where other errors are one item's.
  struct Repeated : InputError {
    using InputError::InputError;
  };

  void add(Item item) {
    const auto [place, is_new] = places_.try_emplace(item.id, found_.items.size());
    if (is_new) return found_.items.push_back(std::move(item));
    const Item& first = found_.items[place->second];
    if (first.source->path == item.source->path && first.line == item.line) return;  // It was given twice.
    const auto where = [](const Item& one) {
      return one.line == 0 ? one.source->path : fmt::format("line {} of {}", one.line, one.source->path);
    };
    throw Repeated(
        fmt::format("{} and {} have the same custom_id, '{}'; give each its own", where(first), where(item), item.id));
  }

  const Selection& selection_;
  const Results* results_;
  DocumentNames names_;
  Inputs found_;
  std::unordered_map<std::string, std::size_t> places_;
};

void refuse_other_jobs(const Results& results, const JobIdentity& job) {
  for (const JobIdentity& other : results.jobs()) {
    std::vector<const char*> changed;
    if (!other.has_same_model(job)) changed.push_back("model or precision");
    if (other.prompt != job.prompt) changed.push_back("prompt");
    if (other.schema != job.schema) changed.push_back("schema");
    if (changed.empty()) continue;
    refuse(
        "the output has results from another {}; name another file, or give --redo to replace them or --mix to keep "
        "them",
        fmt::join(changed, " and "));
  }
}

}  // namespace

Inputs list_items(const Selection& selection, const Results* results) { return Lister(selection, results).list(); }

std::vector<const Item*> items_left(std::span<const Item> items, const Results& results, const JobIdentity& job,
                                    OtherJobs others, const Limits& limits) {
  if (others == OtherJobs::kRefuse) refuse_other_jobs(results, job);
  std::vector<const Item*> left;
  for (const Item& item : items) {
    const Results::Entry* entry = results.find(item.id);
    const std::uint64_t content = item.source->holds_requests ? item.content : item.source->stamp.content;
    const bool holds = entry != nullptr && !entry->failed && entry->stamp.content == content &&
                       (entry->job->is_same_as(job) || others == OtherJobs::kMix);
    const bool can_do_better =
        holds && others == OtherJobs::kRedo && entry->limits && limits.is_any_above(*entry->limits);
    if (!holds || can_do_better) left.push_back(&item);
  }
  return left;
}

std::uint64_t hash_of_file(const std::filesystem::path& path) {
  constexpr std::size_t kPieceBytes = 1 << 16;
  std::ifstream file(path, std::ios::binary);
  std::string piece(kPieceBytes, '\0');
  std::uint64_t hash = 1;
  while (file.read(piece.data(), kPieceBytes).gcount() > 0)
    hash = hash_of(std::string_view(piece).substr(0, file.gcount()), hash);
  return hash;
}

}  // namespace foveal::jobs
