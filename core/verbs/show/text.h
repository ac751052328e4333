// The words that the table, the grid and the web page have in common.
#pragma once

#include "output/words.h"
#include "verbs/show/report.h"

namespace padlens {

std::string name_text(const Row& row);
// Nothing if it is unavailable, or if there is only a type.
std::optional<std::string> value_text(const Row& row);
std::string remark_text(const Row& row);
std::string alarm_text(const Alarm& alarm, const Row& row);

void print_heading(const Table& table, Page& page);
void print_totals(const Table& table, Page& page);
void print_references(const References& references, Page& page);

}  // namespace padlens
