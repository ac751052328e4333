// The poison of one run: the table, and which part of it each function's frame gets.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocol.h"
#include "support/files.h"

namespace padlens {

// A frame's bytes from `size` below its canonical frame address up to the return address.
struct FramePoison {
  uint32_t phase = 0;
  uint32_t size = 0;

  std::optional<uint32_t> phase_at(uint64_t below_cfa) const {
    return below_cfa > 8 && below_cfa <= size ? std::optional<uint32_t>(phase + size - below_cfa)
                                              : std::nullopt;
  }
};

class Poison {
 public:
  explicit Poison(const std::string& path);
  Poison(const Poison&) = delete;
  Poison& operator=(const Poison&) = delete;
  ~Poison();

  protocol::Shared& shared() const { return *shared_; }
  uint8_t at(size_t phase) const { return phase < filled_ ? shared_->table[phase] : 0; }
  bool is_symbol(uint8_t byte) const { return shared_->digit_of[byte] >= 0; }
  // Frames share parts only once the table is used up.
  FramePoison allocate(uint32_t frame_size);
  size_t used() const { return filled_; }
  // Where three bytes stand in the part of the table that is in use.
  std::optional<uint32_t> phase_of(ByteView three);

 private:
  void fill_to(size_t end);

  protocol::Shared* shared_ = nullptr;
  std::array<uint8_t, protocol::kSymbols> symbols_{};
  std::array<unsigned, 3> digits_{};
  size_t filled_ = 0;
  size_t next_ = protocol::kHeapPeriod;
  std::vector<uint32_t> phase_by_digits_;
  size_t indexed_ = 0;
};

}  // namespace padlens
