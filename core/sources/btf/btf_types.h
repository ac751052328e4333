// Model types from BTF, the Linux kernel's compact description of its C types. BTF has no source
// lines and no alignments, and it makes an array of several dimensions a flat one.
#pragma once

#include <atomic>
#include <set>

#include "model/declarator.h"
#include "sources/btf/btf_data.h"
#include "sources/type_source.h"

struct btf_type;

namespace padlens {

class BtfTypes final : public TypeSource {
 public:
  // With no `target`, it is worked out from the types.
  BtfTypes(BtfData data, const Target* target);

  const Target& target() const { return *target_; }

  std::vector<FoundType> find_types(const NameQuery& query, std::optional<uint64_t> pc) override;
  std::vector<FoundType> records(NameFilter is_wanted) override;
  std::vector<const Type*> unions() override;
  std::vector<FoundType> enums() override;
  std::vector<std::string> type_names() override;
  std::string why_no_types() override { return data_.problem(); }
  std::vector<std::string> warnings() const override;

 private:
  const btf_type& entry(uint32_t id) const;
  std::string_view name_at(uint32_t offset) const;
  const Target& target_by_types() const;
  Declarator spell(uint32_t id, unsigned depth) const;

  // Each thread builds into one of its own. A type that two build at once is kept from the first.
  struct Builder {
    TypeArena arena;
    unsigned depth = 0;
    std::set<std::string> damage;
  };

  // Never fails: a damaged type comes back opaque, with the cause.
  const Type* read(uint32_t id, Builder& builder);
  const Type* read(uint32_t id) { return read(id, builders_.front()); }
  const Type* build(uint32_t id, Builder& builder);
  const Type* read_scalar(const btf_type& source, Type type, Builder& builder);
  const Type* read_record(const btf_type& source, Type type, Builder& builder);

  BtfData data_;
  uint32_t count_;
  const Target* target_;
  std::deque<Builder> builders_;
  std::vector<std::atomic<const Type*>> by_id_;
};

}  // namespace padlens
