#include "abi/engine.h"

#include "support/error.h"

namespace padlens {

Placement lay_out(const LayoutJob& job) {
  return job.type.target->record_abi == RecordAbi::kMicrosoft ? lay_out_microsoft(job)
                                                              : lay_out_itanium(job);
}

Placement derive(const Type& record) {
  const Type& type = record.bare();
  if (!type.record) fail("{} is not a struct, class or union.", record.name);
  if (!type.record->rules) {
    fail("the rules of {} do not reproduce the layout of {} in the file{}, so there is no what-if.",
         type.target->name, record.name,
         type.unknown_bits.is_zero() ? "" : " (some of its members are unknown)");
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
  if (record == nullptr || !record->is_cxx) return false;
  if (member.is_base() && record->is_empty) return true;
  return member.lends_space && may_be_empty(*member.type);
}

}  // namespace padlens
