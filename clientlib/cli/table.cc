#include "clientlib/cli/table.h"

#include <algorithm>
#include <cstdlib>
#include <cwchar>

#include "proto/base/text.h"

namespace acceld::cli {
namespace {

// In a terminal's cells, of which a letter takes from none to two.
size_t WidthOf(const std::string& text) {
  std::wstring letters(text.size(), L'\0');
  std::mbstowcs(letters.data(), text.c_str(), letters.size());
  const int width = wcswidth(letters.c_str(), letters.size());
  return width < 0 ? text.size() : width;
}

}  // namespace

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)), rows_(1) {
  for (const Column& column : columns_) rows_[0].emplace_back(column.title);
}

void Table::Add(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = cell.empty() ? "-" : Printable(cell);
  rows_.push_back(std::move(cells));
}

std::string Table::Render() const {
  std::vector<size_t> widths(columns_.size());
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], WidthOf(row[i]));
  }
  std::string text;
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) {
      const bool last = i + 1 == row.size();
      const std::string padding(widths[i] - WidthOf(row[i]), ' ');
      text += columns_[i].right_aligned ? padding + row[i] : last ? row[i] : row[i] + padding;
      text += last ? "\n" : "  ";
    }
  }
  return text;
}

}  // namespace acceld::cli
