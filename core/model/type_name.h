// Type names as people type them, matched against names as compilers write them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace padlens {

// "vector" for "std::vector<int>".
std::string_view leaf_name(std::string_view qualified);
// Without the words `struct`, `class`, `union` and `enum`.
std::string without_keywords(std::string_view spelled);
// The inline namespace, such as "__cxx11", that tells two ABIs of one library class apart.
std::string_view library_version(std::string_view name);
// Those of all the names in it, template arguments included, in one string.
std::string library_versions(std::string_view name);
// One spelling for all the ways in which compilers write a name.
std::string canonical_name(std::string_view name);

// Passes each qualified name among the template arguments, at any depth, through `replace`.
std::string with_arguments_replaced(std::string_view name,
                                    const std::function<std::string(const std::string&)>& replace);

class NameQuery {
 public:
  explicit NameQuery(std::string_view typed);

  // False for text that can only be an expression.
  bool could_be_type() const { return could_be_type_; }
  // Whether it began with `struct`, `class`, `union` or `enum`.
  bool is_tagged() const { return is_tagged_; }
  bool is_glob() const { return is_glob_; }
  const std::string& leaf() const { return leaf_; }
  const std::string& text() const { return text_; }
  // Lower is better: 0 is exact, and more leaves out default arguments or namespaces.
  std::optional<unsigned> distance(std::string_view qualified) const;
  // Whether it has a distance. Quick for a name with another leaf.
  bool fits(std::string_view qualified) const {
    return (is_glob_ || leaf_name(qualified) == leaf_) && distance(qualified);
  }
  // Whether it fits once inner scopes are left out too, as source does with an inline namespace.
  bool fits_without_inner_scopes(std::string_view qualified) const;

 private:
  std::shared_ptr<const std::string> typed_;  // The tokens point into it, also in a copy.
  std::vector<std::string_view> tokens_;
  std::string text_;
  std::string leaf_;
  bool could_be_type_ = false;
  bool is_tagged_ = false;
  bool is_glob_ = false;
  bool is_rooted_ = false;
};

// "ns::save<int>" for "bool ns::save<int>(int) const".
std::string_view plain_function_name(std::string_view demangled);

}  // namespace padlens
