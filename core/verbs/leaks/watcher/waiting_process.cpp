#include "verbs/leaks/watcher/waiting_process.h"

#include <sys/mman.h>

#include "support/error.h"
#include "verbs/leaks/watcher/messages.h"

namespace padlens {

using protocol::PageRequest;

std::vector<uint8_t> WaitingProcess::read(uint64_t address, size_t size) const {
  std::vector<uint8_t> bytes(size);
  bytes.resize(read_at(memory_, address, bytes));
  return bytes;
}

// A kernel that is built with CONFIG_PROC_MEM_FORCE_PTRACE, as Debian's newer ones are, lets only a
// debugger write to read-only pages. The process then makes them writable for the while.
bool WaitingProcess::write(uint64_t address, std::span<const std::byte> bytes) {
  while (pwrite(memory_.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)) !=
         std::ssize(bytes)) {
    const auto is_locked = [&](const Region& region) {
      return region.range.begin < address + bytes.size() && address < region.range.end &&
             !region.is_writable && !region.is_shared &&
             !made_writable_.contains(region.range.begin);
    };
    const auto locked = std::ranges::find_if(regions_, is_locked);
    if (locked == regions_.end()) return false;
    protect(made_writable_[locked->range.begin] = *locked, true);
  }
  return true;
}

std::vector<AddressRange> WaitingProcess::map(std::span<const AddressRange> ranges,
                                              uint64_t owner) {
  constexpr int kRights = PROT_READ | (protocol::kStubsLieInSlotPages ? PROT_EXEC : 0);
  std::vector<AddressRange> refused =
      ask({.kind = PageRequest::Kind::kMap, .rights = kRights}, ranges, owner);
  for (const AddressRange range : ranges) {
    if (!std::ranges::contains(refused, range.begin, &AddressRange::begin))
      regions_.push_back({.range = range, .is_executable = protocol::kStubsLieInSlotPages});
  }
  std::ranges::sort(regions_, {}, [](const Region& region) { return region.range.begin; });
  return refused;
}

void WaitingProcess::end_with(const PageRequest& last) {
  for (const auto& [start, region] : made_writable_) protect(region, false);
  reply(connection_, last);
}

// Other threads may be running the code, so it stays executable.
void WaitingProcess::protect(const Region& region, bool is_writable) const {
  ask({.kind = PageRequest::Kind::kProtect,
       .rights =
           PROT_READ | (is_writable ? PROT_WRITE : 0) | (region.is_executable ? PROT_EXEC : 0)},
      {&region.range, 1});
}

std::vector<AddressRange> WaitingProcess::ask(PageRequest request,
                                              std::span<const AddressRange> ranges,
                                              uint64_t owner) const {
  std::vector<AddressRange> refused;
  while (!ranges.empty()) {
    const std::span batch = ranges.first(std::min(ranges.size(), request.ranges.size()));
    request.count = 0;
    for (const AddressRange range : batch)
      request.ranges.at(request.count++) = {
          .address = range.begin, .size = range.size(), .module = owner};
    reply(connection_, request);
    if (!receive(connection_, request)) fail("it did not answer while its stubs were made");
    for (size_t i = 0; i < batch.size(); ++i) {
      if (request.ranges.at(i).size == 0) refused.push_back(batch[i]);
    }
    ranges = ranges.subspan(batch.size());
  }
  return refused;
}

}  // namespace padlens
