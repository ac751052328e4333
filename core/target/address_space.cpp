#include "target/address_space.h"

#include <fcntl.h>

#include <cstring>
#include <fstream>
#include <sstream>

#include "support/error.h"

namespace padlens {
namespace {

constexpr uint64_t kPage = 4096;

// A remote process has a number too, which may be that of another process here.
bool is_local(uint64_t pid, const Program& program) {
  const std::vector<std::string> paths = program.paths();
  std::error_code ignored;
  if (paths.empty() ||
      !std::filesystem::equivalent(fmt::format("/proc/{}/exe", pid), paths.front(), ignored)) {
    return false;
  }
  std::ifstream status(fmt::format("/proc/{}/status", pid));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("TracerPid:")) return line != "TracerPid:\t0";
  }
  return false;
}

template <typename Ranged>
const Ranged* find_holder(const std::vector<Ranged>& sorted, uint64_t address) {
  const auto after = std::ranges::upper_bound(sorted, address, {},
                                              [](const Ranged& item) { return item.range.begin; });
  return after != sorted.begin() && after[-1].range.contains(address) ? &after[-1] : nullptr;
}

}  // namespace

std::string_view name_of(Place place) {
  constexpr std::array<std::string_view, 7> kNames = {"",     "stack",  "heap",        "global",
                                                      "code", "mapped", "thread-local"};
  return kNames.at(static_cast<size_t>(place));
}

std::vector<Region> regions_of_process(uint64_t pid) {
  std::vector<Region> regions;
  std::ifstream maps(fmt::format("/proc/{}/maps", pid));
  for (std::string line; std::getline(maps, line);) {
    std::istringstream fields(line);
    Region region;
    char dash = 0;
    std::string rights;
    std::string unused;
    fields >> std::hex >> region.range.begin >> dash >> region.range.end >> rights >> unused >>
        unused >> unused >> std::ws;
    std::getline(fields, region.name);
    region.is_writable = rights.find('w') != std::string::npos;
    region.is_executable = rights.find('x') != std::string::npos;
    regions.push_back(std::move(region));
  }
  return regions;
}

AddressSpace::AddressSpace(Host& host, Program& program)
    : host_(host), program_(program), process_(host.process()) {
  if (process_.state == ProcessInfo::State::kStopped && is_local(process_.pid, program)) {
    process_memory_ = FileDescriptor(
        open(fmt::format("/proc/{}/mem", process_.pid).c_str(), O_RDONLY | O_CLOEXEC));
  }
  std::error_code ignored;
  if (std::filesystem::is_regular_file(process_.core_path, ignored)) {
    core_ = std::make_unique<MappedFile>(process_.core_path);
    segments_ = read_core_segments(core_->descriptor());
    std::ranges::sort(segments_, {},
                      [](const CoreSegment& segment) { return segment.range.begin; });
  }
}

const CoreSegment* AddressSpace::segment_at(uint64_t address) const {
  return find_holder(segments_, address);
}

ByteView AddressSpace::mapped(uint64_t address) const {
  const CoreSegment* segment = segment_at(address);
  if (segment == nullptr || segment->file_offset > core_->bytes().size()) return {};
  const ByteView rest = core_->bytes().subspan(segment->file_offset);
  const ByteView whole = rest.first(std::min<uint64_t>(rest.size(), segment->file_size));
  return whole.subspan(std::min<uint64_t>(whole.size(), address - segment->range.begin));
}

uint64_t AddressSpace::truncated_bytes() const {
  uint64_t lost = 0;
  for (const CoreSegment& segment : segments_)
    lost += segment.file_size - mapped(segment.range.begin).size();
  return lost;
}

size_t AddressSpace::read_own(uint64_t address, std::span<uint8_t> out) {
  if (process_memory_) return read_at(process_memory_, address, out);
  return mapped(address).empty() ? 0 : read_piece(address, out);
}

std::vector<Region> AddressSpace::file_mappings() {
  std::vector<Region> mappings;
  if (process_memory_) {
    std::ranges::copy_if(regions(), std::back_inserter(mappings),
                         [](const Region& region) { return region.name.starts_with('/'); });
  }
  if (!core_) return mappings;
  for (auto& [range, path] : read_core_mappings(core_->descriptor())) {
    // gcore leaves out the segment of code that it does not dump.
    const CoreSegment* segment = segment_at(range.begin);
    mappings.push_back({.range = range,
                        .is_executable = segment == nullptr || segment->is_executable,
                        .name = std::move(path)});
  }
  return mappings;
}

size_t AddressSpace::read_constant(uint64_t address, std::span<uint8_t> out) {
  Module* module = program_.module_at(address);
  if (module == nullptr) return 0;
  const ByteView bytes = module->info->constant_bytes_at(address - module->bias.value_or(0));
  const size_t count = std::min(bytes.size(), out.size());
  std::copy_n(bytes.begin(), count, out.begin());
  return count;
}

size_t AddressSpace::read_piece(uint64_t address, std::span<uint8_t> out) {
  if (segments_.empty()) {
    // Code is left to the debugger, which hides its breakpoints.
    const Region* region = process_memory_ ? region_at(address) : nullptr;
    if (process_memory_ && region == nullptr) return 0;
    if (region != nullptr && !region->is_executable) return read_at(process_memory_, address, out);
    const size_t count = host_.read(address, out);
    return count > 0 || process_.state != ProcessInfo::State::kCore ? count
                                                                    : read_constant(address, out);
  }
  // Through the file and not its mapping, whose pages would count as our memory.
  const ByteView bytes = mapped(address);
  if (bytes.empty()) return read_constant(address, out);
  return read_at(core_->descriptor(), bytes.data() - core_->bytes().data(),
                 out.first(std::min(out.size(), bytes.size())));
}

size_t AddressSpace::read(uint64_t address, std::span<uint8_t> out) {
  size_t done = 0;
  while (process_.is_readable() && done < out.size()) {
    const size_t count = read_piece(address + done, out.subspan(done));
    if (count == 0) break;
    done += count;
  }
  return done;
}

void AddressSpace::read_block(uint64_t address, uint64_t size, Block& block) {
  block.bytes.resize(size);
  block.missing.assign(size, 0);
  for (uint64_t done = 0;
       (done += read(address + done, std::span(block.bytes).subspan(done))) < size;) {
    const uint64_t gap = std::min(size - done, kPage - ((address + done) % kPage));
    std::fill_n(&block.bytes[done], gap, 0);
    std::fill_n(&block.missing[done], gap, 0xff);
    done += gap;
  }
}

std::optional<uint64_t> AddressSpace::read_word(uint64_t address, const Target& target) {
  std::array<uint8_t, 8> buffer{};
  const std::span word = std::span(buffer).first(target.pointer_size);
  if (read(address, word) != word.size()) return std::nullopt;
  return static_cast<uint64_t>(read_unsigned(word, target.order));
}

const std::vector<Region>& AddressSpace::regions() {
  if (regions_) return *regions_;
  if (process_memory_) return regions_.emplace(regions_of_process(process_.pid));
  if (segments_.empty())
    return regions_.emplace(process_.is_readable() ? host_.regions() : std::vector<Region>());
  regions_.emplace();
  for (const CoreSegment& segment : segments_) {
    regions_->push_back({segment.range, segment.is_writable, segment.is_executable});
  }
  return *regions_;
}

const Region* AddressSpace::region_at(uint64_t address) { return find_holder(regions(), address); }

Place AddressSpace::place_of(const Region& region) {
  if (region.is_executable && !region.is_writable) return Place::kCode;
  if (region.name == "[stack]") return Place::kStack;
  if (region.name == "[heap]") return Place::kHeap;
  if (program_.module_at(region.range.end - kPage) != nullptr) return Place::kGlobal;
  // A core's regions have no names, and nor have the stacks of threads.
  if (!stacks_) stacks_ = host_.stacks(0);
  for (const ThreadStack& stack : *stacks_) {
    if (region.range.contains(stack.stack_pointer)) return Place::kStack;
  }
  return region.is_writable && region.name.empty() ? Place::kHeap : Place::kMapped;
}

bool AddressSpace::is_thread_local(uint64_t address) {
  if (!thread_blocks_) {
    thread_blocks_.emplace();
    const DebugInfo* main = program_.module_count() > 0 ? program_.module(0).info.get() : nullptr;
    const uint64_t size = main != nullptr ? main->thread_storage_size() : 0;
    for (const ThreadStack& stack : size != 0 ? host_.stacks(1) : std::vector<ThreadStack>()) {
      if (const auto start = stack.storage_start(size))
        thread_blocks_->push_back({*start, *start + size});
    }
  }
  return std::ranges::any_of(*thread_blocks_,
                             [&](AddressRange block) { return block.contains(address); });
}

Place AddressSpace::place_of(uint64_t address) {
  const Region* region = region_at(address);
  if (program_.module_at(address) == nullptr) {
    if (region == nullptr) return Place::kUnmapped;
    return is_thread_local(address) ? Place::kThreadLocal : place_of(*region);
  }
  const bool is_code = region != nullptr ? region->is_executable : [&] {
    Module& module = *program_.module_at(address);
    const Symbol* symbol = module.info->symbol_at(address - module.bias.value_or(0));
    return symbol != nullptr && symbol->is_function;
  }();
  return is_code ? Place::kCode : Place::kGlobal;
}

std::optional<NamedAddress> AddressSpace::symbol_at(uint64_t address) {
  if (address < kPage) return std::nullopt;
  const auto [entry, is_new] = symbols_.try_emplace(address);
  if (!is_new) return entry->second;
  if (Module* module = program_.module_at(address)) {
    const uint64_t in_file = address - module->bias.value_or(0);
    if (const Symbol* symbol = module->info->symbol_at(in_file)) {
      entry->second = {demangled(symbol->name), in_file - symbol->address};
    }
  } else if (program_.module_count() > 0 && !program_.module(0).info) {
    entry->second = host_.native_symbol(address);
  }
  return entry->second;
}

}  // namespace padlens
