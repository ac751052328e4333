// The input is what a source file has become since the sample was built from it.
#include <filesystem>
#include <fstream>

#include "harness.h"
#include "target/file_host.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace padlens;
  static Session session(Session::Commands::kMany);
  static FileHost host({sample("patched")});
  std::ofstream(sample("patched.cpp")) << as_chars({data, size});
  // A file that is older than the build is trusted further.
  if (size % 2 == 0) {
    std::filesystem::last_write_time(
        sample("patched.cpp"),
        std::filesystem::last_write_time(sample("patched")) - std::chrono::hours(1));
  }
  attempt([&](Console& console) { session.run_line("reorder * --patch --json", host, console); });
  return 0;
}
