#include "output/console.h"

#include <sys/ioctl.h>

#include <cstring>

#include "support/error.h"
#include "support/files.h"

namespace padlens {

using std::chrono_literals::operator""ms;

void Console::step(std::string_view what, uint64_t done, uint64_t total) {
  const Clock::time_point now = Clock::now();
  if (now - polled_ < 50ms) return;
  polled_ = now;
  if (is_interrupted()) throw Interrupted();
  if (now - started_ < 500ms || isatty(descriptors().second) == 0) return;
  shows_progress_ = true;
  const std::string amount =
      total != 0 ? fmt::format("{}%", std::min(done, total) * 100 / total) : std::to_string(done);
  write_all(descriptors().second, fmt::format("\r{}: {}\x1b[K", what, amount));
}

void Console::announce(std::string_view text) {
  end_progress();
  write_all(descriptors().second, printable(text) + "\n");
}

void Console::end_progress() {
  if (std::exchange(shows_progress_, false)) write_all(descriptors().second, "\r\x1b[K");
}

Style StreamConsole::style() {
  winsize window{};
  const bool is_terminal = ioctl(output_, TIOCGWINSZ, &window) == 0;
  const char* columns = std::getenv("COLUMNS");
  const char* terminal = std::getenv("TERM");
  return terminal_style(
      columns != nullptr ? std::strtoul(columns, nullptr, 10) : window.ws_col,
      is_terminal && (terminal == nullptr || std::string_view(terminal) != "dumb"));
}

void StreamConsole::print(std::string_view text) {
  if (!write_all(output_, text)) fail("cannot write the output: {}.", std::strerror(errno));
}

void StreamConsole::remark(std::string_view text) { write_all(errors_, text); }

}  // namespace padlens
