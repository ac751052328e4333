#include "verbs/doctor/report.h"

namespace padlens {

Json json_of(const DoctorReport& report) {
  Json checks = Json::array();
  for (const InstallationCheck& check : report.checks) {
    checks.push_back({{"subject", check.subject},
                      {"path", check.path},
                      {"version", check.version},
                      {"works", check.works},
                      {"problem", check.problem},
                      {"mend", check.mend}});
  }
  return {{"version", PADLENS_VERSION}, {"home", report.home}, {"checks", std::move(checks)}};
}

}  // namespace padlens
