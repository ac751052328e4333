#include "target/linux/compressed_core.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <cstring>

#include "support/error.h"
#include "target/linux/core_file.h"
#include "target/linux/decompressor.h"

namespace padlens {
namespace {

// The first piece must hold all headers: 65,535 of them take 3.5 MiB.
constexpr size_t kPieceSize = 4 << 20;

// Fills `piece`, unless the stream ends first.
ByteView next_piece(Decompressor& decompressor, ByteView& input, std::span<uint8_t> piece,
                    const std::string& path) {
  size_t filled = 0;
  try {
    while (filled < piece.size()) {
      const size_t left = input.size();
      const size_t count = decompressor.step(input, piece.subspan(filled));
      if (count == 0 && input.size() == left) break;
      filled += count;
    }
  } catch (const Error& error) {
    fail("the compressed core dump {} is damaged. {}.", path, error.what());
  }
  return piece.first(filled);
}

// Blocks of zeros are skipped, and so take no room.
bool write_sparsely(const FileDescriptor& file, uint64_t offset, ByteView piece) {
  constexpr size_t kBlock = 64 << 10;
  for (size_t at = 0; at < piece.size(); at += kBlock) {
    const ByteView block = piece.subspan(at, std::min(kBlock, piece.size() - at));
    const bool is_zero =
        block[0] == 0 && std::memcmp(block.data(), block.data() + 1, block.size() - 1) == 0;
    if (!is_zero && (lseek(file.get(), static_cast<off_t>(offset + at), SEEK_SET) < 0 ||
                     !write_all(file.get(), as_chars(block))))
      return false;
  }
  return ftruncate(file.get(), static_cast<off_t>(offset + piece.size())) == 0;
}

uint64_t room_in(const std::filesystem::path& folder) {
  rlimit largest_file{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &largest_file);
  return std::min<uint64_t>(std::filesystem::space(folder).available, largest_file.rlim_cur);
}

}  // namespace

std::unique_ptr<UnpackedCore> unpack_core(const std::string& path, Progress& progress) {
  const MappedFile packed(path);
  ByteView input = packed.bytes();
  const std::unique_ptr<Decompressor> decompressor = decompressor_for(input);
  if (!decompressor) return nullptr;
  std::vector<uint8_t> buffer(kPieceSize);
  ByteView piece = next_piece(*decompressor, input, buffer, path);
  const std::optional<CoreHeaders> headers = read_core_headers(piece);
  if (!headers) fail("{} is compressed, but what it holds is not an ELF core dump.", path);

  auto core = std::make_unique<UnpackedCore>();
  core->path = core->folder.path() / "core";
  const std::string folder = core->folder.path().parent_path();
  const uint64_t room = room_in(folder);
  const auto refuse = [&](uint64_t size, std::string_view reason) {
    fail(
        "the core dump {} takes {} ({:.1f} GiB) once unpacked, which does not fit in {}: {}. Set "
        "TMPDIR to a folder with more room.",
        path, counted(size, "byte"), static_cast<double>(size) / (1 << 30), folder, reason);
  };
  const std::string lack_of_room = fmt::format("there is room for {}", counted(room, "byte"));
  if (headers->whole_size > room) refuse(headers->whole_size, lack_of_room);

  const FileDescriptor file(open(core->path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  // Only a table of sections may follow the last segment, so a stream that goes on is not read.
  for (uint64_t size = 0; !piece.empty() && size < headers->whole_size + kPieceSize;
       piece = next_piece(*decompressor, input, buffer, path)) {
    if (size + piece.size() > room) refuse(size + piece.size(), lack_of_room);
    if (!write_sparsely(file, size, piece)) refuse(headers->whole_size, std::strerror(errno));
    size += piece.size();
    progress.step("Unpacking the core dump", size, headers->whole_size);
  }
  // A module that is newer than the core is in doubt, so the copy keeps the core's age.
  std::filesystem::last_write_time(core->path, std::filesystem::last_write_time(path));
  return core;
}

}  // namespace padlens
