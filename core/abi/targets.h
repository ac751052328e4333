#pragma once

#include <span>
#include <string_view>

#include "model/type.h"

namespace padlens {

// The targets that `layout abi` compares.
std::span<const Target> compared_targets();
// By target triple, in any usual spelling; null if it is none that we know.
const Target* find_target(std::string_view triple);
// The same, but an unknown triple is an error that lists the choices.
const Target& target_named(std::string_view triple);
// For a file of any architecture: its row, else natural alignment with that word size and order.
const Target& target_of_file(std::string_view triple, unsigned pointer_size, ByteOrder order);

// Gives a scalar, pointer, vector or atomic the alignment that it has on its target.
void set_natural_alignment(Type& type);
FloatFormat float_format_of(std::string_view name, uint64_t size, const Target& target);
// clang rounds an atomic's size up to a power of two, and gcc does not.
Type draft_atomic(const Type& element, bool rounds_size);

// The same machine for types that are stored in the given order, as with scalar_storage_order.
const Target& with_byte_order(const Target& target, ByteOrder order);

uint64_t bit_int_size(uint32_t width, const Target& target);
// Gives a _BitInt the range of widths that its size allows.
void set_unrecorded_width(Type& type);

}  // namespace padlens
