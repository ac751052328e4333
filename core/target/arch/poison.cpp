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
  fill_to(protocol::kHeapPeriod);
}

Poison::~Poison() { munmap(shared_, sizeof *shared_); }

void Poison::fill_to(size_t end) {
  for (; filled_ < end; ++filled_) {
    shared_->table[filled_] = symbols_[digits_[0]];
    digits_ = {digits_[1], digits_[2], protocol::next_digit(digits_[0], digits_[1])};
  }
}

FramePoison Poison::allocate(uint32_t frame_size) {
  if (next_ + frame_size > protocol::kTableSize) next_ = protocol::kHeapPeriod;
  const FramePoison frame{static_cast<uint32_t>(next_), frame_size};
  fill_to(next_ += frame_size);
  return frame;
}

std::optional<uint32_t> Poison::phase_of(ByteView three) {
  const auto key = [&](const uint8_t* bytes) {
    size_t number = 0;
    for (const uint8_t byte : ByteView(bytes, 3))
      number = (number * protocol::kSymbols) + shared_->digit_of[byte];
    return number;
  };
  if (!std::ranges::all_of(three, [&](uint8_t byte) { return is_symbol(byte); }))
    return std::nullopt;
  phase_by_digits_.resize(protocol::kTableSize + 1);
  for (; indexed_ + 3 <= filled_; ++indexed_)
    phase_by_digits_[key(&shared_->table[indexed_])] = indexed_ + 1;
  const uint32_t found = phase_by_digits_[key(three.data())];
  return found != 0 ? std::optional(found - 1) : std::nullopt;
}

}  // namespace padlens
