#pragma once

#include <fmt/core.h>

#include <exception>
#include <stdexcept>
#include <utility>

namespace padlens {

// A failure the user can act on: what was asked, what is wrong and what to try.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Not an Error, so that code which recovers from bad input never swallows a Ctrl-C.
class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "interrupted"; }
};

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace padlens
