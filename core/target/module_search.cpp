#include "target/module_search.h"

#include <absl/strings/strip.h>
#include <fcntl.h>

#include <ranges>

#include "support/error.h"
#include "target/loader_list.h"
#include "target/system_code.h"

namespace padlens {
namespace {

namespace fs = std::filesystem;

// Keys of the auxiliary vector.
constexpr uint64_t kEntryPointKey = 9;
constexpr uint64_t kVdsoKey = 33;

std::optional<uint64_t> auxiliary_value(ByteView vector, uint64_t key, const Target& target) {
  const size_t word = target.pointer_size;
  for (; vector.size() >= 2 * word; vector = vector.subspan(2 * word)) {
    if (read_unsigned(vector.first(word), target.order) == key)
      return static_cast<uint64_t>(read_unsigned(vector.subspan(word, word), target.order));
  }
  return std::nullopt;
}

// Where the program's first byte is. If it is of another build, this is where that one lay, so that
// the check of modules finds the two to differ.
std::optional<uint64_t> locate_program(ProcessSource& source, const std::vector<LoadedFile>& files,
                                       const ObjectFile& program) {
  const auto starts_at = [&](uint64_t address) {
    const std::vector<uint8_t> page = elf_page_at(source, address);
    return !page.empty() && program.could_start_with(page);
  };
  const std::optional<uint64_t> entry =
      auxiliary_value(source.auxiliary_vector(), kEntryPointKey, program.target());
  const LoadedFile* started = entry ? find_by_address(files, *entry) : nullptr;
  if (started != nullptr && starts_at(started->range.begin)) return started->range.begin;
  // It may be a library, or have been started as the loader's argument.
  for (const LoadedFile& file : files) {
    if (starts_at(file.range.begin)) return file.range.begin;
  }
  if (started != nullptr) return started->range.begin;
  const LoadLayout& layout = program.layout();
  if (entry) {
    const uint64_t bias = *entry - layout.entry_point;
    if (layout.has_fixed_address ? bias == 0 : bias % kSmallestPage == 0)
      return layout.extent.begin + bias;
  }
  for (const Region& region : source.regions()) {
    if (starts_at(region.range.begin)) return region.range.begin;
  }
  return layout.has_fixed_address && !entry ? std::optional(layout.extent.begin) : std::nullopt;
}

class LibraryFinder {
 public:
  LibraryFinder(ProcessSource& source, const std::string& program_path, const std::string& sysroot)
      : source_(source),
        program_folder_(fs::absolute(program_path).parent_path()),
        sysroot_(sysroot.empty() ? source.root_folder() : sysroot) {}

  // Of several files that may be the one, this takes the first that starts as the memory does.
  ModuleImage find(const std::string& path, uint64_t first_page) const {
    std::vector<fs::path> candidates;
    if (!sysroot_.empty())
      candidates = {sysroot_ / fs::path(path).relative_path(),
                    sysroot_ / fs::path(path).filename()};
    candidates.insert(candidates.end(), {path, program_folder_ / fs::path(path).filename()});
    const std::vector<uint8_t> page = elf_page_at(source_, first_page);
    const auto exists = [](const fs::path& file) {
      std::error_code ignored;
      return fs::is_regular_file(file, ignored);
    };
    auto found = std::ranges::find_if(candidates, [&](const fs::path& file) {
      return exists(file) && starts_with_page(file, page);
    });
    if (found == candidates.end()) found = std::ranges::find_if(candidates, exists);
    return {.path = found != candidates.end() ? found->string() : path, .path_in_process = path};
  }

 private:
  ProcessSource& source_;
  fs::path program_folder_;
  fs::path sysroot_;
};

// A thread is often stopped inside it, and its call frame information leads back out.
void add_vdso(Memory& memory, uint64_t address, FoundModules& found) {
  constexpr size_t kLargestVdso = 64 << 10;
  if (elf_page_at(memory.source(), address).empty()) return;
  // Only its own mapping is read: what follows may be data, for which a process would be stopped.
  std::vector<uint8_t> image(kLargestVdso);
  image.resize(memory.source().read(address, image));
  auto [file, path] = file_in_memory(image);
  found.vdso = std::move(file);
  if (found.vdso)
    found.images.push_back(
        {.path = std::move(path), .load_address = address, .path_in_process = "[vdso]"});
}

}  // namespace

std::vector<uint8_t> elf_page_at(MemorySource& source, uint64_t address) {
  std::vector<uint8_t> page(kSmallestPage);
  page.resize(source.read(address, page));
  if (!as_chars(page).starts_with("\177ELF")) page.clear();
  return page;
}

std::vector<LoadedFile> loaded_files(MemorySource& source) {
  std::vector<LoadedFile> files;
  for (const Region& mapping : source.file_mappings()) {
    const std::string path(absl::StripSuffix(mapping.name, " (deleted)"));
    if (files.empty() || files.back().path != path)
      files.push_back({.path = path, .range = mapping.range, .was_replaced = path != mapping.name});
    files.back().range.end = mapping.range.end;
    files.back().has_code |= mapping.is_executable;
  }
  std::erase_if(files, [](const LoadedFile& file) { return !file.has_code; });
  return files;
}

bool starts_with_page(const std::string& path, ByteView page) {
  std::vector<uint8_t> start(page.size());
  read_at(FileDescriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)), 0, start);
  return std::ranges::equal(start, page);
}

FoundModules find_modules(const std::shared_ptr<ProcessSource>& source,
                          const std::string& program_path, const ObjectFile& program,
                          const std::string& sysroot) {
  const std::vector<LoadedFile> files = loaded_files(*source);
  const std::optional<uint64_t> program_address = locate_program(*source, files, program);
  FoundModules found{.images = {{.path = program_path, .load_address = program_address}}};
  const LibraryFinder finder(*source, program_path, sysroot);
  const auto add = [&](ModuleImage image) {
    if (std::ranges::count(found.images, image.path, &ModuleImage::path) == 0)
      found.images.push_back(std::move(image));
  };
  // Linux maps from the top down, so this is about the order of loading.
  for (const LoadedFile& file : files | std::views::reverse) {
    if (file.range.begin == program_address) continue;
    ModuleImage image = finder.find(file.path, file.range.begin);
    image.load_address = file.range.begin;
    add(std::move(image));
  }
  const uint64_t bias = program_address.value_or(0) - program.layout().extent.begin;
  // The path of the loader itself is in the program's constant data.
  Memory memory(source, program.target(),
                [&](uint64_t address) { return program.constant_bytes_at(address - bias); });
  if (files.empty() && program_address) {
    for (const LoaderEntry& entry : read_loader_list(memory, program.layout(), bias)) {
      if (entry.bias == bias || entry.path.find('/') == std::string::npos) continue;
      ModuleImage image = finder.find(entry.path, entry.bias);
      image.bias = entry.bias;
      image.dynamic_address = entry.dynamic_address;
      add(std::move(image));
    }
  }
  if (const auto vdso = auxiliary_value(source->auxiliary_vector(), kVdsoKey, program.target()))
    add_vdso(memory, *vdso, found);
  // A name that the program and the runtime both have should mean the program's.
  std::stable_partition(found.images.begin() + 1, found.images.end(), [](const ModuleImage& image) {
    return !is_system_path(image.name()) && !is_language_runtime(image.name());
  });
  return found;
}

}  // namespace padlens
