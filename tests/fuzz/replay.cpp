#include "harness.h"
#include "support/files.h"

// NOLINTNEXTLINE(bugprone-exception-escape): an exception should fail the replay.
int main(int count, char** paths) {
  for (const char* path : std::span(paths + 1, count - 1)) {
    const padlens::MappedFile input(path);
    LLVMFuzzerTestOneInput(input.bytes().data(), input.bytes().size());
  }
}
