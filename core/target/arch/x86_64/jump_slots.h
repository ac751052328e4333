// Turns one whole instruction into `jmp *slot(%rip)`, and finds room for the slot.
//
// That jump takes six bytes: ff 25 and a displacement. A shorter instruction borrows the top bytes
// of its displacement from the code that follows, which stays as it is and still runs in its place.
// This is known as instruction punning. Here `sub $0x18,%rsp` is replaced:
//
//     48 83 ec 18 | 48 89 fb        before
//     ff 25 lo hi | 48 89 fb        after: the slot lies 0x8948hilo bytes on, modulo 2^32
//
// So each instruction still starts where it did, and a branch or a breakpoint may go to any of
// them. A breakpoint turns a borrowed byte into cc, and the jump then reads another slot. Each such
// slot is filled too. Prefixes shift which bytes are borrowed, and so offer other places.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <map>

#include "protocol.h"
#include "target/arch/x86_64/hook.h"
#include "target/host.h"

namespace padlens::x86_64 {

class JumpSlots {
 public:
  static constexpr uint64_t kPage = protocol::kPageSize;

  // Slots go into the gaps between `regions`, in at most `most_pages` new pages.
  JumpSlots(std::span<const Region> regions, uint64_t program_break, size_t most_pages);

  // `code` starts with the instruction, as it is in the file. `live` is the same in the process,
  // where a debugger may have breakpoints. The jump leaves out a first byte that stays as it was,
  // and each of its slots must hold the address of the stub.
  std::optional<Jump> place(uint64_t address, ByteView code, ByteView live, Reach reach);
  // The addresses of the pages that hold slots.
  const absl::flat_hash_set<uint64_t>& pages() const { return pages_; }

 private:
  // One way to encode the jump: any of `size` addresses from `first` on can be its slot.
  struct Window {
    uint64_t first = 0;
    uint64_t size = 0;
    // From a slot to its twin for each set of breakpoints, the empty set included.
    std::vector<int64_t> twins;
    uint64_t borrowed = 0;  // Windows that borrow the same bytes can share pages.
  };

  std::optional<uint64_t> find_slot(const Window& window, uint64_t near);
  std::optional<uint64_t> find_slot_from(const Window& window, uint64_t start) const;
  bool is_free_page(uint64_t page) const;
  void claim(uint64_t slot);
  void reserve(AddressRange range);

  std::map<uint64_t, uint64_t> gaps_;  // From the start of each to its end.
  AddressRange heaps_way_;
  size_t most_pages_;
  absl::flat_hash_set<uint64_t> pages_;
  absl::flat_hash_set<uint64_t> used_words_;
  absl::flat_hash_map<uint64_t, uint64_t> last_slots_;  // By Window::borrowed.
  // The code that jumps consist of, borrowed bytes included. No other jump may change it.
  std::map<uint64_t, uint64_t> jump_bytes_;
};

}  // namespace padlens::x86_64
