#include "abi/engine.h"

#include "support/error.h"

namespace padlens {

const Type* first_unknown_part(const Type& type) {
  if (!type.why_opaque.empty()) return &type;
  if (type.element != nullptr) return first_unknown_part(*type.element);
  if (!type.record || type.unknown_bits.is_zero()) return nullptr;
  for (const Member& member : type.record->members) {
    if (const Type* part = first_unknown_part(*member.type)) return part;
  }
  return nullptr;
}

Placement lay_out(const LayoutJob& job) {
  return job.type.target->record_abi == RecordAbi::kMicrosoft ? lay_out_microsoft(job)
                                                              : lay_out_itanium(job);
}

Placement derive(const Type& record) {
  const Type& type = record.bare();
  if (!type.record) fail("{} is not a struct, class or union.", record.name);
  if (type.record->has_variants())
    fail(
        "{} is an enum with data, and its rules are not modelled. `show` gives its tag, its "
        "variants and its padding.",
        record.name);
  if (type.record->language == Language::kOther)
    fail(
        "{} is not from C, C++ or Rust, and its language's rules are not modelled. `show` gives "
        "its layout.",
        record.name);
  if (!type.record->rules) {
    const Type* unknown = first_unknown_part(type);
    fail("the rules of {} do not reproduce the layout of {} in the file, so there is no what-if.{}",
         type.target->name, record.name,
         unknown != nullptr ? fmt::format(" Part of it is unknown: {}.", unknown->why_opaque) : "");
  }
  return lay_out({type, type.record->members, *type.record->rules});
}

bool may_be_empty(const Type& type) {
  const Record* record = type.as_record();
  return record != nullptr && type.has_no_data() &&
         std::ranges::all_of(record->members, [](const Member& member) {
           return member.size.is_zero() || may_be_empty(*member.type);
         });
}

bool is_overlaid(const Member& member) {
  const Record* record = member.type->as_record();
  if (record == nullptr || !record->is_cxx()) return false;
  if (member.is_base() && record->is_empty) return true;
  return member.lends_space && may_be_empty(*member.type);
}

}  // namespace padlens
