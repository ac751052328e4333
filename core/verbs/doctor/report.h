// The report of `doctor`.
#pragma once

#include "output/json.h"
#include "output/page.h"

namespace padlens {

struct InstallationCheck {
  std::string subject;
  std::string path;
  std::string version;
  bool works = false;
  std::string problem;
  std::string mend;  // A shell command.
};

struct DoctorReport {
  std::string home;
  std::vector<InstallationCheck> checks;
};

void print(const DoctorReport& report, Page& page);
Json json_of(const DoctorReport& report);

}  // namespace padlens
