// The input is a line as typed after `layout`.
#include "command/verbs.h"
#include "harness.h"
#include "target/file_host.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace padlens;
  Session session(Session::Commands::kMany);
  const std::string_view line = as_chars({data, size});
  attempt([&](Console& console) {
    const Request request = parse_request(split_line(line), Interface::kDebugger);
    const bool opens_files = request.verb->first_operand != Verb::FirstOperand::kProgram ||
                             line.contains("--output") || line.contains("--data") ||
                             (request.verb->name == "scan" && !request.operands.empty());
    FileHost host({sample("small")});
    if (!opens_files) session.run(request, host, console);
  });
  return 0;
}
