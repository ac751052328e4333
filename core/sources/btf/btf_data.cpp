#include "sources/btf/btf_data.h"

#include <absl/cleanup/cleanup.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <sys/utsname.h>

#include <cstdio>
#include <mutex>

#include "model/bits.h"
#include "support/error.h"
#include "support/files.h"

namespace padlens {
namespace {

namespace fs = std::filesystem;

// libbpf tells why it fails only to a callback that has no argument of the caller's.
std::string& last_complaint() {
  static std::string complaint;
  return complaint;
}

// Null if libbpf refuses, for the reason in `problem`.
std::shared_ptr<btf> parsed_by(const std::function<btf*()>& parse, const std::string& path,
                               std::string& problem) {
  static std::mutex lock;
  const std::scoped_lock hold(lock);
  last_complaint().clear();
  const libbpf_print_fn_t outer =
      libbpf_set_print([](libbpf_print_level, const char* format, va_list arguments) {
        std::array<char, 256> line{};
        const int length = std::vsnprintf(line.data(), line.size(), format, arguments);
        if (last_complaint().empty()) last_complaint() = trimmed(line.data());
        return length;
      });
  const absl::Cleanup restore = [&] { libbpf_set_print(outer); };
  if (btf* parsed = parse()) return {parsed, &btf__free};
  constexpr std::string_view kUnknownKind = "Unsupported BTF_KIND:";
  const size_t at = last_complaint().find(kUnknownKind);
  problem =
      at != std::string::npos
          ? fmt::format(
                "{} has BTF of kind {}, which is newer than libbpf {} knows. Build padlens with a "
                "newer libbpf, or use the kernel's DWARF.",
                path, last_complaint().substr(at + kUnknownKind.size()), libbpf_version_string())
          : fmt::format("the BTF of {} is truncated or damaged{}{}.", path,
                        last_complaint().empty() ? "" : ": ", last_complaint());
  return nullptr;
}

// Only whole BTF starts its strings with the empty one. `read` gives the bytes at an offset.
bool is_split(const std::function<uint64_t(uint64_t offset, size_t size, ByteOrder)>& read) {
  const ByteOrder order =
      read(0, 2, ByteOrder::kLittle) == BTF_MAGIC ? ByteOrder::kLittle : ByteOrder::kBig;
  const auto field = [&](size_t offset) { return read(offset, sizeof(uint32_t), order); };
  return field(offsetof(btf_header, hdr_len)) >= sizeof(btf_header) &&
         (field(offsetof(btf_header, str_len)) == 0 ||
          read(field(offsetof(btf_header, hdr_len)) + field(offsetof(btf_header, str_off)), 1,
               order) != 0);
}

// The offsets of split BTF count on from the end of the base's strings. With another base they
// lead into the middle of names.
bool names_fit(const btf* split, const btf* base) {
  const auto fits = [&](uint32_t offset) {
    const char* name = btf__str_by_offset(split, offset);
    return name != nullptr && (offset == 0 || *btf__str_by_offset(split, offset - 1) == '\0');
  };
  for (uint32_t id = btf__type_cnt(base); id < btf__type_cnt(split); ++id) {
    const btf_type* type = btf__type_by_id(split, id);
    if (!fits(type->name_off)) return false;
    if (btf_is_composite(type) && !std::ranges::all_of(std::span(btf_members(type), btf_vlen(type)),
                                                       fits, &btf_member::name_off))
      return false;
  }
  return true;
}

std::vector<fs::path> places_of_kernel(const std::string& module, std::string_view release) {
  std::vector<fs::path> places;
  for (fs::path folder = fs::absolute(module); folder.has_relative_path();) {
    folder = folder.parent_path();
    places.push_back(folder / "vmlinux");
  }
  if (utsname system{}; release.empty() || (uname(&system) == 0 && release == system.release))
    places.emplace_back("/sys/kernel/btf/vmlinux");
  for (const std::string_view place : {"/boot/vmlinux-{}", "/usr/lib/debug/boot/vmlinux-{}",
                                       "/usr/lib/debug/lib/modules/{}/vmlinux"})
    places.emplace_back(fmt::format(fmt::runtime(place), release));
  return places;
}

}  // namespace

BtfData BtfData::of_raw_file(const std::string& path) {
  BtfData data;
  data.path_ = path;
  const FileDescriptor file = open_input(path);
  const auto read = [&](uint64_t offset, size_t size, ByteOrder order) {
    std::array<uint8_t, 4> bytes{};
    read_at(file, offset, bytes);
    return static_cast<uint64_t>(read_unsigned(ByteView(bytes).first(size), order));
  };
  if (is_split(read)) {
    data.find_base_and_parse("");
  } else {
    data.btf_ = parsed_by([&] { return btf__parse_raw(path.c_str()); }, path, data.problem_);
  }
  return data;
}

BtfData BtfData::of_section(const std::string& path, ByteView content, ByteView own_base,
                            ByteView module_info) {
  BtfData data;
  data.path_ = path;
  const auto read = [&](uint64_t offset, size_t size, ByteOrder order) {
    return offset + size <= content.size()
               ? static_cast<uint64_t>(read_unsigned(content.subspan(offset, size), order))
               : 0;
  };
  if (!is_split(read)) {
    data.btf_ =
        parsed_by([&] { return btf__new(content.data(), content.size()); }, path, data.problem_);
  } else if (!own_base.empty()) {
    data.has_outline_as_base_ = true;
    data.base_ =
        parsed_by([&] { return btf__new(own_base.data(), own_base.size()); }, path, data.problem_);
    if (data.base_)
      data.btf_ = parsed_by([&] { return btf__parse_split(path.c_str(), data.base_.get()); }, path,
                            data.problem_);
  } else {
    constexpr std::string_view kKey = "vermagic=";
    const size_t at = as_chars(module_info).find(kKey);
    const std::string_view version =
        at != std::string_view::npos ? as_chars(module_info).substr(at + kKey.size()) : "";
    data.find_base_and_parse(version.substr(0, version.find(' ')));
  }
  return data;
}

void BtfData::find_base_and_parse(std::string_view kernel_release) {
  std::string refusal;
  for (const fs::path& place : places_of_kernel(path_, kernel_release)) {
    std::error_code ignored;
    if (!fs::is_regular_file(place, ignored)) continue;
    base_ = parsed_by([&] { return btf__parse(place.c_str(), nullptr); }, place, refusal);
    if (!base_) continue;
    btf_ = parsed_by([&] { return btf__parse_split(path_.c_str(), base_.get()); }, path_, refusal);
    if (btf_ && names_fit(btf_.get(), base_.get())) return;
    // A newer libbpf finds the misfit itself, but cannot tell it from damage.
    refusal = btf_ ? fmt::format("{} is another kernel's.", place.string())
                   : fmt::format("{} is another kernel's, or {}", place.string(), refusal);
    btf_.reset();
  }
  problem_ = fmt::format(
      "{} has a module's BTF, which needs that of its own kernel: put that beside it, or a link to "
      "it, under the name vmlinux.{}{}",
      path_, refusal.empty() ? "" : " Note that ", refusal);
}

uint32_t BtfData::first_own_type() const { return base_ ? btf__type_cnt(base_.get()) : 1; }

}  // namespace padlens
