#include "verbs/leaks/watcher/examiner.h"

#include <fcntl.h>

#include "abi/targets.h"
#include "support/hash.h"
#include "verbs/leaks/watcher/sink_frames.h"

namespace padlens {
namespace {

// Not a device, nor a ring of the kernel's, nor our own table.
bool is_shared_storage(const Region& region, const Executable& executable) {
  const std::string& name = region.name;
  const bool is_device =
      name.starts_with("/dev/") && !name.starts_with("/dev/zero") && !name.starts_with("/dev/shm/");
  return region.is_shared && region.is_writable && name.starts_with('/') && !is_device &&
         !executable.is_shared_file(name);
}

// The pages that the process has touched, in pieces that are small enough to examine.
std::vector<AddressRange> touched_pieces(uint64_t thread, AddressRange range) {
  const FileDescriptor page_map(
      open(fmt::format("/proc/{}/pagemap", thread).c_str(), O_RDONLY | O_CLOEXEC));
  const uint64_t page_size = getpagesize();
  constexpr unsigned kPresentOrSwapped = 62;
  std::vector<AddressRange> pieces;
  std::vector<uint64_t> entries(std::min<uint64_t>((range.size() / page_size) + 1, 1 << 16));
  for (uint64_t start = range.begin; start < range.end; start += entries.size() * page_size) {
    read_at(page_map, start / page_size * sizeof entries[0],
            {reinterpret_cast<uint8_t*>(entries.data()), entries.size() * sizeof entries[0]});
    for (uint64_t i = 0, page = start; i < entries.size() && page < range.end;
         ++i, page += page_size) {
      if (entries[i] >> kPresentOrSwapped == 0) continue;
      if (pieces.empty() || pieces.back().end != page ||
          pieces.back().size() == protocol::kExaminedBytes)
        pieces.push_back({page, page});
      pieces.back().end += page_size;
    }
  }
  return pieces;
}

bool has_run(const protocol::Shared& shared, ByteView bytes, size_t length) {
  for (size_t at = 0; at + length <= bytes.size(); ++at) {
    if (shared.run_at(&bytes[at], length) == length) return true;
  }
  return false;
}

// Leaves out what the sink does not use. Returns whether anything is left.
bool fit_to_use(Finding& finding, protocol::Use use) {
  // A comparison may end before it gets to bytes that are no hole of any type.
  if (use == protocol::Use::kCompared && finding.parts.front().kind == UnsetKind::kBytes)
    finding.is_leak = false;
  if (use == protocol::Use::kPartlyRead)
    std::erase_if(finding.parts,
                  [](const UnsetPart& part) { return part.kind != UnsetKind::kPadding; });
  return !finding.parts.empty();
}

}  // namespace

protocol::Verdict Examiner::examine(Executable& executable, const protocol::Question& asked,
                                    const std::shared_ptr<ProcessMemory>& process) {
  const protocol::BufferAtSink& question = asked.buffer;
  Program& program = executable.program();
  Memory memory(process, target_named(protocol::kTriple));
  std::vector<Frame> frames = frames_at_sink(question, program, memory);
  // A named sink's own frame is on the path, but is no part of the backtrace.
  const bool is_named = question.sink[0] == '\0';
  const size_t sink_frames = is_named && !frames.empty() ? 1 : 0;
  protocol::Verdict verdict{.path =
                                path_through(program, frames, sink_frames + protocol::kPathDepth)};
  const bool is_library_sink =
      is_named && executable.instrumenter.is_library_sink(question.named_sink);
  if (is_library_sink && frames.size() > 1) {
    const Module* library = program.module_at(frames[0].pc);
    verdict.is_internal =
        library != nullptr && library->is_system() && library == program.module_at(frames[1].pc);
    if (verdict.is_internal) return verdict;
  }
  frames.erase(frames.begin(), frames.begin() + static_cast<ptrdiff_t>(sink_frames));
  const SinkCall call(executable, memory, std::move(frames));
  const Occasion occasion{
      question, call,
      is_named
          ? executable.instrumenter.sink_name(question.named_sink)
          : std::string(question.sink.data(), strnlen(question.sink.data(), question.sink.size())),
      is_library_sink};
  if (options_.notes_reached_paths)
    reached_paths_.insert(path_name(occasion.sink, call.backtrace()));

  const size_t unshown = log_.unshown_count();
  if (asked.kind == protocol::Question::Kind::kMappingsAtSink) {
    for (const Region& region : process->regions()) {
      const AddressRange range{
          std::max(region.range.begin, question.buffer / getpagesize() * getpagesize()),
          std::min(region.range.end, question.buffer + question.length)};
      if (range.begin < range.end && is_shared_storage(region, executable))
        examine_mapping(region, range, asked.thread, occasion);
    }
  } else {
    uint64_t path = 0;
    for (const protocol::PathStep& step : verdict.path.steps) path = mix(path, step.return_address);
    const uint64_t start = question.buffer + question.examined_from;
    const std::vector<uint8_t> bytes = memory.read_up_to(
        start,
        std::min<uint64_t>(question.length - question.examined_from, protocol::kExaminedBytes));
    BufferVerdict analysis = analyse_buffer(
        {start, bytes, executable.noisy_paths.contains(path), question.near_misses}, call);
    if (analysis.saw_random_padding) executable.noisy_paths.insert(path);
    record(std::move(analysis), occasion, verdict);
  }
  verdict.should_stop = log_.unshown_count() > unshown;
  return verdict;
}

// The first pieces are analysed on any sign of poison, and later ones only on a long run.
void Examiner::examine_mapping(const Region& region, AddressRange range, uint64_t thread,
                               Occasion occasion) {
  constexpr uint64_t kBudget = uint64_t{1} << 30;
  constexpr uint64_t kMapCostsOneIn = 128;
  constexpr unsigned kFirstPieces = 64;
  constexpr unsigned kMostPieces = 400;
  constexpr size_t kLongRun = 9;
  uint64_t& spent = mapped_bytes_read_.at(occasion.sink == "msync" ? 1 : 0);
  const auto can_afford = [&](uint64_t size) {
    if (size <= kBudget - spent && pieces_analysed_ < kMostPieces) {
      spent += size;
      return true;
    }
    totals_.notes.insert(
        fmt::format("a part of the shared mappings at {}: there was too much in them to examine",
                    occasion.sink));
    return false;
  };
  if (!can_afford(range.size() / kMapCostsOneIn)) return;
  const bool is_file = !region.name.ends_with("(deleted)");
  occasion.mapping = is_file ? "the mapping of " + region.name : "shared memory";
  std::vector<uint8_t> bytes;
  for (const AddressRange piece : touched_pieces(thread, range)) {
    if (!can_afford(piece.size())) return;
    bytes.resize(piece.size());
    bytes.resize(occasion.call.memory().source().read(piece.begin, bytes));
    if (!has_run(occasion.call.executable().poison.shared(), bytes,
                 pieces_analysed_ < kFirstPieces ? 1 : kLongRun))
      continue;
    ++pieces_analysed_;
    occasion.offset = piece.begin - region.range.begin;
    protocol::Verdict unused{};
    record(analyse_buffer({.address = piece.begin, .bytes = bytes}, occasion.call), occasion,
           unused);
  }
}

void Examiner::record(BufferVerdict analysis, const Occasion& occasion,
                      protocol::Verdict& verdict) {
  const auto add = [&](protocol::Probe probe) {
    probe.offset += occasion.question.examined_from;
    if (verdict.probe_count < verdict.probes.size())
      verdict.probes.at(verdict.probe_count++) = probe;
  };
  Executable& executable = occasion.call.executable();
  const std::vector<CallSite> backtrace =
      analysis.findings.empty() ? std::vector<CallSite>() : occasion.call.backtrace();
  for (ProbedFinding& probed : analysis.findings) {
    Finding& finding = probed.finding;
    if (!fit_to_use(finding, occasion.question.use)) continue;
    for (UnsetPart& part : finding.parts)
      part.range.offset += Bits::of_bytes(finding.type == nullptr ? occasion.offset : 0);
    finding.sink = occasion.sink;
    finding.backtrace = backtrace;
    finding.origin = occasion.call.origin_of(probed.phase, finding.type);
    if (occasion.question.use == protocol::Use::kGathered && log_.has_seen_elsewhere(finding)) {
      verdict.is_internal = true;
      continue;
    }
    finding.process = executable.path;
    finding.is_in_first_process = executable.path == first_executable;
    finding.is_in_mapping = !occasion.mapping.empty();
    if (finding.is_in_mapping) {
      finding.copied_into = occasion.mapping;
      finding.storage = finding.origin.storage.value_or(finding.storage);
      finding.function = finding.origin.site().function;
    }
    const bool is_leak = finding.is_leak;
    const uint16_t number = log_.add(std::move(finding));
    executable.has_findings = true;
    // One entry point of a library may end by jumping to another.
    verdict.is_internal |= occasion.is_library_sink && log_.all()[number].sink != occasion.sink;
    if (verdict.is_internal && occasion.is_library_sink) continue;
    for (protocol::Probe& probe : probed.probes) {
      probe.finding = number;
      if (is_leak) add(probe);
    }
  }
  for (const protocol::Probe& tripwire : analysis.tripwires) add(tripwire);
}

}  // namespace padlens
