// From what the user typed to the objects or types that are meant.
#pragma once

#include "verbs/context.h"

namespace padlens {

// Whether a verb has a use for the value that a global has in the file, where there is no process.
enum class Want : uint8_t { kType, kValue };

// A variable, a type or an expression. A pointer to a record gives the object it points to.
Object resolve(Context& context, const std::string& typed, Want want);
// In the shell, each operand stands alone and may be a glob. In a debugger they are one expression.
std::vector<Object> resolve_operands(Context& context, const std::vector<std::string>& words,
                                     Want want);
bool is_variable(Context& context, const std::string& name);
// Under --abi and --pack.
const Type& with_what_if(Context& context, const Type& type);

// The record that each operand is, or is an array of.
std::vector<const Type*> records_of_operands(Context& context);
// One report as it is. Those of several operands, or of a glob, stand under "types".
std::string json_for_operands(Context& context, std::vector<Json> reports);

// Whether the JSON has a list under "types", rather than one report.
bool has_list_of_types(Context& context, size_t count);

// The answer of a verb that makes a report on each record that the operands name. Memory does not
// grow with their number: each report's types are dropped, and a long answer goes out in parts.
template <typename Analyse>
Answer answer_for_each_record(Context& context, const Analyse& analyse) {
  const std::vector<const Type*> records = records_of_operands(context);
  context.release_process();
  const bool is_json = context.options[option::kJson];
  if (is_json && !has_list_of_types(context, records.size()))
    return {json_text(json_of(analyse(*records.front())))};
  JsonListWriter list("types");
  std::string text = is_json ? list.opening() : "";
  for (const Type* const& record : records) {
    context.console.step("Laying out", &record - records.data(), records.size());
    if (is_json) {
      text += list.item(json_of(analyse(*record)));
    } else {
      Page page = context.page();
      if (&record != records.data()) page.blank_line();
      print(analyse(*record), page);
      text += page.finish();
    }
    context.arena = TypeArena();
    context.send_early(text);
  }
  return {is_json ? text + JsonListWriter::closing() : text};
}

}  // namespace padlens
