#pragma once

#include "output/page.h"
#include "verbs/show/table.h"

namespace padlens {

void print_table(const Table& table, Page& page);
// A hex dump with each member in a colour and under a letter of its own.
void print_grid(const Table& table, Page& page);

void print_heading(const Table& table, Page& page);
void print_totals(const Table& table, Page& page);
// Without the library's inline namespaces and default arguments.
std::string short_type_name(std::string name);
// "file.h:12", without the folders.
std::string short_place(const SourceLine& place);

// A line of the overview of a frame.
struct FrameRecord {
  std::string name;
  const Type* type = nullptr;
  PaddingTally padding;
};

void print_frame(const std::vector<FrameRecord>& records, Page& page);

}  // namespace padlens
