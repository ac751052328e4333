#include "abi/targets.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <bit>
#include <map>
#include <mutex>

#include "support/error.h"
#include "support/text.h"

namespace padlens {
namespace {

constexpr std::string_view kX86Cost =
    "a second access where it crosses a cache line; an atomic one locks the bus, and an aligned "
    "SSE move faults";
constexpr std::string_view kArm64Cost =
    "a second access where it crosses a cache line; an atomic one or one to device memory faults";
constexpr std::string_view kArmCost =
    "a fault on Cortex-M0 and for LDRD, LDM and floating point; elsewhere two accesses";
constexpr std::string_view kRiscvCost =
    "a trap on many cores, which firmware emulates hundreds of times more slowly, or a fault";
constexpr std::string_view kMipsCost =
    "a trap, which Linux emulates hundreds of times more slowly, or two accesses";
constexpr std::string_view kS390Cost =
    "a second access where it crosses a cache line; a compare-and-swap faults";
constexpr std::string_view kOtherCost = "two accesses on some processors and a fault on others";

// clang-format off
constexpr std::array kCompared = {
    Target{.name = "x86_64-linux-gnu", .va_list_words = 3, .long_double_format = FloatFormat::kX87,
           .misaligned_cost = kX86Cost},
    Target{.name = "i386-linux-gnu", .pointer_size = 4, .long_size = 4, .time_size = 4,
           .eight_byte_align = 4, .max_bit_int_align = 4, .long_double_size = 12,
           .long_double_align = 4,
           .long_double_format = FloatFormat::kX87, .max_atomic_size = 8,
           .misaligned_cost = kX86Cost},
    Target{.name = "x86_64-linux-android", .va_list_words = 3, .misaligned_cost = kX86Cost},
    Target{.name = "i386-linux-android", .pointer_size = 4, .long_size = 4, .time_size = 4,
           .eight_byte_align = 4, .max_bit_int_align = 4, .long_double_size = 8,
           .long_double_align = 4, .max_atomic_size = 8, .misaligned_cost = kX86Cost},
    Target{.name = "aarch64-linux-gnu", .va_list_words = 4, .max_bit_int_align = 16,
           .max_vector_align = 16,
           .char_is_signed = false, .unnamed_bitfields_align = true,
           .misaligned_cost = kArm64Cost},
    Target{.name = "arm64-apple-macos", .max_bit_int_align = 16, .long_double_size = 8,
           .long_double_align = 8,
           .max_vector_align = 16, .cxx11_pod = true, .cache_line = 128,
           .misaligned_cost = kArm64Cost},
    Target{.name = "arm-none-eabi", .pointer_size = 4, .long_size = 4, .sixteen_byte_align = 8,
           .long_double_size = 8, .long_double_align = 8, .max_vector_align = 8,
           .max_atomic_size = 8, .char_is_signed = false, .unnamed_bitfields_align = true,
           .cache_line = 32, .misaligned_cost = kArmCost},
    Target{.name = "arm-none-eabi-gcc", .pointer_size = 4, .long_size = 4, .sixteen_byte_align = 8,
           .long_double_size = 8, .long_double_align = 8, .max_vector_align = 8,
           .max_atomic_size = 8, .char_is_signed = false, .short_enums = true,
           .unnamed_bitfields_align = true, .cache_line = 32, .misaligned_cost = kArmCost},
    Target{.name = "riscv32-unknown-elf", .pointer_size = 4, .long_size = 4,
           .char_is_signed = false, .misaligned_cost = kRiscvCost},
    Target{.name = "riscv64-linux-gnu", .char_is_signed = false, .misaligned_cost = kRiscvCost},
    Target{.name = "s390x-linux-gnu", .order = ByteOrder::kBig, .va_list_words = 4,
           .sixteen_byte_align = 8, .long_double_align = 8, .char_is_signed = false,
           .cache_line = 256, .misaligned_cost = kS390Cost},
    Target{.name = "mips-linux-gnu", .order = ByteOrder::kBig, .pointer_size = 4, .long_size = 4,
           .time_size = 4, .long_double_size = 8, .long_double_align = 8, .max_atomic_size = 4,
           .cache_line = 32, .misaligned_cost = kMipsCost},
    Target{.name = "mipsel-linux-gnu", .pointer_size = 4, .long_size = 4, .time_size = 4,
           .long_double_size = 8, .long_double_align = 8, .max_atomic_size = 4, .cache_line = 32,
           .misaligned_cost = kMipsCost},
    Target{.name = "msp430", .pointer_size = 2, .int_size = 2, .long_size = 4, .wchar_size = 2,
           .time_size = 4, .max_scalar_align = 2, .long_double_size = 8, .max_atomic_size = 0,
           .misaligned_cost = "a wrong value, as a word is read from the even address below"},
    Target{.name = "avr", .pointer_size = 2, .int_size = 2, .long_size = 4, .double_size = 4,
           .wchar_size = 2, .time_size = 4, .max_scalar_align = 1, .long_double_size = 4,
           .max_atomic_size = 0, .misaligned_cost = "nothing, as every access is of one byte"},
    Target{.name = "x86_64-windows-msvc", .long_size = 4, .wchar_size = 2, .long_double_size = 8,
           .long_double_align = 8, .record_abi = RecordAbi::kMicrosoft, .ms_bitfields = true,
           .misaligned_cost = kX86Cost},
    Target{.name = "i386-windows-msvc", .pointer_size = 4, .long_size = 4, .wchar_size = 2,
           .long_double_size = 8, .long_double_align = 8, .max_atomic_size = 8,
           .record_abi = RecordAbi::kMicrosoft, .ms_bitfields = true, .misaligned_cost = kX86Cost},
    Target{.name = "x86_64-windows-gnu", .long_size = 4, .wchar_size = 2,
           .long_double_format = FloatFormat::kX87, .ms_bitfields = true,
           .misaligned_cost = kX86Cost},
};

// Files of these are read, but they are no choice for a what-if.
constexpr std::array kReadOnly = {
    Target{.name = "x86_64-apple-macos", .long_double_format = FloatFormat::kX87,
           .max_vector_align = 16, .misaligned_cost = kX86Cost},
    Target{.name = "aarch64-windows-msvc", .long_size = 4, .wchar_size = 2, .long_double_size = 8,
           .long_double_align = 8, .max_vector_align = 16, .record_abi = RecordAbi::kMicrosoft,
           .ms_bitfields = true, .misaligned_cost = kArm64Cost},
    Target{.name = "x32-linux-gnu", .pointer_size = 4, .long_size = 4,
           .long_double_format = FloatFormat::kX87, .misaligned_cost = kX86Cost},
    Target{.name = "ppc64le-linux-gnu", .long_double_format = FloatFormat::kDoubleDouble,
           .char_is_signed = false, .cache_line = 128, .misaligned_cost = kOtherCost},
};

constexpr std::array kGeneric = {
    Target{.name = "64-bit little-endian", .misaligned_cost = kOtherCost},
    Target{.name = "64-bit big-endian", .order = ByteOrder::kBig, .misaligned_cost = kOtherCost},
    Target{.name = "32-bit little-endian", .pointer_size = 4, .long_size = 4,
           .misaligned_cost = kOtherCost},
    Target{.name = "32-bit big-endian", .order = ByteOrder::kBig, .pointer_size = 4, .long_size = 4,
           .misaligned_cost = kOtherCost},
};
// clang-format on

struct Triple {
  std::string architecture;
  std::string_view system;

  bool operator==(const Triple&) const = default;
};

Triple parse_triple(std::string_view spelled) {
  std::string text(trimmed(spelled));
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  if (text.starts_with("x86-64")) text[3] = '_';
  const auto has = [&](std::string_view part) { return text.find(part) != std::string::npos; };
  std::string arch = text.substr(0, text.find('-'));
  if (arch == "amd64" || arch == "x64") arch = "x86_64";
  if (arch == "x86" || (arch.size() == 4 && arch[0] == 'i' && arch.ends_with("86"))) arch = "i386";
  if (arch.starts_with("arm64")) arch = "aarch64";
  if ((arch.starts_with("arm") || arch.starts_with("thumb")) && !has("eb-")) arch = "arm";
  if (arch.starts_with("riscv")) arch.resize(std::string_view("riscv64").size());
  if (arch == "powerpc64le") arch = "ppc64le";
  if (arch == "systemz") arch = "s390x";
  if (has("x32")) arch = "x32";
  if (has("android") && arch != "aarch64") return {arch, "android"};
  if (arch == "arm" && has("eabi") && !has("linux") && text.ends_with("gcc")) return {arch, "gcc"};
  if (has("mingw") || has("windows-gnu")) return {arch, "mingw"};
  if (has("windows") || has("win32") || has("msvc")) return {arch, "msvc"};
  if (has("apple") || has("darwin") || has("macos")) return {arch, "apple"};
  const bool system_v = !has("-") || has("linux") || has("elf") || has("eabi") || has("bsd") ||
                        has("unknown") || has("none") || text.ends_with("-");
  return {arch, system_v ? "elf" : "other"};
}

const Target* find_in(std::span<const Target> targets, std::string_view triple) {
  const Triple wanted = parse_triple(triple);
  const auto found = std::ranges::find_if(
      targets, [&](const Target& target) { return parse_triple(target.name) == wanted; });
  return found == targets.end() ? nullptr : &*found;
}

uint32_t scalar_alignment(uint64_t size, const Target& target) {
  if (size == 8) return target.eight_byte_align;
  if (size >= 16) return target.sixteen_byte_align;
  return std::max<uint64_t>(size & -size, 1);
}

}  // namespace

std::span<const Target> compared_targets() { return kCompared; }

const Target* find_target(std::string_view triple) { return find_in(kCompared, triple); }

const Target& target_named(std::string_view triple) {
  if (const Target* target = find_target(triple)) return *target;
  std::vector<std::string_view> names;
  for (const Target& target : kCompared) names.push_back(target.name);
  fail("unknown ABI '{}'. The choices are {}.", triple, fmt::join(names, ", "));
}

const Target& target_of_file(std::string_view triple, unsigned pointer_size, ByteOrder order) {
  for (const Target* target : {find_target(triple), find_in(kReadOnly, triple)}) {
    // A machine with 16-bit pointers has 32-bit files.
    if (target != nullptr && std::max<unsigned>(target->pointer_size, 4) == pointer_size &&
        target->order == order) {
      return *target;
    }
  }
  return kGeneric.at((pointer_size == 8 ? 0 : 2) + (order == ByteOrder::kBig ? 1 : 0));
}

const Target& with_byte_order(const Target& target, ByteOrder order) {
  if (target.order == order) return target;
  static std::mutex lock;
  static std::map<std::pair<std::string_view, ByteOrder>, Target> copies;
  Target copy = target;
  copy.order = order;
  copy.is_reversed = !target.is_reversed;
  const std::scoped_lock hold(lock);
  return copies.try_emplace({target.name, order}, copy).first->second;
}

uint64_t bit_int_size(uint32_t width, const Target& target) {
  const uint64_t bytes = Bits(width).ceil_bytes();
  return round_up(bytes, std::min<uint64_t>({std::bit_ceil(bytes), target.max_bit_int_align,
                                             target.max_scalar_align}));
}

void set_unrecorded_width(Type& type) {
  type.least_width = type.most_width = type.bits().count();
  while (type.least_width > 1 && bit_int_size(type.least_width - 1, *type.target) == type.size)
    --type.least_width;
  type.spelled_before = fmt::format("{}({} /* at most */)", type.name, type.most_width);
  type.why_opaque =
      "this compiler does not record the width of a _BitInt, so its top bits may be padding (gcc "
      "and clang 22 do)";
}

void set_natural_alignment(Type& type) {
  const Target& target = *type.target;
  if (type.is_vector) {
    type.align = std::clamp<uint64_t>(std::bit_floor(type.size), 1, target.max_vector_align);
  } else if (type.element != nullptr) {
    type.align = type.element->align;
  } else if (type.is_bit_precise) {
    type.align = std::min<uint64_t>(std::bit_ceil(type.size), target.max_bit_int_align);
  } else if (type.is_pointer() || type.kind == Kind::kMemberPointer) {
    type.align = std::clamp<uint64_t>(std::bit_floor(type.size), 1, target.pointer_size);
  } else if (type.kind == Kind::kFloat && type.size == target.long_double_size &&
             type.float_format == target.long_double_format && type.size > 8) {
    type.align = target.long_double_align;
  } else {
    type.align = scalar_alignment(type.size, target);
  }
  if (!type.is_vector && type.element == nullptr)
    type.align = std::min<uint32_t>(type.align, target.max_scalar_align);
}

FloatFormat float_format_of(std::string_view name, uint64_t size, const Target& target) {
  if (name.find("bf16") != std::string_view::npos) return FloatFormat::kBrain;
  const bool is_quad = name.find("128") != std::string_view::npos;
  return size > 8 && !is_quad ? target.long_double_format : FloatFormat::kIeee;
}

Type draft_atomic(const Type& element, bool rounds_size) {
  Type atomic = draft_alias("_Atomic " + element.name, element);
  atomic.is_atomic = true;
  const uint64_t largest = rounds_size ? element.target->max_atomic_size : 16;
  if (atomic.size > largest) return atomic;
  if (rounds_size) atomic.size = std::bit_ceil(atomic.size);
  if (std::has_single_bit(atomic.size)) {
    atomic.align = rounds_size ? atomic.size : std::max<uint32_t>(atomic.align, atomic.size);
  }
  return atomic;
}

}  // namespace padlens
