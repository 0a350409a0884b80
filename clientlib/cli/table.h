// Aligned columns for a terminal. Whatever the cells hold is shown as plain text.
#pragma once

#include <string>
#include <vector>

namespace acceld::cli {

class Table {
 public:
  struct Column {
    const char* title;
    bool right_aligned = false;
  };

  explicit Table(std::vector<Column> columns);

  // One cell a column. An empty one is shown as "-".
  void Add(std::vector<std::string> cells);

  // The titles and the rows, a line each.
  std::string Render() const;

 private:
  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace acceld::cli
