// The input is a list of changes to a sample core: each is a segment, a place in it, and a byte to
// put there. The headers count as a segment. A core is too large for the fuzzer to change it well
// by itself.
#include "harness.h"
#include "target/linux/core_file.h"
#include "target/snapshot.h"

namespace padlens {
namespace {

std::vector<uint8_t> changed_core(ByteView changes) {
  static const MappedFile core(sample("classes.core"));
  static const CoreHeaders headers = read_core_headers(core.bytes()).value();
  std::vector<CoreSegment> segments = {{.file_size = kSmallestPage}};
  segments.append_range(headers.notes);
  segments.append_range(headers.memory);
  std::erase_if(segments, [](const CoreSegment& segment) { return segment.file_size == 0; });
  std::vector<uint8_t> bytes(std::from_range, core.bytes());
  for (; changes.size() >= 4; changes = changes.subspan(4)) {
    const CoreSegment& segment = segments[changes[0] % segments.size()];
    // From the end, where a stack has its frames.
    const uint64_t back =
        static_cast<uint64_t>(read_unsigned(changes.subspan(1, 2), {})) % segment.file_size;
    bytes[segment.file_offset + segment.file_size - 1 - back] = changes[3];
  }
  // A byte that is left over cuts the file short.
  if (!changes.empty()) bytes.resize(bytes.size() * (changes[0] + 1) / 256);
  return bytes;
}

}  // namespace
}  // namespace padlens

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace padlens;
  const auto [file, path] = file_in_memory(changed_core({data, size}));
  attempt([&](Console& opening) {
    Snapshot snapshot({.program = sample("classes"), .core = path}, opening);
    Session session(Session::Commands::kOne);
    for (const char* line :
         {"show", "show dog", "show table", "show list[1]", "show this", "show (char*)$sp"})
      attempt([&](Console& console) { session.run_line(line, snapshot, console); });
  });
  return 0;
}
