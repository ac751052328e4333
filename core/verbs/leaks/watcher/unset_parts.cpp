#include "verbs/leaks/watcher/unset_parts.h"

#include "model/holders.h"

namespace padlens {
namespace {

// Shorter matches in data happen by chance.
constexpr uint64_t kTelling = 4;

bool is_reserved(std::string path) {
  path.erase(0, path.rfind('.') + 1);
  std::ranges::transform(path, path.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  const std::string_view name =
      std::string_view(path).substr(std::min(path.size(), path.find_first_not_of('_')));
  const auto starts = [&](std::string_view word) {
    return name.starts_with(word) &&
           (name.size() == word.size() || std::isalpha(name[word.size()]) == 0);
  };
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"pad", "padding", "reserved", "rsvd", "resv",
                                              "unused", "spare", "filler"},
      starts);
}

class PartFinder {
 public:
  PartFinder(const Type& type, uint64_t start, ByteView bytes)
      : type_(type), start_(start), bytes_(bytes) {}

  void add_run(uint64_t first, uint64_t end) {
    for (uint64_t at = first; at < end;) {
      const std::vector<Holder> holders = holders_of(type_, Bits::of_bytes(at));
      if (holders.empty()) return;
      if (holders[0].in_union && holders[0].type != nullptr) {
        at = add_in_union(at, end, holders);
        continue;
      }
      const Holder& holder = holders[0];
      const uint64_t stop = std::max(at + 1, std::min(end, holder.range.end().floor_bytes()));
      if (holder.range.end().floor_bytes() > at) add_in(holder, at, stop);
      at = stop;
    }
  }

  std::vector<Unset> take() { return std::move(parts_); }

 private:
  void add(UnsetKind kind, std::string name, uint64_t first, uint64_t end, bool holds_no_data) {
    // Elements of one array make one part.
    const auto stem = [](const std::string& path) {
      return path.ends_with(']') ? path.substr(0, path.rfind('[')) : path;
    };
    if (!parts_.empty() && parts_.back().kind == kind &&
        parts_.back().first + parts_.back().count == first &&
        stem(parts_.back().name) == stem(name)) {
      first = parts_.back().first;
      name = stem(name);
      parts_.pop_back();
    }
    parts_.push_back({kind, std::move(name), first, end - first,
                      BitRange::of_bytes(first, end - first), holds_no_data});
  }

  void add_in(const Holder& holder, uint64_t first, uint64_t end) {
    const bool reaches_start = first <= std::max(holder.range.offset.ceil_bytes(), start_);
    const bool reaches_end =
        end >= std::min<uint64_t>(holder.range.end().floor_bytes(), start_ + bytes_.size());
    if (holder.type == nullptr) {
      if (!(reaches_start && reaches_end) && end - first < kTelling) return;
      add(UnsetKind::kPadding, holder.text(), first, end, true);
      if (first == holder.range.offset.ceil_bytes() && end == holder.range.end().floor_bytes())
        parts_.back().range = holder.range;
    } else if (reaches_start && reaches_end) {
      const bool reserved = is_reserved(holder.path);
      add(reserved ? UnsetKind::kReservedMember : UnsetKind::kMember, holder.path, first, end,
          reserved);
    } else if (holder.type->is(Kind::kArray)) {
      const uint64_t text_start = std::max(holder.range.first_byte(), start_);
      const std::string_view before =
          as_chars(bytes_.subspan(text_start - start_, first - text_start));
      const bool follows_text = before.ends_with('\0') &&
                                is_text(before.substr(0, before.find('\0'))) &&
                                holder.type->bare().element->is(Kind::kCharacter);
      if (reaches_end && follows_text)
        add(UnsetKind::kStringTail, holder.path + " after its NUL", first, end, true);
    }
  }

  // Nothing says which member is active, so the run may start only where some member ends.
  uint64_t add_in_union(uint64_t first, uint64_t end, const std::vector<Holder>& holders) {
    const auto is_bound = [&](uint64_t byte) {
      const auto ends_here = [&](const Holder& holder) {
        return holder.range.end().ceil_bytes() == byte ||
               (holder.type != nullptr && holder.type->is(Kind::kArray) &&
                bytes_[byte - 1 - start_] == 0);
      };
      return byte == start_ ||
             std::ranges::any_of(holders_of(type_, Bits::of_bytes(byte) - Bits(1)), ends_here);
    };
    uint64_t stop = first;
    for (std::vector<Holder> next = holders; stop < end && !next.empty() && next[0].in_union;
         next = holders_of(type_, Bits::of_bytes(stop))) {
      stop = std::min(
          end, std::ranges::max(next, {}, [](const Holder& holder) { return holder.range.end(); })
                   .range.end()
                   .ceil_bytes());
    }
    uint64_t last = stop;
    while (first < last && !is_bound(first)) ++first;
    while (first < last && last < start_ + bytes_.size() && !is_bound(last)) --last;
    const std::string& path = holders[0].path;
    if (first < last)
      add(UnsetKind::kUnionTail,
          path.find('.') != std::string::npos ? "the rest of " + path.substr(0, path.rfind('.'))
                                              : "the rest of the union",
          first, last, false);
    return stop;
  }

  const Type& type_;
  uint64_t start_;
  ByteView bytes_;
  std::vector<Unset> parts_;
};

}  // namespace

std::vector<Unset> unset_parts(const Type& type, uint64_t start, ByteView bytes,
                               const std::vector<bool>& matches) {
  PartFinder finder(type, start, bytes);
  for (size_t at = 0; at < matches.size(); ++at) {
    const size_t first = at;
    while (at < matches.size() && matches[at]) ++at;
    if (at > first) finder.add_run(start + first, start + at);
  }
  return finder.take();
}

Unset untyped_part(ByteView bytes, uint64_t first, uint64_t count) {
  constexpr uint64_t kLookAround = 8;
  // A long run gives up the bytes at its ends that are in doubt.
  const uint64_t doubt = count >= 10 ? 3 : 0;
  // Beside text or small numbers no byte can pass for poison. Beside anything else one might.
  const auto is_noisy = [](ByteView around) {
    return std::ranges::any_of(around, [](uint8_t byte) { return byte >= 0x80; });
  };
  const uint64_t before = std::min(first, kLookAround);
  const uint64_t lead = is_noisy(bytes.subspan(first - before, before)) ? doubt : 0;
  const uint64_t trail =
      is_noisy(bytes.subspan(first + count,
                             std::min<uint64_t>(bytes.size() - first - count, kLookAround)))
          ? doubt
          : 0;
  const uint64_t kept = count - std::min(count, lead + trail);
  return {UnsetKind::kBytes, "bytes that were never written", first + lead, kept,
          BitRange::of_bytes(first + lead, kept)};
}

}  // namespace padlens
