// The memory of a process or a core, and what is known of its addresses, for one command.
#pragma once

#include <memory>
#include <unordered_map>

#include "model/coverage.h"
#include "target/core_file.h"
#include "target/program.h"

namespace padlens {

// `missing` has a set bit for each bit that could not be read.
struct Block {
  std::vector<uint8_t> bytes;
  Mask missing;
};

enum class Place : uint8_t { kUnmapped, kStack, kHeap, kGlobal, kCode, kMapped, kThreadLocal };
std::string_view name_of(Place place);

// The regions that /proc lists for a process on this machine.
std::vector<Region> regions_of_process(uint64_t pid);

class AddressSpace {
 public:
  AddressSpace(Host& host, Program& program);

  const ProcessInfo& process() const { return process_; }
  // Returns how many leading bytes could be read.
  size_t read(uint64_t address, std::span<uint8_t> out);
  void read_block(uint64_t address, uint64_t size, Block& block);
  std::optional<uint64_t> read_word(uint64_t address, const Target& target);
  // The part of the core file from `address` to the end of its segment, with no copy.
  ByteView mapped(uint64_t address) const;

  // How much memory a core promises and does not hold.
  uint64_t truncated_bytes() const;
  // As `read`, but from the core or the local process alone: never filled in from a module's file.
  size_t read_own(uint64_t address, std::span<uint8_t> out);
  // In order of address. Empty for a remote process, and for a core that does not list them.
  std::vector<Region> file_mappings();

  const std::vector<Region>& regions();
  const Region* region_at(uint64_t address);
  Place place_of(uint64_t address);
  Place place_of(const Region& region);
  std::optional<NamedAddress> symbol_at(uint64_t address);

 private:
  size_t read_piece(uint64_t address, std::span<uint8_t> out);
  size_t read_constant(uint64_t address, std::span<uint8_t> out);
  bool is_thread_local(uint64_t address);
  const CoreSegment* segment_at(uint64_t address) const;

  Host& host_;
  Program& program_;
  ProcessInfo process_;
  // Debuggers are slow at bulk reads, keep all they read, and fill a truncated core from the
  // executable. So a local process or ELF core is read directly.
  FileDescriptor process_memory_;
  std::unique_ptr<MappedFile> core_;
  std::vector<CoreSegment> segments_;
  std::optional<std::vector<Region>> regions_;
  std::optional<std::vector<ThreadStack>> stacks_;
  std::optional<std::vector<AddressRange>> thread_blocks_;
  std::unordered_map<uint64_t, std::optional<NamedAddress>> symbols_;
};

}  // namespace padlens
