// The input is a list of changes to a heap.
#include "changed_core.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static padlens::Session session(padlens::Session::Commands::kMany);
  padlens::ChangedCore host("population", {data, size});
  padlens::attempt(
      [&](padlens::Console& console) { session.run_line("census --dirty", host, console); });
  return 0;
}
