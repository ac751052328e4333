// The input is two saved scans with a NUL between them.

#include "harness.h"
#include "verbs/diff/diff.h"
#include "verbs/scan/scan.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace padlens;
  const std::string_view text = as_chars({data, size});
  attempt([&](Console& console) {
    const Scan before = read_scan(text.substr(0, text.find('\0')), "old");
    const Scan after = read_scan(text.substr(text.find('\0') + 1), "new");
    BuildDiff diff = diff_builds(before, after);
    diff.most_listed = 2;
    Page page(console.style());
    print(diff, page);
    console.print(page.finish() + json_text(json_of(diff)));
  });
  return 0;
}
