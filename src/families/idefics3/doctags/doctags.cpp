#include "families/idefics3/doctags/doctags.h"

#include <algorithm>
#include <map>
#include <set>

#include "families/idefics3/doctags/inlines.h"
#include "families/idefics3/doctags/tree.h"
#include "text/markdown/blocks.h"
#include "text/markdown/escape.h"
#include "text/markdown/table.h"

namespace foveal::idefics3 {
namespace doctags {
namespace {

using markdown::add_block;

/// Adds the lines of a list, and of the lists in it, to `lines`.
void gather_items(const Element& list, std::size_t indent, PageText& lines) {
  constexpr std::size_t kListIndent = 4;
  int number = 0;
  // A list belongs to the last item that has text, whether it is in that item or after it.
  std::size_t inner_indent = indent;
  for (const Element& item : list.children) {
    if (is_list(item.kind)) {
      gather_items(item, inner_indent, lines);
      continue;
    }
    if (const PageText text = inlines_of(item, false); !text.markdown.empty()) {
      const std::string marker = list.kind == Kind::kOrderedList ? std::to_string(++number) + ". " : "- ";
      lines.markdown.append(indent, ' ').append(marker);
      lines.markdown.append(markdown::paragraph(markdown::one_line(text.markdown))).append("\n");
      lines.prose.append(text.prose).append("\n");
      inner_indent = indent + std::max(kListIndent, marker.size());
    }
    for (const Element& child : item.children) {
      if (is_list(child.kind)) gather_items(child, inner_indent, lines);
    }
  }
}

void write_grid(const Element& grid, PageText& page) {
  using enum markdown::Table::Merge;
  markdown::Table table;
  for (const Element& cell : grid.children) {
    if (cell.kind == Kind::kRowEnd) {
      table.end_row();
    } else if (cell.kind != Kind::kCharacters) {
      table.add_cell(inlines_of(cell), cell.kind == Kind::kLeftCell ? kLeft : cell.kind == Kind::kUpCell ? kUp : kNone);
    }
  }
  table.write(page);
}

std::optional<Region> region_of(const Element& element) {
  const std::vector<int>& at = element.locations;
  if (at.size() < 4) return {};
  return markdown::region_between({at[0], at[1], at[2], at[3]}, kLocationScale);
}

class BlockWriter {
 public:
  BlockWriter(const PictureLink& link, PageText& page) : link_(link), page_(page) {}

  void write(const Element& element) {
    switch (element.kind) {
      case Kind::kGroup:
        return write_group(element);
      case Kind::kPicture:
      case Kind::kTable:
        return write_float(element);
      case Kind::kGrid:
        return write_grid(element, page_);
      case Kind::kOrderedList:
      case Kind::kUnorderedList: {
        PageText lines;
        gather_items(element, 0, lines);
        return add_block(page_, lines.markdown, lines.prose);
      }
      case Kind::kFormula:
        add_block(page_, markdown::maths(characters_of(element), "$$"));
        return write_elements_in(element);
      case Kind::kCode: {
        const Code code = code_of(element);
        add_block(page_, markdown::code_block(code.text, code.language), code.text);
        return write_elements_in(element);
      }
      default:
        return write_text(element, inlines_of(element));
    }
  }

 private:
  void write_text(const Element& element, const PageText& text) {
    const auto item = [&](const std::string& marker) {
      return marker + markdown::paragraph(markdown::one_line(text.markdown));
    };
    switch (element.kind) {
      case Kind::kFurniture:
        return add_block(page_, "", text.prose);
      case Kind::kHeading:
        return add_block(page_, markdown::heading(element.number + 1, text.markdown), text.prose);
      case Kind::kChecked:
        return add_block(page_, item("- [x] "), text.prose);
      case Kind::kUnchecked:
        return add_block(page_, item("- [ ] "), text.prose);
      case Kind::kListItem:
        return add_block(page_, text.markdown.empty() ? "" : item("- "), text.prose);
      default:
        return add_block(page_, markdown::paragraph(text.markdown), text.prose);
    }
  }

  void write_elements_in(const Element& element) {
    for (const Element& child : element.children) {
      if (child.kind != Kind::kCharacters) write(child);
    }
  }

  /// Captions come first, as in docling-core.
  void write_float(const Element& element) {
    for (const Element& child : element.children) {
      if (child.kind == Kind::kCaption) write(child);
    }
    if (element.kind == Kind::kPicture) add_block(page_, markdown::picture(region_of(element), link_));
    for (const Element& child : element.children) {
      if (child.kind != Kind::kCaption) write(child);
    }
  }

  /// A value is written once, after the first key that links to it.
  void write_group(const Element& group) {
    std::map<int, const Element*> free_values;
    for (const Element& child : group.children) {
      if (child.kind == Kind::kValue) free_values.emplace(child.number, &child);
    }
    std::map<const Element*, std::vector<const Element*>> values_of;
    std::set<const Element*> linked;
    for (const Element& key : group.children) {
      if (key.kind != Kind::kKey) continue;
      for (const int number : key.links) {
        if (const auto value = free_values.extract(number)) {
          values_of[&key].push_back(value.mapped());
          linked.insert(value.mapped());
        }
      }
    }
    for (const Element& child : group.children) {
      if (child.kind == Kind::kKey) {
        write_field(child, values_of[&child]);
      } else if (!linked.contains(&child)) {
        write(child);
      }
    }
  }

  void write_field(const Element& key, const std::vector<const Element*>& values) {
    PageText field = inlines_of(key);
    std::string_view separator = field.markdown.empty() || field.markdown.ends_with(':') ? " " : ": ";
    for (const Element* value : values) {
      const PageText text = inlines_of(*value);
      if (markdown::continues_link(field.markdown, separator)) field.markdown += '\\';
      field.markdown.append(separator).append(text.markdown);
      field.prose.append(" ").append(text.prose);
      separator = "; ";
    }
    write_text(key, field);
  }

  const PictureLink& link_;
  PageText& page_;
};

}  // namespace
}  // namespace doctags

PageText parse_doctags(std::string_view answer, const PictureLink& link) {
  PageText page;
  doctags::BlockWriter(link, page).write(doctags::read_tree(answer));
  return page;
}

}  // namespace foveal::idefics3
