#include "value/stdlib/names.h"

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

bool is_indexed_by_position(std::string_view qualified) {
  return is_one_of(std_template(qualified), "std::vector", "std::deque", "std::span", "std::list",
                   "std::forward_list", "std::valarray", "std::initializer_list");
}

bool is_array_wrapper(std::string_view qualified) {
  return std_template(qualified) == "std::array";
}

bool is_borrower(const Type& record) {
  const std::string_view leaf = leaf_name(record.name);
  return is_library_name(record.name) &&
         (leaf == "weak_ptr" || leaf == "span" || leaf.find("_iter") != std::string_view::npos);
}

std::string short_type_name(std::string name) {
  if (name.find("std::") == std::string::npos) return name;
  for (const std::string_view noise : {"__cxx11::", "__1::"}) {
    for (size_t at = 0; (at = name.find(noise, at)) != std::string::npos;)
      name.erase(at, noise.size());
  }
  for (const std::string_view argument :
       {", std::allocator<", ", std::char_traits<", ", std::less<", ", std::default_delete<",
        ", std::hash<", ", std::equal_to<"}) {
    for (size_t at = 0; (at = name.find(argument, at)) != std::string::npos;) {
      size_t end = at + argument.size();
      for (int depth = 1; depth > 0 && end < name.size(); ++end)
        depth += static_cast<int>(name[end] == '<') - static_cast<int>(name[end] == '>');
      name.erase(at, end - at + (name.compare(end, 2, " >") == 0 ? 1 : 0));
    }
  }
  constexpr std::string_view kString = "basic_string<char>";
  for (size_t at = 0; (at = name.find(kString, at)) != std::string::npos;)
    name.replace(at, kString.size(), "string");
  return name;
}

bool has_library_rule(const Type& type) {
  const std::string name = std_template(type.bare().name);
  return name == "std::basic_string" || name == "std::optional" || name == "std::variant";
}

bool is_library_internal(const Type& type) {
  if (type.as_record() == nullptr) return false;
  const std::string name = std_template(type.bare().name);
  return !name.empty() && name != "std::pair" && name != "std::array";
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
    const std::string in_std = std_template(level->name);
    if (std::ranges::count(kNames, in_std.empty() ? level->name : in_std) > 0) return true;
  }
  return false;
}

bool is_choice(const Type& type) {
  return is_one_of(std_template(type.bare().name), "std::optional", "std::variant");
}

}  // namespace padlens
