// Built in place of the watcher where there is no runtime for it.
#include "support/error.h"
#include "verbs/leaks/watch.h"

namespace padlens {

// NOLINTBEGIN(performance-unnecessary-value-param): the real watcher keeps the options.
std::shared_ptr<LeakWatch> start_leak_watch(const std::string& /*runtime*/,
                                            LeakOptions /*options*/) {
  fail(
      "nothing can be watched: leaks needs Linux on x86-64 or AArch64, and a build with libdw. On "
      "x86-64 it needs Zydis too.");
}
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace padlens
