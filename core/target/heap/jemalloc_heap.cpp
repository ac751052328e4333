#include "target/heap/jemalloc_heap.h"

#include <absl/container/flat_hash_set.h>

#include <ranges>

#include "support/error.h"

namespace padlens {
namespace {

class JemallocClasses final : public Allocator {
 public:
  explicit JemallocClasses(std::vector<uint64_t> sizes) : sizes(std::move(sizes)) {}

  uint64_t usable_size(uint64_t request) const override {
    const auto found = std::ranges::lower_bound(sizes, request);
    return found != sizes.end() ? *found : request;
  }
  uint64_t smallest_request(uint64_t usable) const override {
    // Nearly all blocks are of the first few classes.
    const auto found = std::ranges::find_if(sizes, [&](uint64_t size) { return size >= usable; });
    return found != sizes.begin() ? found[-1] + 1 : 0;
  }

  const std::vector<uint64_t> sizes;
};

// One of jemalloc's own objects in memory. Asking for a member that it lacks is an error.
class View {
 public:
  View(Memory& memory, const Type& type, uint64_t address)
      : memory_(&memory), type_(&type.bare()), address_(address) {}

  const Type& type() const { return *type_; }
  uint64_t address() const { return address_; }
  bool has(std::string_view path) const { return field_at(*type_, {path}).has_value(); }
  View member(std::initializer_list<std::string_view> paths) const {
    const std::optional<Member> field = field_at(*type_, paths);
    if (!field) fail("its {} has no member {}", type_->name, *paths.begin());
    return {*memory_, *field->type, address_ + field->offset.floor_bytes()};
  }
  // Of an array, or behind a pointer.
  View operator[](uint64_t index) const {
    const Type* element = type_->pointee ? type_->pointee() : type_->element;
    if (element == nullptr) fail("its {} is no array", type_->name);
    return {*memory_, *element, (type_->pointee ? number() : address_) + (index * element->size)};
  }
  uint64_t number() const { return memory_->number(address_, std::min<uint64_t>(type_->size, 8)); }

 private:
  Memory* memory_;
  const Type* type_;
  uint64_t address_;
};

struct Extent {
  AddressRange range;
  uint64_t record = 0;
  uint64_t bits = 0;
};

// Macros give the places of the fields in an extent's bits, so the debug info does not have them.
// These are those of 5.3, of 5.1 and 5.2, and of 5.0. The size class follows the state.
struct BitPlaces {
  unsigned state;
  unsigned state_width;
};
constexpr BitPlaces kBitPlaces[] = {{17, 3}, {16, 2}, {15, 2}};
constexpr uint64_t kIsSlab = 1 << 12;
// The bits below that one have the number of an arena.
constexpr uint64_t kMostArenas = kIsSlab - 1;

class JemallocReader {
 public:
  JemallocReader(Module& module, Memory& memory, Progress& progress, Heap& heap)
      : module_(module),
        memory_(memory),
        progress_(progress),
        heap_(heap),
        word_(memory.word_size()),
        globals_(module.variables().globals()) {}

  void read() {
    const View table = global({"sz_index2size_tab"});
    std::vector<uint64_t> sizes(table.type().count);
    for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = table[i].number();
    if (sizes.empty() || !std::ranges::is_sorted(sizes)) fail("its size classes are damaged");
    auto classes = std::make_unique<JemallocClasses>(std::move(sizes));
    classes_ = classes.get();
    heap_.allocators.push_back(std::move(classes));
    if (classes_->sizes.front() == 0) return;  // It has not been called yet.
    read_slab_sizes();
    find_extents();
    add_blocks(choose_bit_places());
    release_caches();
    heap_.source_folder = "jemalloc";
    // Its variables would otherwise hold blocks that the program has lost.
    for (const Variable& variable : globals_) {
      const uint64_t address = variable.address.value_or(0) + *module_.bias;
      if (variable.name.starts_with("je_"))
        heap_.bookkeeping.push_back({address, address + variable.type->size});
    }
  }

 private:
  // A build chooses the prefix of these names.
  View global(std::initializer_list<std::string_view> names) {
    for (const Variable& variable : globals_) {
      for (const std::string_view name : names) {
        if (variable.name.ends_with("je_" + std::string(name)) && variable.address)
          return {memory_, *variable.type, *variable.address + *module_.bias};
      }
    }
    fail("its variable {} is not there", *names.begin());
  }

  const Type& type_named(std::initializer_list<std::string> names) {
    for (const std::string& name : names) {
      if (const Type* type = module_.types().definition_of(name)) return *type;
    }
    fail("its type {} is not there", *names.begin());
  }

  void read_slab_sizes() {
    const View bins = global({"bin_infos", "arena_bin_info"});
    for (uint64_t i = 0; i < bins.type().count; ++i)
      slab_sizes_.push_back(bins[i].member({"slab_size"}).number());
  }

  // Each level of the tree has the same number of entries, or the last has twice or half as many.
  void find_extents() {
    View tree = global({"arena_emap_global", "extents_rtree"});
    if (tree.has("rtree")) tree = tree.member({"rtree"});
    const View root = tree.member({"root"});
    const Type& leaf = type_named({"rtree_leaf_elm_s"});
    if (!root[0].has("child")) return read_leaves(root.address(), root.type().count, leaf);
    const uint64_t page = std::ranges::min(slab_sizes_);
    const uint64_t addresses = uint64_t{1} << (word_ == 8 ? 48 : 32);
    const uint64_t leaves = addresses / std::max<uint64_t>(page, 1) / root.type().count;
    if (leaves > 2 * root.type().count) fail("its tree of extents has more than two levels");
    for (uint64_t i = 0; i < root.type().count; ++i) {
      if (const uint64_t child = memory_.word(root.address() + (i * word_)))
        read_leaves(child, leaves, leaf);
    }
    std::ranges::sort(extents_, {}, [](const Extent& extent) { return extent.range.begin; });
  }

  // A leaf starts with the address of a record, and has other data in its top and bottom bits.
  void read_leaves(uint64_t start, uint64_t count, const Type& leaf) {
    const View record(memory_, type_named({"edata_s", "extent_s"}), 0);
    const uint64_t size_offset = record.member({"e_size_esn"}).address();
    const uint64_t address_offset = record.member({"e_addr"}).address();
    const uint64_t flags = record.type().name == "edata_s" && leaf.size == 8 ? 127 : 1;
    bitmap_offset_ = record.member({"e_slab_data.bitmap"}).address();
    add_bookkeeping(start);
    progress_.step("Reading the heap", 0, 0);
    for (uint64_t i = 0; i < count; ++i) {
      const uint64_t at = memory_.word(start + (i * leaf.size)) & ~flags & (UINT64_MAX >> 16);
      if (at == 0 || !records_.insert(at).second) continue;
      add_bookkeeping(at);
      const uint64_t begin = memory_.word(at + address_offset);
      const uint64_t size = memory_.word(at + size_offset) & -kSmallestPage;
      extents_.push_back({{begin, (begin & -kSmallestPage) + size}, at, memory_.number(at, 8)});
    }
  }

  // The whole mapping, as jemalloc does not list all that it has taken.
  void add_bookkeeping(uint64_t address) {
    if (!heap_.bookkeeping.empty() && heap_.bookkeeping.back().contains(address)) return;
    const Region* region = memory_.region_at(address);
    if (region != nullptr && !module_.file_address(address) &&
        owned_regions_.insert(region->range.begin).second)
      heap_.bookkeeping.push_back(region->range);
  }

  static bool is_in_use(const Extent& extent, BitPlaces places) {
    return (extent.bits >> places.state) % (1 << places.state_width) == 0;
  }

  // The size of its blocks, or zero if its size class does not suit it.
  uint64_t block_size(const Extent& extent, BitPlaces places) const {
    const uint64_t index = (extent.bits >> (places.state + places.state_width)) %
                           std::bit_ceil(classes_->sizes.size());
    const uint64_t size = index < classes_->sizes.size() ? classes_->sizes[index] : 0;
    if ((extent.bits & kIsSlab) != 0)
      return index < slab_sizes_.size() && slab_sizes_[index] == extent.range.size() ? size : 0;
    return extent.range.size() - size <= std::ranges::min(slab_sizes_) ? size : 0;
  }

  // The right places are those under which the slabs have the sizes of their classes.
  BitPlaces choose_bit_places() const {
    return std::ranges::max(kBitPlaces, {}, [&](BitPlaces places) {
      return std::ranges::count_if(extents_, [&](const Extent& extent) {
        return (extent.bits & kIsSlab) != 0 && is_in_use(extent, places) &&
               block_size(extent, places) != 0;
      });
    });
  }

  void add_blocks(BitPlaces places) {
    uint64_t damaged_bytes = 0;
    uint64_t first_damage = 0;
    std::erase_if(extents_, [&, end = uint64_t{0}](const Extent& extent) mutable {
      const Region* region = memory_.region_at(extent.range.begin);
      if (region != nullptr && extent.range.begin >= end && extent.range.end > extent.range.begin &&
          memory_.region_at(extent.range.end - 1) != nullptr &&
          (!is_in_use(extent, places) || block_size(extent, places) != 0)) {
        end = extent.range.end;
        return false;
      }
      if (is_in_use(extent, places) && damaged_bytes == 0) first_damage = extent.range.begin;
      if (is_in_use(extent, places)) damaged_bytes += extent.range.size();
      return true;
    });
    if (damaged_bytes != 0)
      heap_.problems.push_back(fmt::format(
          "the heap is corrupt or cut off at the block at {:#x}, so {} of it could not be read",
          first_damage, counted(damaged_bytes, "byte")));
    const auto touch = [](const Extent& left, const Extent& right) {
      return right.range.begin - left.range.end < kSmallestPage;
    };
    for (const auto row : std::views::chunk_by(extents_, touch)) {
      heap_.blocks.open_area({row.front().range.begin, row.back().range.end}, 8, *classes_);
      for (const Extent& extent : row) {
        add_bookkeeping(extent.range.begin);
        if (is_in_use(extent, places)) add_extent(extent, block_size(extent, places));
      }
      heap_.blocks.close_area(row.back().range.end);
    }
  }

  void add_extent(const Extent& extent, uint64_t size) {
    heap_.system_bytes += extent.range.size();
    if ((extent.bits & kIsSlab) == 0) return heap_.blocks.add(extent.range.begin, size);
    const uint64_t bits_in_word = 8 * word_;
    uint64_t free_bits = 0;
    for (uint64_t i = 0; i < extent.range.size() / size; ++i, free_bits >>= 1) {
      if (i % bits_in_word == 0) free_bits = memory_.word(extent.record + bitmap_offset_ + (i / 8));
      if ((free_bits & 1) == 0) heap_.blocks.add(extent.range.begin + (i * size), size);
    }
  }

  // Each arena has a ring of the caches of its threads.
  void release_caches() {
    const View arenas = global({"arenas"});
    const Type& arena_type = type_named({"arena_s"});
    const uint64_t bin_count = global({"nhbins"}).number();
    absl::flat_hash_set<uint64_t> seen;
    for (uint64_t i = 0; i < kMostArenas; ++i) {
      const View arena(memory_, arena_type, arenas[i].number());
      if (arena.address() == 0) continue;
      View link = arena.member({"cache_bin_array_descriptor_ql.qlh_first", "tcache_ql.qlh_first"});
      for (; link.number() != 0 && seen.insert(link.number()).second;
           link = link[0].member({"link.qre_next"})) {
        for (uint64_t bin = 0; bin < std::min<uint64_t>(bin_count, classes_->sizes.size()); ++bin) {
          const bool is_apart = bin >= slab_sizes_.size() && !link[0].has("bins");
          release_bin(is_apart
                          ? link[0].member({"bins_large", "tbins_large"})[bin - slab_sizes_.size()]
                          : link[0].member({"bins", "bins_small", "tbins_small"})[bin]);
        }
      }
    }
    if (seen.empty())
      heap_.problems.emplace_back(
          "jemalloc lists no thread caches, as when it is built with no statistics, so any freed "
          "blocks in them count as in use");
  }

  // A bin is a stack of pointers. From 5.3 on, it keeps only the low bits of where that ends.
  void release_bin(const View& bin) {
    const bool has_head = bin.has("stack_head");
    const uint64_t position = bin.member({"stack_head", "avail"}).number();
    const uint64_t size =
        static_cast<uint16_t>(has_head ? bin.member({"low_bits_empty"}).number() - position
                                       : bin.member({"ncached"}).number() * word_);
    for (uint64_t done = 0; done < size; done += word_) {
      const uint64_t pointer = memory_.word((has_head ? position : position - size) + done);
      if (const auto block = heap_.blocks.block_at(pointer)) heap_.blocks.release(*block);
    }
    // The stacks themselves are in a block that jemalloc took for its own use.
    if (const auto own = heap_.blocks.block_at(position - word_)) heap_.blocks.release(*own);
  }

  Module& module_;
  Memory& memory_;
  Progress& progress_;
  Heap& heap_;
  uint64_t word_;
  std::vector<Variable> globals_;
  const JemallocClasses* classes_ = nullptr;
  std::vector<uint64_t> slab_sizes_;  // By size class.
  uint64_t bitmap_offset_ = 0;
  std::vector<Extent> extents_;
  absl::flat_hash_set<uint64_t> records_;
  absl::flat_hash_set<uint64_t> owned_regions_;
};

}  // namespace

std::string read_jemalloc_heap(Module& module, Memory& memory, Progress& progress, Heap& heap) {
  if (!module.has_types() || !module.bias)
    return "its blocks can be listed only with its debug info, which is not there";
  try {
    JemallocReader(module, memory, progress, heap).read();
    return "";
  } catch (const Error& error) {
    return fmt::format("its blocks can be listed only with the debug info of version 5, and {}",
                       error.what());
  }
}

}  // namespace padlens
