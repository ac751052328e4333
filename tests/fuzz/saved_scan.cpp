// The input is two saved scans with a NUL between them.
#include "verbs/scan/saved_scan.h"

#include "harness.h"
#include "verbs/scan/text.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace padlens;
  const std::string_view text = as_chars({data, size});
  attempt([&](Console& console) {
    const std::vector<ScannedType> before = read_scan(text.substr(0, text.find('\0')), "old");
    const std::vector<ScannedType> after = read_scan(text.substr(text.find('\0') + 1), "new");
    const ScanDiff diff = diff_scans(before, after);
    Page page(console.style());
    print_scan_diff(diff, 2, page);
    console.print(page.finish() + json_text(scan_diff_json(diff)));
  });
  return 0;
}
