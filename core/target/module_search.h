// Works out which modules a core or a process has loaded, and which files on this machine they are.
//
// The kernel lists the mapped files, in /proc or in a note of the core. qemu writes no such note,
// and gcore's is the first thing that truncation cuts off. The loader's own list then serves.
#pragma once

#include "target/process_source.h"

namespace padlens {

// A file with code, from its first mapping to the end of its last.
struct LoadedFile {
  std::string path;
  AddressRange range;
  bool was_replaced = false;  // Or deleted, while the process ran.
  bool has_code = false;
};

std::vector<LoadedFile> loaded_files(MemorySource& source);
// Empty unless memory holds the start of an ELF file there.
std::vector<uint8_t> elf_page_at(MemorySource& source, uint64_t address);
bool starts_with_page(const std::string& path, ByteView page);

struct FoundModules {
  std::vector<ModuleImage> images;  // The program first. It has no address if that is unknown.
  FileDescriptor vdso;              // The kernel's library has no file, so this is a copy.
};

// `sysroot` is a folder with the files of the machine that the process ran on, or is empty.
FoundModules find_modules(const std::shared_ptr<ProcessSource>& source,
                          const std::string& program_path, const ObjectFile& program,
                          const std::string& sysroot);

}  // namespace padlens
