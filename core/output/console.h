// Where a command's words go, and how it hears of Ctrl-C.
#pragma once

#include <chrono>

#include "output/page.h"
#include "support/progress.h"
#include "support/text.h"

namespace padlens {

class Console : public Progress {
 public:
  virtual Style style() = 0;
  virtual void print(std::string_view text) = 0;
  // Beside the output proper, which a script may be parsing.
  virtual void remark(std::string_view text) = 0;
  // How a request was understood.
  virtual void note(std::string_view text) { remark("note: " + printable(text) + "\n"); }
  virtual void warn(std::string_view text) { remark("warning: " + printable(text) + "\n"); }
  virtual bool is_interrupted() { return false; }

  // After half a second, keeps a line on a terminal up to date.
  void step(std::string_view what, uint64_t done, uint64_t total) final;
  void announce(std::string_view text) override;
  void end_progress();
  // What the user knows as standard output and standard error. Each is -1 if the text is captured.
  virtual std::pair<int, int> descriptors() const { return {1, 2}; }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point started_ = Clock::now();
  Clock::time_point polled_ = started_;
  bool shows_progress_ = false;
};

// The shell's: two file descriptors.
class StreamConsole : public Console {
 public:
  StreamConsole(int output, int errors) : output_(output), errors_(errors) {}

  Style style() override;
  void print(std::string_view text) override;
  void remark(std::string_view text) override;
  std::pair<int, int> descriptors() const override { return {output_, errors_}; }

 private:
  int output_;
  int errors_;
};

}  // namespace padlens
