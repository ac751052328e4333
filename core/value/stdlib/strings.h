// Where the text of a standard string or string view is.
//
// Five layouts are known: libstdc++'s, its older one with a shared buffer, libc++'s before and from
// 15, and a view's. The members are looked up once for a type, as a map may have a million keys.
#pragma once

#include "value/flaw.h"
#include "value/object.h"

namespace padlens {

struct StringState : ElementCount {
  // Where the text is: inside the string, or at an address.
  std::optional<Bits> inline_text;
  uint64_t text_address = 0;
  BitRange spare;
  Flaw flaw = Flaw::kNone;
};

class StringLayout {
 public:
  // Nothing unless it is a string whose members are recognised.
  static std::optional<StringLayout> of(const Type& type);

  // `string` is a part of `object`. Nothing if too little of it is known.
  std::optional<StringState> read(Part string, const Object& object) const;
  // Of the string at an address, unless it has more than `longest` bytes or cannot be read.
  std::optional<std::string> text_at(uint64_t address, Memory& memory, uint64_t longest) const;

  // Of the string at an address: where its text is, with the null after it. That starts at zero if
  // the text is inside the string, or the string is damaged.
  AddressRange outside_text(uint64_t address, Memory& memory) const;
  bool is_view() const { return family_ == Family::kView; }
  const Type& character() const { return *character_; }

 private:
  enum class Family : uint8_t { kGnu, kGnuShared, kLlvm, kLlvmOld, kView };

  std::optional<StringState> read(Part string, Content& content, std::optional<uint64_t> address,
                                  Memory* memory) const;
  StringState short_text(Part string, uint64_t length) const;
  StringState long_text(uint64_t address, uint64_t length, uint64_t capacity) const;

  const Type* string_ = nullptr;
  const Type* character_ = nullptr;
  Family family_ = Family::kView;
  std::optional<Member> text_;
  std::optional<Member> length_;
  std::optional<Member> capacity_;
  std::optional<Member> buffer_;
  std::optional<Member> short_length_;
  std::optional<Member> is_long_;
};

std::optional<StringState> string_state(Part string, const Object& object);

}  // namespace padlens
