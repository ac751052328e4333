#include "value/stdlib/names.h"

#include <absl/strings/match.h>

#include "model/type_name.h"
#include "support/text.h"

namespace padlens {

std::string std_template(std::string_view qualified) {
  if (!qualified.starts_with("std::")) return {};
  const std::string_view leaf = leaf_name(qualified);
  // A class nested in a template is not that template.
  if (static_cast<size_t>(leaf.data() - qualified.data()) > qualified.find('<')) return "std::";
  return "std::" + std::string(leaf);
}

bool is_library_name(std::string_view qualified) {
  return qualified.starts_with("std::") || qualified.starts_with("__gnu_cxx::");
}

bool is_library_plumbing(std::string_view qualified) {
  return qualified.starts_with("std::") && leaf_name(qualified).starts_with('_');
}

bool is_array_wrapper(std::string_view qualified) {
  return std_template(qualified) == "std::array";
}

bool is_borrower(const Type& record) {
  const std::string_view leaf = leaf_name(record.name);
  return is_library_name(record.name) &&
         (leaf == "weak_ptr" || leaf == "span" || leaf.find("_iter") != std::string_view::npos);
}

bool has_rule_for_unused(const Type& type) {
  const std::string name = std_template(type.bare().name);
  return type.has_variants() || name == "std::basic_string" || name == "std::optional" ||
         name == "std::variant";
}

bool is_builtin_rust_type(const Type& type) {
  if (type.as_record() == nullptr || type.as_record()->language != Language::kRust) return false;
  const std::string_view name = type.bare().name;
  return !name.empty() &&
         (!is_identifier_char(name.front()) || name.starts_with("dyn ") ||
          is_one_of(name.substr(0, name.find("::")), "core", "alloc", "std", "hashbrown"));
}

bool is_library_internal(const Type& type) {
  if (type.as_record() == nullptr) return false;
  if (!type.as_record()->is_c_family()) {
    // Tuples, ranges and durations are plain data, where the other types of `core` wrap one value.
    const std::string& name = type.bare().name;
    const auto has_data = [](const Member& member) { return !member.size.is_zero(); };
    const bool is_plain =
        name.starts_with('(') || (name.starts_with("core::") && !type.has_variants() &&
                                  (type.as_record()->is_union() ||
                                   std::ranges::count_if(type.as_record()->members, has_data) > 1));
    return is_builtin_rust_type(type) && !is_plain;
  }
  const std::string name = std_template(type.bare().name);
  return !name.empty() && name != "std::pair" && name != "std::array";
}

bool is_lock(const Type& type) {
  const Type* level = &type;
  for (; level->kind == Kind::kAlias; level = level->element) {
    if (level->is_atomic || (level->is_typedef && is_one_of(level->name, "atomic_t", "atomic64_t",
                                                            "refcount_t", "atomic_flag")))
      return false;
  }
  return is_synchroniser(type) &&
         !absl::StartsWithIgnoreCase(std::string(leaf_name(level->name)), "atomic");
}

bool is_synchroniser(const Type& type) {
  constexpr std::string_view kNames[] = {"std::atomic",
                                         "std::atomic_flag",
                                         "std::mutex",
                                         "std::recursive_mutex",
                                         "std::shared_mutex",
                                         "std::timed_mutex",
                                         "std::shared_timed_mutex",
                                         "std::recursive_timed_mutex",
                                         "std::counting_semaphore",
                                         "pthread_mutex_t",
                                         "pthread_rwlock_t",
                                         "pthread_spinlock_t",
                                         "mtx_t",
                                         "sem_t",
                                         "atomic_flag",
                                         "atomic_t",
                                         "atomic64_t",
                                         "refcount_t",
                                         "spinlock_t",
                                         "raw_spinlock_t",
                                         "rwlock_t",
                                         "mutex",
                                         "rw_semaphore",
                                         "CRITICAL_SECTION",
                                         "SRWLOCK",
                                         "os_unfair_lock"};
  for (const Type* level = &type; level != nullptr;
       level = level->kind == Kind::kAlias ? level->element : nullptr) {
    if (level->is_atomic) return true;
    if (!level->is_typedef && !level->record) continue;
    if (is_builtin_rust_type(*level))
      return level->name.starts_with("core::sync::atomic::Atomic") ||
             is_one_of(leaf_name(level->name), "Mutex", "RwLock");
    const std::string in_std = std_template(level->name);
    if (std::ranges::count(kNames, in_std.empty() ? level->name : in_std) > 0) return true;
  }
  return false;
}

bool is_choice(const Type& type) { return library_kind(type) == LibraryKind::kChoice; }

LibraryKind library_kind(const Type& type) {
  using enum LibraryKind;
  if (type.has_variants()) return kChoice;
  const std::string qualified = std_template(type.bare().name);
  if (qualified.empty() || type.as_record() == nullptr || !type.as_record()->is_c_family())
    return kOther;
  const std::string_view name = leaf_name(qualified);
  if (is_one_of(name, "basic_string", "basic_string_view")) return kString;
  if (is_one_of(name, "vector", "deque", "list", "forward_list", "stack", "queue", "priority_queue",
                "span", "initializer_list", "valarray", "set", "multiset", "unordered_set",
                "unordered_multiset"))
    return kSequence;
  if (is_one_of(name, "map", "multimap", "unordered_map", "unordered_multimap")) return kMap;
  if (is_one_of(name, "unique_ptr", "shared_ptr", "weak_ptr")) return kSmartPointer;
  if (is_one_of(name, "optional", "variant")) return kChoice;
  if (is_one_of(name, "atomic", "atomic_flag", "path")) return kWrapper;
  if (name == "function") return kFunction;
  if (name.ends_with("mutex") && !name.starts_with('_')) return kLock;
  if (name == "duration") return kDuration;
  return name == "time_point" ? kTimePoint : kOther;
}

}  // namespace padlens
