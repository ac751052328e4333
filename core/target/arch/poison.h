// The poison of one executable: the table, and which window of it each frame and each allocation
// site gets.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <vector>

#include "protocol.h"
#include "support/files.h"

namespace padlens {

// A frame's bytes from `size` below its canonical frame address up to what the call has pushed.
struct FramePoison {
  uint32_t phase = 0;
  uint32_t size = 0;

  std::optional<uint32_t> phase_at(uint64_t below_cfa) const {
    return below_cfa > protocol::kPushedByCall && below_cfa <= size
               ? std::optional<uint32_t>(phase + size - below_cfa)
               : std::nullopt;
  }
};

class Poison {
 public:
  struct Window {
    uint32_t phase = 0;
    uint32_t size = 0;
    uint16_t site = 0;  // Zero for a frame.
  };

  explicit Poison(const std::string& path);
  Poison(const Poison&) = delete;
  Poison& operator=(const Poison&) = delete;
  ~Poison();

  protocol::Shared& shared() const { return *shared_; }
  uint8_t at(size_t phase) const { return phase < filled_ ? shared_->table[phase] : 0; }
  bool is_symbol(uint8_t byte) const { return shared_->digit_of[byte] >= 0; }
  // Once the table is used up, all further frames share its end, which is in no window.
  FramePoison allocate(uint32_t frame_size);
  // Nothing once the table is used up.
  std::optional<uint32_t> allocate_for_site(uint16_t site, uint32_t size);
  size_t used() const { return filled_; }
  size_t used_by_frames() const { return filled_ - used_by_sites_; }
  const Window* window_at(int64_t phase) const;
  // The phase that lies this many bytes further on in memory. A site's window repeats.
  int64_t ahead(int64_t phase, int64_t distance) const;
  // Where three bytes stand in the part of the table that is in use.
  std::optional<uint32_t> phase_of(ByteView three);

 private:
  void fill_to(size_t end);
  uint32_t end_of_windows() const {
    return windows_.empty() ? 0 : windows_.back().phase + windows_.back().size;
  }
  std::optional<uint32_t> add_window(uint32_t size, uint16_t site);

  protocol::Shared* shared_ = nullptr;
  std::array<uint8_t, protocol::kSymbols> symbols_{};
  std::array<unsigned, 3> digits_{};
  size_t filled_ = 0;
  size_t used_by_sites_ = 0;
  std::vector<Window> windows_;
  mutable size_t last_window_ = 0;
  absl::flat_hash_map<uint32_t, uint32_t> phase_by_symbols_;
  size_t indexed_ = 0;
};

}  // namespace padlens
