#include "value/stdlib/rust.h"

#include "value/stdlib/states.h"

namespace padlens {

std::optional<RustSequence> rust_sequence_in(Part value, Content& content) {
  // These wrap a vector of bytes in several layers.
  const bool is_os_text =
      is_one_of(value.type->name, "std::path::PathBuf", "std::ffi::os_str::OsString");
  while (const std::optional<Member> inner =
             is_os_text ? find_field(*value.type, "inner") : std::nullopt)
    value = {inner->type, value.offset + inner->offset};
  const Type& type = value.type->bare();
  const auto count = number_in(value, field_at(type, {"length", "len", "vec.len"}), content);
  // Rust 1.82 put `inner` between a vector's buffer and its pointer.
  const auto address = number_in(
      value,
      field_at(type, {"data_ptr", "buf.inner.ptr", "buf.ptr", "vec.buf.inner.ptr", "vec.buf.ptr"}),
      content);
  if (!count || !address) return std::nullopt;
  return RustSequence{
      .address = *address,
      .count = *count,
      .is_text = is_os_text || is_one_of(type.name, "&str", "&mut str", "alloc::string::String") ||
                 type.name.starts_with("alloc::boxed::Box<str,")};
}

}  // namespace padlens
