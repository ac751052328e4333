#include <fmt/core.h>

#include "verbs/doctor/report.h"

namespace padlens {

void print(const DoctorReport& report, Page& page) {
  page.paragraph("padlens " PADLENS_VERSION " in " + report.home, Ink::kStrong);
  for (const InstallationCheck& check : report.checks) {
    page.blank_line();
    page.paragraph(check.path.empty() ? check.subject
                                      : fmt::format("{} ({})", check.path, check.version));
    page.paragraph(check.works ? "ok: padlens loads" : "not ok: " + check.problem,
                   check.works ? Ink::kGood : Ink::kAlarm, 2);
    if (!check.mend.empty())
      page.verbatim(
          fmt::format("  {}: {}", check.works ? "to have it always" : "to mend", check.mend));
  }
}

}  // namespace padlens
