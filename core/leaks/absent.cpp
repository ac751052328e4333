// Stands in for the watcher where the runtime is not built.
#include "leaks/watch.h"
#include "support/error.h"

namespace padlens {

// NOLINTBEGIN(performance-unnecessary-value-param): the real watcher keeps the options.
// NOLINTBEGIN(performance-unnecessary-value-param): the real one keeps the options.
std::shared_ptr<LeakWatch> start_leak_watch(const std::string& /*runtime*/,
                                            LeakOptions /*options*/) {
  fail("nothing can be watched: leaks needs x86-64 Linux, and a build with libdw and Zydis.");
}
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace padlens
