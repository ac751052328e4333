// The globals and the heap of a sample's core, with some words changed. A fuzzer has one sample.
#pragma once

#include <cstring>

#include "harness.h"
#include "target/linux/core_file.h"

namespace padlens {

class ChangedCore final : public Host {
 public:
  // Each change is the place of a word, and what to add to it.
  ChangedCore(const std::string& program, ByteView changes) : program_(sample(program)) {
    // The sample is not position-independent, so its own memory lies below this.
    constexpr uint64_t kLibraries = uint64_t{1} << 32;
    static const MappedFile core(program_ + ".core");
    static const std::vector<CoreSegment> segments = read_core_headers(core.bytes())->memory;
    for (const CoreSegment& segment : segments) {
      if (!segment.is_writable || segment.range.begin > kLibraries) continue;
      regions_.push_back({segment.range, true});
      const ByteView bytes = core.bytes().subspan(segment.file_offset, segment.range.size());
      memory_.insert(memory_.end(), bytes.begin(), bytes.end());
    }
    for (; changes.size() >= 10; changes = changes.subspan(10)) {
      uint8_t* place = &memory_[read_unsigned(changes.first(2), {}) * 8 % memory_.size()];
      const auto word = static_cast<uint64_t>(read_unsigned({place, 8}, {}) +
                                              read_unsigned(changes.subspan(2, 8), {}));
      std::memcpy(place, &word, sizeof word);
    }
  }

  std::string_view name() const override { return "fuzzer"; }
  bool is_debugger() const override { return false; }
  ProcessInfo process() override { return {ProcessInfo::State::kCore}; }
  std::vector<ModuleImage> modules() override {
    return {{.path = program_, .load_address = 0x400000}};
  }
  std::vector<Region> regions() override { return regions_; }

  size_t read(uint64_t address, std::span<uint8_t> out) override {
    for (size_t start = 0; const Region& region : regions_) {
      if (region.range.contains(address)) {
        const size_t count = std::min<uint64_t>(out.size(), region.range.end - address);
        std::memcpy(out.data(), &memory_[start + address - region.range.begin], count);
        return count;
      }
      start += region.range.size();
    }
    return 0;
  }

 private:
  std::string program_;
  std::vector<Region> regions_;
  std::vector<uint8_t> memory_;
};

}  // namespace padlens
