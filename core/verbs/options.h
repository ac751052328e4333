// How options are declared and read, and those that several verbs take.
//
// An option is a constant whose type says what it holds. A verb lists the ones that it takes, and
// reads them as `options[option::kAll]`. Parsing, help and completion all follow from that list.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace padlens {

struct OptionSpec {
  std::string_view name;
  std::string_view value;  // What the help calls its value. Empty for a flag.
  std::string_view help;
  bool is_for_shell = false;
  // Its value is a file that the command reads, which --output must not overwrite.
  bool names_input = false;
};

template <typename Value>
struct Option : OptionSpec {};

using Flag = Option<bool>;
using NumberOption = Option<std::optional<uint64_t>>;
using TextOption = Option<std::string>;
using RepeatedOption = Option<std::vector<std::string>>;
using AnyOption = std::variant<Flag, NumberOption, TextOption, RepeatedOption>;

inline const OptionSpec& spec_of(const AnyOption& option) {
  return std::visit([](const OptionSpec& spec) -> const OptionSpec& { return spec; }, option);
}

// The values that one command was given.
class Options {
 public:
  // False or empty if it was not given.
  template <typename Value>
  const Value& operator[](const Option<Value>& option) const {
    static const Value kNotGiven{};
    const auto found = values_.find(option.name);
    return found != values_.end() ? std::get<Value>(found->second) : kNotGiven;
  }

  template <typename Value>
  Value& edit(const Option<Value>& option) {
    return std::get<Value>(values_.try_emplace(option.name, Value()).first->second);
  }

 private:
  std::map<std::string_view,
           std::variant<bool, std::optional<uint64_t>, std::string, std::vector<std::string>>>
      values_;
};

namespace option {

constexpr Flag kAll{{.name = "--all", .help = "Fold nothing and leave nothing out"}};
constexpr NumberOption kTop{{.name = "--top", .value = "N", .help = "List this many"}};
constexpr TextOption kAbi{
    {.name = "--abi", .value = "NAME", .help = "Lay the type out for this target triple"}};
constexpr NumberOption kPack{
    {.name = "--pack", .value = "N", .help = "Lay the type out under #pragma pack(N)"}};
constexpr NumberOption kCacheLine{
    {.name = "--cache-line", .value = "N", .help = "Use this cache line size, not the target's"}};
constexpr RepeatedOption kName{
    {.name = "--name", .value = "GLOB", .help = "Only types with such a name"}};
constexpr RepeatedOption kSource{
    {.name = "--source", .value = "PATH", .help = "Only types declared under this path or glob"}};

// These decide what an operand means.
constexpr Flag kStatic{
    {.name = "--static", .help = "Keep a declared type, a smart pointer or an address"}};
constexpr Flag kCall{{.name = "--call", .help = "Let the expression run code or write memory"}};
constexpr NumberOption kPick{
    {.name = "--pick", .value = "N", .help = "Take the Nth of those that share a name"}};
constexpr TextOption kTypesFrom{
    {.name = "--types-from", .value = "lldb|dwarf", .help = "Choose the source of types"}};

// These decide which process the shell looks at.
constexpr TextOption kCore{{.name = "--core",
                            .value = "CORE",
                            .help = "Look into this core dump, which may be compressed",
                            .is_for_shell = true,
                            .names_input = true}};
constexpr NumberOption kPid{{.name = "--pid",
                             .value = "PID",
                             .help = "Look into this process, stopped while it is read",
                             .is_for_shell = true}};
constexpr TextOption kSysroot{{.name = "--sysroot",
                               .value = "FOLDER",
                               .help = "Where the libraries of another machine's core are",
                               .is_for_shell = true}};
constexpr TextOption kDebugger{{.name = "--debugger",
                                .value = "lldb|gdb",
                                .help = "Have this debugger read the core or the process",
                                .is_for_shell = true}};
constexpr NumberOption kThread{{.name = "--thread",
                                .value = "N",
                                .help = "The thread, by number or id; else the one that crashed",
                                .is_for_shell = true}};
constexpr NumberOption kFrame{{.name = "--frame",
                               .value = "N",
                               .help = "The frame for locals; else the one that crashed",
                               .is_for_shell = true}};

// These decide how the answer is written.
constexpr Flag kJson{{.name = "--json", .help = "Print JSON"}};
constexpr Flag kHtml{{.name = "--html", .help = "Print one self-contained web page"}};
constexpr Flag kSarif{{.name = "--sarif", .help = "Print SARIF, for a code host"}};
constexpr TextOption kOutput{{.name = "--output", .value = "FILE", .help = "Write to a file"}};
constexpr NumberOption kWidth{{.name = "--width", .value = "N", .help = "Fit this many columns"}};
constexpr Flag kAscii{{.name = "--ascii", .help = "Draw with ASCII only"}};
constexpr Flag kHelp{{.name = "--help", .help = "Show this help"}};

}  // namespace option

}  // namespace padlens
