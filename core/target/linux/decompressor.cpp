#include "target/linux/decompressor.h"

#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <climits>

#include "support/error.h"

namespace padlens {
namespace {

class Zstd final : public Decompressor {
 public:
  Zstd() {
    // As `zstd --long=31` needs.
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
  }

  size_t step(ByteView& input, std::span<uint8_t> output) override {
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output.data(), output.size(), 0};
    const size_t result = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_isError(result) != 0) fail("zstd says: {}", ZSTD_getErrorName(result));
    input = input.subspan(in.pos);
    return out.pos;
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), &ZSTD_freeDCtx};
};

class Lz4 final : public Decompressor {
 public:
  Lz4() { LZ4F_createDecompressionContext(&context_, LZ4F_VERSION); }
  ~Lz4() override { LZ4F_freeDecompressionContext(context_); }

  size_t step(ByteView& input, std::span<uint8_t> output) override {
    size_t taken = input.size();
    size_t given = output.size();
    const size_t result =
        LZ4F_decompress(context_, output.data(), &given, input.data(), &taken, nullptr);
    if (LZ4F_isError(result) != 0) fail("lz4 says: {}", LZ4F_getErrorName(result));
    input = input.subspan(taken);
    return given;
  }

 private:
  LZ4F_dctx* context_ = nullptr;
};

class Xz final : public Decompressor {
 public:
  Xz() {
    if (lzma_stream_decoder(&stream_, UINT64_MAX, LZMA_CONCATENATED) != LZMA_OK)
      throw std::bad_alloc();
  }
  ~Xz() override { lzma_end(&stream_); }

  size_t step(ByteView& input, std::span<uint8_t> output) override {
    stream_.next_in = input.data();
    stream_.avail_in = input.size();
    stream_.next_out = output.data();
    stream_.avail_out = output.size();
    const lzma_ret result = lzma_code(&stream_, LZMA_RUN);
    if (result != LZMA_OK && result != LZMA_BUF_ERROR) fail("xz says: the data is corrupt");
    input = input.last(stream_.avail_in);
    return output.size() - stream_.avail_out;
  }

 private:
  lzma_stream stream_{};
};

class Gzip final : public Decompressor {
 public:
  Gzip() {
    constexpr int kWithGzipHeader = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kWithGzipHeader) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { inflateEnd(&stream_); }

  size_t step(ByteView& input, std::span<uint8_t> output) override {
    stream_.next_in = const_cast<uint8_t*>(input.data());
    stream_.avail_in = std::min<size_t>(input.size(), UINT_MAX);
    stream_.next_out = output.data();
    stream_.avail_out = output.size();
    const int result = inflate(&stream_, Z_NO_FLUSH);
    if (result < 0 && result != Z_BUF_ERROR)
      fail("gzip says: {}", stream_.msg != nullptr ? stream_.msg : zError(result));
    input = input.subspan(stream_.next_in - input.data());
    // A file may be several streams in a row.
    if (result == Z_STREAM_END) inflateReset(&stream_);
    return output.size() - stream_.avail_out;
  }

 private:
  z_stream stream_{};
};

}  // namespace

std::unique_ptr<Decompressor> decompressor_for(ByteView start) {
  const std::string_view magic = as_chars(start);
  // pzstd starts with a frame that is to be skipped.
  if (magic.starts_with("\x28\xb5\x2f\xfd") || magic.starts_with("\x50\x2a\x4d\x18"))
    return std::make_unique<Zstd>();
  if (magic.starts_with("\x04\x22\x4d\x18")) return std::make_unique<Lz4>();
  if (magic.starts_with("\3757zXZ")) return std::make_unique<Xz>();
  if (magic.starts_with("\x1f\x8b")) return std::make_unique<Gzip>();
  return nullptr;
}

}  // namespace padlens
