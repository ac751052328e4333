#include "target/linux/proc_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include <fstream>
#include <sstream>

#include "target/process_source.h"

namespace padlens {

std::string proc_file(uint64_t id, std::string_view name) {
  std::ostringstream content;
  content << std::ifstream(fmt::format("/proc/{}/{}", id, name)).rdbuf();
  return content.str();
}

std::string status_field(uint64_t id, std::string_view name) {
  const std::string status = proc_file(id, "status");
  const size_t line = status.find(fmt::format("\n{}:", name));
  if (line == std::string::npos) return "";
  const size_t value = line + name.size() + 2;
  return std::string(trimmed(status.substr(value, status.find('\n', value) - value)));
}

std::vector<Region> regions_of_process(uint64_t id) {
  std::vector<Region> regions;
  std::ifstream maps(fmt::format("/proc/{}/maps", id));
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
    region.is_shared = rights.ends_with('s');
    regions.push_back(std::move(region));
  }
  return regions;
}

// The file copies each page twice. But only it reads pages that the process itself may not.
size_t ProcessMemory::read(uint64_t address, std::span<uint8_t> out) {
  const iovec local{out.data(), out.size()};
  const iovec remote{std::bit_cast<void*>(address), out.size()};
  const size_t done =
      out.size() > kSmallestPage
          ? std::max<ssize_t>(process_vm_readv(static_cast<pid_t>(id_), &local, 1, &remote, 1, 0),
                              0)
          : 0;
  return done + read_at(file_, address + done, out.subspan(done));
}

std::shared_ptr<MemorySource> memory_of_debugged_process(uint64_t pid,
                                                         const std::string& program_path) {
  // A remote process has a number too, which may be that of another process here.
  std::error_code ignored;
  if (!std::filesystem::equivalent(fmt::format("/proc/{}/exe", pid), program_path, ignored) ||
      is_one_of(status_field(pid, "TracerPid"), "", "0"))
    return nullptr;
  FileDescriptor file(open(fmt::format("/proc/{}/mem", pid).c_str(), O_RDONLY | O_CLOEXEC));
  return file ? std::make_shared<ProcessMemory>(pid, std::move(file)) : nullptr;
}

std::pair<FileDescriptor, std::string> file_in_memory(ByteView content) {
  FileDescriptor file(memfd_create("padlens", MFD_CLOEXEC));
  if (!write_all(file.get(), as_chars(content))) return {};
  std::string path = fmt::format("/proc/self/fd/{}", file.get());
  return {std::move(file), std::move(path)};
}

}  // namespace padlens
