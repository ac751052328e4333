// The input is an expression, among variables of each standard type.
#include "changed_core.h"
#include "command/verbs.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace padlens;
  static Session session(Session::Commands::kMany);
  static ChangedCore host("standard", {});
  attempt([&](Console& console) {
    const std::string expression(as_chars({data, size}));
    session.run(parse_request({"show", "--", expression}, Interface::kDebugger), host, console);
  });
  return 0;
}
