// The input is a list of changes to one of each standard type.
#include "changed_core.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace padlens;
  static Session session(Session::Commands::kMany);
  ChangedCore host("standard", {data, size});
  for (const char* line : {"show all", "show all.map", "show all.index --json", "show all.list[2]",
                           "show all.by_id[42]", "show *all.shared", "show all.deque"})
    attempt([&](Console& console) { session.run_line(line, host, console); });
  return 0;
}
