#include "target/arch/poison.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "support/error.h"

namespace padlens {
namespace {

// Programs fill memory with these on purpose.
constexpr std::array<uint8_t, 15> kUsualFills = {0x80, 0xa5, 0xaa, 0xab, 0xbb, 0xbe, 0xcc, 0xcd,
                                                 0xdd, 0xde, 0xee, 0xef, 0xfd, 0xfe, 0xff};

constexpr size_t kEndOfWindows = protocol::kTableSize - protocol::kFramePoisonCap;

}  // namespace

Poison::Poison(const std::string& path) {
  const FileDescriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  void* memory =
      ftruncate(file.get(), sizeof *shared_) == 0
          ? mmap(nullptr, sizeof *shared_, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0)
          : MAP_FAILED;
  if (memory == MAP_FAILED) fail("cannot make {}: {}.", path, std::strerror(errno));
  shared_ = static_cast<protocol::Shared*>(memory);
  for (unsigned byte = 0x80, count = 0; byte <= 0xff; ++byte) {
    if (std::ranges::count(kUsualFills, byte) == 0) symbols_.at(count++) = byte;
  }
  std::random_device random;
  std::shuffle(symbols_.begin(), symbols_.end(), std::mt19937(random()));
  shared_->digit_of.fill(-1);
  for (int8_t digit = 0; const uint8_t symbol : symbols_) shared_->digit_of[symbol] = digit++;
  for (unsigned& digit : digits_) digit = 1 + (random() % (protocol::kSymbols - 1));
  allocate_for_site(protocol::kAnySmallSite, protocol::kSmallWindow);
  allocate_for_site(protocol::kAnyLargeSite, protocol::kLargeWindow);
}

Poison::~Poison() { munmap(shared_, sizeof *shared_); }

void Poison::fill_to(size_t end) {
  for (; filled_ < end; ++filled_) {
    shared_->table[filled_] = symbols_[digits_[0]];
    digits_ = {digits_[1], digits_[2], protocol::next_digit(digits_[0], digits_[1])};
  }
}

std::optional<uint32_t> Poison::add_window(uint32_t size, uint16_t site) {
  const uint32_t phase = end_of_windows();
  if (phase + size > kEndOfWindows) return std::nullopt;
  windows_.push_back({phase, size, site});
  fill_to(phase + size);
  used_by_sites_ += site != 0 ? size : 0;
  return phase;
}

// Frames leave a part of the table to the sites, which become known only later.
FramePoison Poison::allocate(uint32_t frame_size) {
  constexpr size_t kMostForFrames = kEndOfWindows * 2 / 3;
  const bool has_room = end_of_windows() - used_by_sites_ + frame_size <= kMostForFrames;
  if (const auto phase = has_room ? add_window(frame_size, 0) : std::nullopt)
    return {*phase, frame_size};
  fill_to(kEndOfWindows + frame_size);
  return {kEndOfWindows, frame_size};
}

std::optional<uint32_t> Poison::allocate_for_site(uint16_t site, uint32_t size) {
  return add_window(size, site);
}

const Poison::Window* Poison::window_at(int64_t phase) const {
  const auto holds = [&](const Window& window) {
    return static_cast<uint64_t>(phase - window.phase) < window.size;
  };
  if (phase < 0) return nullptr;
  if (!holds(windows_[last_window_]))
    last_window_ =
        std::ranges::upper_bound(windows_, phase, {}, &Window::phase) - windows_.begin() - 1;
  return holds(windows_[last_window_]) ? &windows_[last_window_] : nullptr;
}

int64_t Poison::ahead(int64_t phase, int64_t distance) const {
  const Window* window = window_at(phase);
  if (window == nullptr || window->site == 0) return phase + distance;
  const int64_t offset = (phase - window->phase + distance) % window->size;
  return window->phase + (offset < 0 ? offset + window->size : offset);
}

std::optional<uint32_t> Poison::phase_of(ByteView three) {
  const auto key = [](const uint8_t* bytes) {
    return static_cast<uint32_t>(bytes[0] << 16 | bytes[1] << 8 | bytes[2]);
  };
  if (!is_symbol(three[0]) || !is_symbol(three[1]) || !is_symbol(three[2])) return std::nullopt;
  if (indexed_ == 0) phase_by_symbols_.reserve(filled_);
  for (; indexed_ + 3 <= filled_; ++indexed_)
    phase_by_symbols_[key(&shared_->table[indexed_])] = indexed_;
  const auto found = phase_by_symbols_.find(key(three.data()));
  return found != phase_by_symbols_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace padlens
