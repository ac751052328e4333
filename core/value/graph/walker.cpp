// The walk goes from the surest evidence to the weakest, and starts again from the top whenever a
// step has found something:
//
//  1. Variables, containers, and typed pointers to blocks of just the right size (pointers.h).
//  2. The other typed pointers: to arrays, to headers, or into larger objects.
//  3. Inference, on the blocks behind `void *`, unions and headers (inference.h).
//  4. A sweep of all other words for pointers, which names holders and feeds inference (sweep.h).
//
// What is left then is unreachable. Only a vtable pointer can still tell its type.
#include "value/graph/walker.h"

#include "support/limits.h"
#include "value/graph/container_reader.h"
#include "value/graph/inference.h"
#include "value/graph/sweep.h"

namespace padlens {
namespace {

class Walker {
 public:
  Walker(Program& program, AddressSpace& space, Progress& progress, std::span<const Hint> hints,
         Population& out)
      : program_(program),
        space_(space),
        out_(out),
        memory_(space.memory()),
        blocks_(out.heap->blocks),
        claims_(space, progress, hints, out),
        vtables_(program, space, out.shapes),
        records_(program, out.shapes),
        fit_(space, blocks_, out.shapes, claims_),
        lengths_(memory_, fit_, out.roots),
        tools_{memory_, blocks_, out.shapes, claims_, vtables_, records_, fit_, lengths_},
        containers_(memory_, blocks_, out.shapes, claims_),
        inference_(tools_),
        pointers_(tools_, inference_),
        sweep_(tools_, pointers_, space, program, out.roots) {}

  void run(const std::vector<ThreadStack>& threads) {
    add_roots();
    exhaust();
    const std::vector<RootRange> ranges = root_ranges(space_, program_, *out_.heap, threads);
    for (const RootRange& root : ranges)
      out_.mapped_bytes += root.kind == RootRange::Kind::kMapping ? root.range.size() : 0;
    if (!claims_.is_all_claimed()) sweep(ranges, threads);
    search_unreachable_blocks();
    out_.near_misses = inference_.near_misses();
    claims_.finish();
    out_.stack_holders = sweep_.stack_holders();
  }

 private:
  void add_roots() {
    absl::flat_hash_set<uint64_t> seen;
    std::vector<const Root*> in_registers;
    // The last one added is walked first, and a local may not be set yet. So globals come last.
    for (const Root& root : out_.roots) {
      const Shape& shape = out_.shapes.of(element_type(*root.type));
      if (root.type->size == 0 || shape.size() == 0 ||
          (root.address && !seen.insert(*root.address).second))
        continue;
      if (root.address && !memory_.bytes(*root.address, 1).empty()) {
        claims_.add_variable({*root.address, *root.address + root.type->size}, shape,
                             claims_.through({}, root.name));
      } else if (!root.address && !root.content.bytes.empty()) {
        in_registers.push_back(&root);
      } else if (!shape.is_plain()) {
        ++out_.unread_variables;
      }
    }
    claims_.sort_variables();
    drain();
    for (const Root* root : in_registers) follow_registers(*root);
  }

  // The compiler may keep a pointer, or the members of a small object, in registers.
  void follow_registers(const Root& root) {
    const Shape& shape = out_.shapes.of(*root.type);
    for (Site& site :
         claims_.route(&shape, Form::kArray, 0, claims_.through({}, root.name)).sites) {
      const Container& container = site.slot->container;
      if (site.kind == Slot::Kind::kPointer) {
        if (const uint64_t pointer = root.word_at(site.offset).value_or(0))
          pointers_.follow({pointer, &site});
      } else if (site.kind == Slot::Kind::kContainer &&
                 container.kind == Container::Kind::kVector) {
        const std::optional<uint64_t> begin = root.word_at(site.offset + container.first);
        const std::optional<uint64_t> end = root.word_at(site.offset + container.second);
        if (begin && end) containers_.add_vector({*begin, *end}, site);
      }
    }
  }

  void visit(uint64_t address, Route& route) {
    for (Site& site : route.sites) {
      if (site.kind > Slot::Kind::kUnion) {
        containers_.add_elements(address, site);
      } else if (const uint64_t pointer = memory_.word(address + site.offset); pointer != 0) {
        // What lies near the object was mostly just looked at.
        const bool is_near = pointer - address + kSmallestPage < 2 * kSmallestPage;
        is_near ? pointers_.follow({pointer, &site, address})
                : follow_soon({pointer, &site, address});
      }
    }
  }

  // Nearly every pointer misses the cache twice: for its block's number, and then for that block's
  // label. So several wait here while those are fetched.
  void follow_soon(const Lead& lead) {
    if (leads_taken_ + leads_.size() == leads_added_) follow_oldest();
    blocks_.prefetch(lead.pointer);
    // Only a pointer that does not prove its block leads to a look at that block now.
    if (lead.site->usual_size == 0) memory_.prefetch(lead.pointer);
    if (leads_added_ - leads_taken_ >= leads_.size() / 2)
      claims_.prefetch_mark(leads_[(leads_added_ - (leads_.size() / 2)) % leads_.size()].pointer);
    leads_[leads_added_++ % leads_.size()] = lead;
  }

  void follow_oldest() { pointers_.follow(leads_[leads_taken_++ % leads_.size()]); }

  void drain() {
    while (true) {
      if (const auto [address, route] = claims_.take_pending(); route != nullptr) {
        visit(address, *route);
      } else if (leads_taken_ != leads_added_) {
        follow_oldest();
      } else if (!containers_.flush()) {
        return;
      }
    }
  }

  void exhaust() {
    drain();
    while (pointers_.settle_next() || inference_.judge_next(pointers_) || sweep_.sweep_next())
      drain();
  }

  void sweep_roots(const std::vector<RootRange>& ranges, const std::vector<ThreadStack>& threads) {
    uint64_t skipped = 0;
    for (const RootRange& root : ranges) {
      if (claims_.is_all_claimed()) return;
      // A process's memory has to be copied, and a mapping this large is mostly untouched.
      if (root.range.size() > limits::kSweptMapping &&
          memory_.source().mapped(root.range.begin).empty()) {
        skipped += root.range.size();
        continue;
      }
      sweep_.sweep(root);
      exhaust();
    }
    for (const ThreadStack& thread : threads) sweep_.sweep_registers(thread);
    exhaust();
    if (skipped != 0)
      out_.problems.push_back(fmt::format(
          "{} of very large mappings were not searched, so the blocks that only they hold count as "
          "unreachable",
          counted(skipped, "byte")));
  }

  // A member is a better holder than a stack, so the heap is swept first. But if very little is
  // left, that mostly belongs to libraries, and then the heap need not be swept at all.
  void sweep(const std::vector<RootRange>& ranges, const std::vector<ThreadStack>& threads) {
    sweep_.start();
    const bool is_little_left = claims_.unclaimed_bytes() < blocks_.bytes_in_use() / 500;
    if (is_little_left) sweep_roots(ranges, threads);
    if (!claims_.is_all_claimed()) sweep_.sweep_heap();
    exhaust();
    if (!is_little_left) sweep_roots(ranges, threads);
  }

  // Whole blocks first, as one of them may have the vector that another belongs to.
  void search_unreachable_blocks() {
    for (const bool is_first_pass : {true, false}) {
      if (vtables_.empty() || claims_.is_all_claimed()) break;
      blocks_.for_each([&](const HeapBlock& block) {
        if (claims_.is_claimed(block.number)) return;
        const uint64_t first = memory_.word(block.range.begin);
        const Shape* shape = vtables_.covers(first) ? vtables_.at(first).shape : nullptr;
        if (is_first_pass && (shape == nullptr || block.size() >= 2 * shape->size() + 16)) return;
        sweep_.search_vtables(block);
        drain();
      });
      exhaust();
    }
  }

  Program& program_;
  AddressSpace& space_;
  Population& out_;
  Memory& memory_;
  const BlockList& blocks_;
  Claims claims_;
  VtableIndex vtables_;
  RecordIndex records_;
  Fit fit_;
  Lengths lengths_;
  WalkTools tools_;
  ContainerReader containers_;
  Inference inference_;
  PointerFollower pointers_;
  Sweep sweep_;
  std::array<Lead, 32> leads_{};
  uint64_t leads_added_ = 0;
  uint64_t leads_taken_ = 0;
};

// What the gaps in the roots may have cost, as the end of a sentence.
std::string cost_of_unread_roots(const Population& population) {
  uint64_t bytes = 0;
  if (population.stack_holders.empty()) return "";
  population.heap->blocks.for_each([&](const HeapBlock& block) {
    const Label& label = population.labels[population.marks.label_of(block.number)];
    if (label.shape == nullptr && population.stack_holders.contains(label.origin.holder))
      bytes += block.size();
  });
  return fmt::format(". Only stacks lead to {} of heap with no type, which may be theirs",
                     counted(bytes, "byte"));
}

void note_unread_roots(const std::vector<ThreadStack>& threads, Program& program, Population& out) {
  std::vector<std::string> gaps;
  for (const ThreadStack& thread : threads) {
    const bool ends_nowhere =
        thread.frames.empty() || program.module_at(thread.frames.back().pc) == nullptr;
    if (thread.is_cut_short || ends_nowhere || thread.frames.size() >= limits::kCensusFrames)
      gaps.push_back(fmt::format(
          "the stack of thread {} was unwound for only {}, so its outer locals are not counted",
          thread.id, counted(thread.frames.size(), "frame")));
  }
  if (out.unread_variables != 0)
    gaps.push_back(fmt::format("skipped {} that could not be read",
                               counted(out.unread_variables, "variable")));
  if (!gaps.empty()) gaps.back() += cost_of_unread_roots(out);
  out.problems.append_range(gaps);
}

}  // namespace

void walk(Host& host, Program& program, AddressSpace& space, Progress& progress,
          std::span<const Hint> hints, Population& population) {
  population.heap = &space.whole_heap();
  population.shapes.ignore_folder(population.heap->source_folder);
  const std::vector<ThreadStack> threads = host.stacks(limits::kCensusFrames);
  population.roots = find_roots(threads, program, space);
  Walker(program, space, progress, hints, population).run(threads);
  population.problems.append_range(population.heap->problems);
  note_unread_roots(threads, program, population);
}

}  // namespace padlens
