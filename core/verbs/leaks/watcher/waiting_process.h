// A watched process, while its runtime waits for the end of an exchange and does as it is asked.
#pragma once

#include "target/arch/hooks.h"

namespace padlens {

class WaitingProcess final : public PatchedProcess {
 public:
  WaitingProcess(const FileDescriptor& connection, const FileDescriptor& memory,
                 std::vector<Region> regions)
      : connection_(connection), memory_(memory), regions_(std::move(regions)) {}

  std::span<const Region> regions() const override { return regions_; }
  std::vector<uint8_t> read(uint64_t address, size_t size) const override;
  bool write(uint64_t address, std::span<const std::byte> bytes) override;
  std::vector<AddressRange> map(std::span<const AddressRange> ranges, uint64_t owner) override;
  // Lets the process go on.
  void end_with(const protocol::PageRequest& last);

 private:
  // Returns the ranges for which the runtime failed.
  std::vector<AddressRange> ask(protocol::PageRequest request, std::span<const AddressRange> ranges,
                                uint64_t owner = 0) const;
  void protect(const Region& region, bool is_writable) const;

  const FileDescriptor& connection_;
  const FileDescriptor& memory_;
  std::vector<Region> regions_;
  std::map<uint64_t, Region> made_writable_;  // By their starts.
};

}  // namespace padlens
