#include "families/qwen3_vl/page_markdown.h"

#include <array>
#include <optional>
#include <utility>

#include "base/ascii.h"
#include "text/markdown/blocks.h"
#include "text/markdown/escape.h"
#include "text/markdown/fence.h"
#include "text/markdown/latex_table.h"
#include "text/markdown/latex_text.h"
#include "text/markdown/sanitize.h"
#include "text/markdown/scan.h"

namespace foveal::qwen3_vl {
namespace {

constexpr int kPageBoxScale = 1000;

struct BoxComment {
  bool is_picture = false;
  std::array<int, 4> corners{};
};

/// Takes off a comment such as <!-- Image (10, 20, 300, 400) -->.
std::optional<BoxComment> take_box_comment(std::string_view& text) {
  std::string_view rest = text;
  if (!markdown::take(rest, "<!--")) return {};
  markdown::take_while(rest, " ");
  BoxComment box{.is_picture = markdown::take(rest, "Image")};
  if (!box.is_picture && !markdown::take(rest, "Table")) return {};
  for (int& corner : box.corners) {
    markdown::take_while(rest, " (,");
    const std::optional<int> number = markdown::take_number(rest, kPageBoxScale);
    if (!number) return {};
    corner = *number;
  }
  markdown::take_while(rest, " )");
  if (!markdown::take(rest, "-->")) return {};
  text = rest;
  return box;
}

/// Whether the next fence in `text` could close a block of code.
bool has_closing_fence(std::string_view text) {
  for (; !text.empty(); markdown::take_line(text)) {
    if (const auto fence = markdown::take_fence(text)) return fence->language.empty();
  }
  return false;
}

class AnswerReader {
 public:
  AnswerReader(std::string_view answer, const PictureLink& link) : rest_(answer), link_(link) {}

  PageText read() {
    while (!rest_.empty()) {
      if (starts_line_ && (read_fence() || read_float_command())) continue;
      if (read_box() || read_table()) continue;
      // A command in backticks is only spoken of.
      const std::size_t skipped = rest_.starts_with("`\\") ? 2 : 1;
      const std::size_t end = rest_.starts_with('\n') ? 1 : rest_.find_first_of("<\\`\n", skipped);
      const std::string_view piece = markdown::take_bytes(rest_, end);
      source_ += piece;
      starts_line_ = piece == "\n";
    }
    end_block();
    return std::move(page_);
  }

 private:
  void sanitize_source() {
    const PageText text = markdown::sanitize(std::exchange(source_, {}));
    block_.markdown += text.markdown;
    block_.prose += text.prose;
  }

  void end_block() {
    sanitize_source();
    const PageText block = std::exchange(block_, {});
    markdown::add_block(page_, block.markdown, block.prose);
  }

  bool read_fence() {
    const std::optional<markdown::Fence> fence = markdown::take_fence(rest_);
    if (!fence) return false;
    end_block();
    const std::string language = lowercase(fence->language);
    if (language == "markdown" || language == "md" || (language == "latex" && rest_.starts_with("\\begin{tab"))) {
      ++wrappers_;
    } else if (language.empty() && wrappers_ > 0 && (wrappers_ > 1 || !has_closing_fence(rest_))) {
      --wrappers_;
    } else {
      const std::string code = markdown::take_fenced_code(rest_, *fence);
      // What follows a fence without code cannot be its language.
      const bool is_empty = trim(code).empty();
      markdown::add_block(page_, is_empty ? markdown::code_span(fence->language) : markdown::code_block(code, language),
                          code);
    }
    return true;
  }

  /// Reads what LaTeX puts around a table.
  bool read_float_command() {
    std::string_view rest = rest_;
    markdown::take_while(rest, " \t");
    if (rest.starts_with("\\caption{")) {
      end_block();
      source_ = markdown::read_latex_cell(markdown::take_line(rest)).source;
      end_block();
    } else if (markdown::take(rest, "\\begin{table}")) {
      markdown::skip_option(rest);
    } else if (!markdown::take(rest, "\\end{table}") && !markdown::take(rest, "\\centering") &&
               !markdown::take(rest, "\\begin{center}") && !markdown::take(rest, "\\end{center}")) {
      return false;
    }
    rest_ = rest;
    return true;
  }

  bool read_box() {
    const std::optional<BoxComment> box = take_box_comment(rest_);
    if (!box) return false;
    const std::string picture =
        box->is_picture ? markdown::picture(markdown::region_between(box->corners, kPageBoxScale), link_) : "";
    if (box->is_picture && !starts_line_) {
      sanitize_source();
      block_.markdown += picture;
      block_.prose += ' ';
    } else {
      end_block();
      markdown::add_block(page_, picture);
    }
    return true;
  }

  bool read_table() {
    const std::optional<std::string_view> latex = markdown::take_latex_table(rest_);
    if (!latex) return false;
    // A table is sometimes set as a formula.
    if (const std::string_view before = trim(source_); before.ends_with("$$")) {
      std::string_view after = rest_;
      markdown::take_while(after, kBlanks);
      if (markdown::take(after, "$$")) {
        source_.resize(source_.rfind("$$"));
        rest_ = after;
      }
    }
    end_block();
    markdown::write_latex_table(*latex, page_);
    return true;
  }

  std::string_view rest_;
  const PictureLink& link_;
  bool starts_line_ = true;
  int wrappers_ = 0;    ///< The open fences that hold part of the page rather than code.
  std::string source_;  ///< The model's Markdown that is still to be added to `block_`.
  PageText block_;
  PageText page_;
};

}  // namespace

PageText parse_markdown(std::string_view answer, const PictureLink& link) {
  std::string lines;
  while (!answer.empty()) lines.append(markdown::take_line(answer)).append("\n");
  return AnswerReader(trim(lines), link).read();
}

}  // namespace foveal::qwen3_vl
