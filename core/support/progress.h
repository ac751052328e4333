#pragma once

#include <cstdint>
#include <string_view>

namespace padlens {

// Long work reports here, from the calling thread only. `step` throws Interrupted on Ctrl-C.
class Progress {
 public:
  virtual ~Progress() = default;
  virtual void step(std::string_view what, uint64_t done, uint64_t total) = 0;
  // For what the user must hear of at once, with or without a terminal.
  virtual void announce(std::string_view /*text*/) {}
};

class NoProgress final : public Progress {
  void step(std::string_view /*what*/, uint64_t /*done*/, uint64_t /*total*/) override {}
};

}  // namespace padlens
