// The input is an ELF file, or raw BTF.
#include <sys/mman.h>

#include "harness.h"
#include "support/files.h"
#include "target/file_host.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace padlens;
  const FileDescriptor file(memfd_create("input", 0));
  write_all(file.get(), as_chars({data, size}));
  FileHost host({fmt::format("/proc/self/fd/{}", file.get())});
  Session session(Session::Commands::kOne);
  for (const char* line : {"show Sample", "scan --html", "show * --json", "show *", "show * --grid",
                           "why *", "reorder *", "reorder * --explicit", "abi *"}) {
    attempt([&](Console& console) { session.run_line(line, host, console); });
  }
  return 0;
}
