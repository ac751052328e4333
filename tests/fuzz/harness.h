#pragma once

#include <cstdlib>

#include "command/grammar.h"
#include "command/session.h"
#include "support/error.h"
#include "support/text.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace padlens {

// Aborts if a control character would reach the terminal.
class CheckingConsole final : public Console {
 public:
  Style style() override { return {}; }
  void print(std::string_view text) override {
    if (std::ranges::any_of(text, [](uint8_t byte) { return byte < ' ' && byte != '\n'; }))
      std::abort();
  }
  void remark(std::string_view text) override { print(text); }
};

// An Error is a fair answer; any other exception is a fault.
template <typename Work>
void attempt(const Work& work) {
  CheckingConsole console;
  try {
    work(console);
  } catch (const Error&) {
    console.print(describe_current_exception());
  }
}

// scripts/fuzz builds the program, and its core, in this folder.
inline std::string sample(std::string_view name) {
  const char* folder = std::getenv("PADLENS_FUZZ_SAMPLES");
  return fmt::format("{}/{}", folder != nullptr ? folder : ".", name);
}

}  // namespace padlens
