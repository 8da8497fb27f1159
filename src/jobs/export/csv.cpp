#include <map>

#include "base/ascii.h"
#include "base/error.h"
#include "jobs/export/export.h"
#include "jobs/output_file.h"

namespace foveal::jobs {
namespace {

constexpr std::size_t kMostColumns = 16'384;

/// Columns and cells.
using Row = std::vector<std::pair<std::string, Json>>;

/// A spreadsheet would run text that starts like a formula, unless an apostrophe comes first.
std::string cell_of(const Json& value) {
  if (!value.is_string()) return value.is_null() ? "" : value.dump();
  std::string text = value;
  const std::string_view start = trim(text);
  if (text.find_first_of("\t\r") == 0 || start.find_first_of("=+-@") == 0 || start.starts_with("＝") ||
      start.starts_with("＋") || start.starts_with("－") || start.starts_with("＠")) {
    text.insert(0, 1, '\'');
  }
  if (text.find_first_of(",;\t\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char byte : text) quoted.append(byte == '"' ? 2 : 1, byte);
  return quoted + '"';
}

class Flattener {
 public:
  explicit Flattener(std::string list_name) : list_name_(std::move(list_name)) {}

  std::vector<Row> rows_of(const FinishedItems::Entry& item) {
    Row shared = {{"id", item.id}, {"finish_reason", item.finish_reason}, {"error", item.error}};
    list_ = nullptr;
    if (item.json.is_null() && item.error.empty()) shared.emplace_back("text", item.text);
    if (!item.json.is_null()) add(item.json, item.json.is_object() ? "" : "json", shared);
    if (list_ == nullptr || list_->empty()) return {shared};
    std::vector<Row> rows;
    for (const Json& element : *list_) add(element, list_name_, rows.emplace_back(shared));
    return rows;
  }

  bool has_met_list() const { return has_met_list_; }

 private:
  void add(const Json& value, const std::string& name, Row& row) {
    if (!name.empty() && name == list_name_ && value.is_array() && list_ == nullptr) {
      list_ = &value;
      has_met_list_ = true;
    } else if (value.is_structured()) {
      for (const auto& [key, inner] : value.items())
        add(inner, name.empty() ? key : fmt::format("{}.{}", name, key), row);
    } else {
      const bool is_taken = name == "id" || name == "finish_reason" || name == "error";
      row.emplace_back(is_taken ? "json." + name : name, value);
    }
  }

  std::string list_name_;
  const Json* list_ = nullptr;
  bool has_met_list_ = false;
};

}  // namespace

void write_csv(FinishedItems& items, const std::filesystem::path& path, const std::string& rows) {
  Flattener flattener(rows);
  std::map<std::string, std::size_t> columns;
  std::vector<Json> cells;
  // Two fields can have one dotted name, as "a.b" and "b" within "a" do.
  const auto for_each_row = [&](const auto& take) {
    items.for_each([&](const FinishedItems::Entry& item) {
      for (const Row& row : flattener.rows_of(item)) {
        cells.assign(columns.size(), nullptr);
        for (auto [name, value] : row) {
          while (columns.contains(name) && !cells[columns[name]].is_null()) name += '_';
          if (columns.try_emplace(name, columns.size()).second) cells.emplace_back();
          cells[columns[name]] = std::move(value);
        }
        if (columns.size() > kMostColumns)
          refuse("the CSV would pass the {} columns of a spreadsheet; name a list with --rows", kMostColumns);
        take();
      }
    });
  };
  for_each_row([] {});
  if (!rows.empty() && !flattener.has_met_list()) refuse("--rows is '{}', but no result has a list of that name", rows);

  Replacement file(path);
  const auto write_cells = [&] {
    for (std::size_t i = 0; i < cells.size(); ++i) file.append((i > 0 ? "," : "") + cell_of(cells[i]));
    file.append("\r\n");
  };
  file.append("\xEF\xBB\xBF");  // Or Excel would not take it for UTF-8.
  for (const auto& [name, column] : columns) cells[column] = name;
  write_cells();
  for_each_row(write_cells);
  file.finish();
}

}  // namespace foveal::jobs
