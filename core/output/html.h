// One self-contained page: render/page.html with the types as data.
#pragma once

#include "verbs/scan/records.h"
#include "verbs/show/table.h"

namespace padlens {

std::string scan_html(const std::vector<ScannedType>& types, const std::string& title,
                      const ShowOptions& options);
std::string tables_html(const std::vector<Table>& tables, const std::string& title);

}  // namespace padlens
