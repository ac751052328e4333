// The value side of LldbHost: variables, expressions and types.
#include <absl/strings/match.h>

#include <cstring>

#include "expression_ban.h"
#include "lldb_host.h"
#include "support/error.h"
#include "support/text.h"
#include "value/variable_path.h"

namespace padlens {
namespace {

using lldb::SBValue;

// Types made for display cannot be laid out, and the core finds dynamic types by itself.
SBValue plain(SBValue value) {
  value.SetPreferSyntheticValue(false);
  return value.GetNonSyntheticValue().GetStaticValue();
}

SBValue referent_of(SBValue value) {
  return value.GetType().IsReferenceType() ? value.Dereference().GetNonSyntheticValue() : value;
}

// A library's global that the program uses lives in the program, and LLDB reads the dead original.
SBValue live_copy_of(SBValue global, lldb::SBTarget& target) {
  if (global.GetValueType() != lldb::eValueTypeVariableGlobal) return global;
  lldb::SBAddress address = target.ResolveLoadAddress(global.GetLoadAddress());
  lldb::SBModule program = target.GetModuleAtIndex(0);
  lldb::SBSymbol original = address.GetSymbol();
  if (address.GetModule() == program || !original.IsExternal()) return global;
  lldb::SBSymbol copy = program.FindSymbol(original.GetName(), lldb::eSymbolTypeData);
  return copy.IsExternal() ? target.CreateValueFromAddress(global.GetName(), copy.GetStartAddress(),
                                                           global.GetType())
                           : global;
}

bool has_own_address(SBValue& value) {
  // For a variable in a register, GetLoadAddress gives the register's content.
  const uint64_t address = value.GetLoadAddress();
  return address != LLDB_INVALID_ADDRESS && parse_number(text_of(value.GetLocation())) == address;
}

std::optional<std::string> summarise(SBValue part, std::span<const PathStep> path, uint64_t address,
                                     bool may_call) {
  std::optional<ExpressionBan> ban;
  lldb::SBTarget target = part.GetTarget();
  if (!may_call) ban.emplace(target);
  part = part.GetDynamicValue(lldb::eDynamicDontRunTarget).IsValid()
             ? part.GetDynamicValue(lldb::eDynamicDontRunTarget)
             : part;
  if (part.GetType().GetCanonicalType().IsPointerType()) part = part.Dereference();
  for (const PathStep& step : path) {
    part = part.GetNonSyntheticValue();
    const auto* name = std::get_if<std::string>(&step);
    part = name != nullptr ? part.GetChildMemberWithName(name->c_str())
                           : part.GetChildAtIndex(std::get<uint64_t>(step));
  }
  if (part.GetLoadAddress() != address) return std::nullopt;
  // LLDB keeps a value's summary, and the user's own commands must not get one made under the ban.
  part = target.CreateValueFromAddress("part", lldb::SBAddress(address, target), part.GetType());
  part.SetPreferSyntheticValue(true);
  // Counting takes longer than a built-in summary, which evaluates nothing.
  const bool may_meet_ban = ban && part.GetTypeSummary().GetData() != nullptr;
  const uint64_t failures = may_meet_ban ? failed_expressions(target) : 0;
  const std::string summary(trimmed(text_of(part.GetSummary())));
  if (may_meet_ban && failed_expressions(target) != failures) return std::nullopt;
  return summary.empty() || summary == "Summary Unavailable" ? std::nullopt
                                                             : std::optional(summary);
}

std::string first_complaint(std::string_view message) {
  const size_t start =
      message.rfind("error: ", message.find('\n', message.find("<user expression")));
  std::string_view line =
      message.substr(start == std::string_view::npos ? 0 : start + std::strlen("error: "));
  line = line.substr(0, line.find('\n'));
  if (line.starts_with("<user expression"))
    line.remove_prefix(std::min(line.size(), line.find(": ") + 2));
  return std::string(trimmed(line));
}

[[noreturn]] void fail_to_evaluate(const std::string& expression, const std::string& message) {
  fail("cannot evaluate '{}': {}", expression, first_complaint(message));
}

}  // namespace

SbTypes* LldbHost::native_types() {
  if (!types_) types_ = std::make_unique<SbTypes>(target_);
  return types_.get();
}

std::vector<std::string> LldbHost::local_names() {
  std::vector<std::string> names;
  const lldb::SBValueList variables =
      frame().GetVariables(true, true, true, true, lldb::eNoDynamicValues);
  for (uint32_t i = 0; i < variables.GetSize(); ++i) {
    SBValue variable = variables.GetValueAtIndex(i);
    variable.SetPreferSyntheticValue(false);
    std::string name = text_of(variable.GetName());
    const bool is_file_scope = variable.GetValueType() == lldb::eValueTypeVariableGlobal ||
                               !frame().FindVariable(name.c_str()).IsValid();
    if (!is_file_scope && std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
  return names;
}

bool LldbHost::has_local(const std::string& name) {
  return frame().FindVariable(name.c_str(), lldb::eNoDynamicValues).IsValid();
}

// This makes LLDB build no record, and so has it print none of its complaints about gcc's.
SBValue LldbHost::find_variable(const std::string& expression) {
  const std::optional<VariablePath> path = parse_variable_path(expression);
  if (!path || path->root != VariablePath::Root::kVariable || !path->steps.empty()) return {};
  const char* name = path->name.c_str();
  SBValue value = frame().FindVariable(name, lldb::eNoDynamicValues);
  for (const lldb::ValueType kind : {lldb::eValueTypeVariableStatic, lldb::eValueTypeVariableGlobal,
                                     lldb::eValueTypeVariableThreadLocal}) {
    if (!value.IsValid()) value = frame().FindValue(name, kind, lldb::eNoDynamicValues);
  }
  if (!value.IsValid()) {
    const lldb::SBValueList globals = target_.FindGlobalVariables(name, 2);
    value = globals.GetSize() == 1 ? globals.GetValueAtIndex(0) : SBValue();
  }
  value.SetPreferSyntheticValue(false);
  value = live_copy_of(value, target_);
  return value.GetType().IsValid() ? value : SBValue();
}

Value LldbHost::evaluate(const std::string& expression, bool may_call) {
  if (SBValue found = find_variable(expression); found.IsValid()) return value_of(found, may_call);
  lldb::SBExpressionOptions options;
  options.SetAllowJIT(may_call);
  options.SetAutoApplyFixIts(false);
  options.SetFetchDynamicValue(lldb::eNoDynamicValues);
  options.SetSuppressPersistentResult(true);
  const auto run = [&](const std::string& text) {
    return frame().IsValid() ? frame().EvaluateExpression(text.c_str(), options)
                             : target_.EvaluateExpression(text.c_str(), options);
  };
  // With no JIT, LLDB still interprets stores. But clang warns of any side effect in an assumption,
  // however it is spelled, and this one is compiled and never run.
  const auto complaint_about = [&](const std::string& text) {
    options.SetPrefix("#pragma clang diagnostic error \"-Wassume\"\n");
    const lldb::SBError error =
        run("if (0) __builtin_assume(({ " + text + "\n; 1; })); 0").GetError();
    options.SetPrefix(nullptr);
    return error.Fail() ? std::optional(text_of(error.GetCString())) : std::nullopt;
  };
  const std::optional<std::string> complaint =
      may_call ? std::nullopt : complaint_about(expression);
  // clang takes what it cannot compile to have side effects too, but says so only second.
  if (complaint && absl::StrContains(first_complaint(*complaint), "effects"))
    refuse_side_effects(expression);
  if (complaint) fail_to_evaluate(expression, *complaint);
  // By its address if it has one: LLDB would copy the object, however large, and fail on a wild
  // one.
  if (SBValue address = may_call ? SBValue() : run("&(" + expression + ")");
      address.IsValid() && address.GetError().Success()) {
    Value value = value_of(address.Dereference(), may_call);
    value.address = address.GetValueAsUnsigned();
    if (value.type.kind == Kind::kRecord || value.type.kind == Kind::kArray ||
        value.type.kind == Kind::kPointer)
      return value;
  }
  SBValue result = run(expression);
  if (result.GetError().Success()) return value_of(result, may_call);
  const std::string message = text_of(result.GetError().GetCString());
  const bool needs_code = message.find("without a running target") != std::string::npos ||
                          message.find("Interpreter ") != std::string::npos;
  if (!may_call && needs_code && message.find("read from memory") == std::string::npos)
    refuse_side_effects(expression);
  fail_to_evaluate(expression, message);
}

Value LldbHost::value_of(SBValue value, bool may_call) {
  value = plain(value);
  lldb::SBType type = value.GetType();
  // LLDB builds a record, and complains of gcc's, as soon as it follows a reference to one.
  const bool refers_to_record =
      type.IsReferenceType() && value.GetError().Success() &&
      sketch_of(type.GetDereferencedType(), std::nullopt).kind == Kind::kRecord;
  if (!refers_to_record) value = referent_of(value);
  type = refers_to_record ? type.GetDereferencedType() : value.GetType();
  Value out{.type = sketch_of(type, std::nullopt)};
  out.detailed_type = [this, value, type]() mutable {
    TypeSketch sketch =
        sketch_of(type, type.GetModule().IsValid() ? type.GetModule() : frame().GetModule());
    if (sketch.kind == Kind::kArray && sketch.name.find("[]") != std::string::npos)
      sketch.count = value.GetNumChildren();
    return sketch;
  };
  out.native_type = [this, type] { return native_types()->convert(type); };
  out.summarise = [value, may_call](std::span<const PathStep> path, uint64_t address) {
    return summarise(referent_of(value), path, address, may_call);
  };
  if (refers_to_record) {
    out.address = value.GetValueAsUnsigned();
    return out;
  }
  const bool is_aggregate = out.type.kind == Kind::kRecord || out.type.kind == Kind::kArray;
  if (has_own_address(value)) out.address = value.GetLoadAddress();
  if (text_of(value.GetError().GetCString()).find("parent is NULL") != std::string::npos)
    out.address = 0;
  if (out.address && (is_aggregate || out.type.kind == Kind::kPointer)) return out;
  lldb::SBData data = value.GetData();
  lldb::SBError error;
  out.bytes.resize(value.GetError().Success() ? data.GetByteSize() : 0);
  out.bytes.resize(data.ReadRawData(error, 0, out.bytes.data(), out.bytes.size()));
  out.may_hide_missing = is_aggregate && value.GetValueType() != lldb::eValueTypeConstResult;
  // A bit-field has the address and the bytes of its whole unit.
  const ByteOrder order =
      target_.GetByteOrder() == lldb::eByteOrderBig ? ByteOrder::kBig : ByteOrder::kLittle;
  const bool is_number = out.type.kind <= Kind::kCharacter || out.type.kind == Kind::kEnum;
  if (is_number && out.bytes.size() <= sizeof(uint64_t)) {
    const uint64_t number =
        out.type.is_signed ? value.GetValueAsSigned() : value.GetValueAsUnsigned();
    for (size_t i = 0; i < out.bytes.size(); ++i) {
      const auto byte = static_cast<uint8_t>(
          number >> (8 * (order == ByteOrder::kBig ? out.bytes.size() - 1 - i : i)));
      if (std::exchange(out.bytes[i], byte) != byte) out.address.reset();
    }
  }
  return out;
}

}  // namespace padlens
