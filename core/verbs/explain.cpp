// The verbs on the ABI engine: why, reorder and abi.
#include "output/explain.h"

#include "command/verbs.h"
#include "verbs/operands.h"

namespace padlens {
namespace {

const Type& record_in(const Type& type) {
  return type.is(Kind::kArray) ? record_in(*type.bare().element) : type;
}

// Runs a verb on each type that the operands name.
template <typename ToJson, typename Print>
Answer for_each_type(Context& context, ToJson to_json, Print print) {
  const std::vector<Object> objects = resolve_operands(context, context.request.operands);
  std::vector<Json> reports;
  Page page = context.page();
  for (const Object& object : objects) {
    if (context.options.json) {
      reports.push_back(to_json(record_in(*object.type)));
    } else {
      if (&object != objects.data()) page.blank_line();
      print(record_in(*object.type), page);
    }
  }
  return {context.options.json ? json_for_operands(context, std::move(reports)) : page.finish()};
}

}  // namespace

Answer run_why(Context& context) {
  const auto derive = [&](const Type& type) { return explain(with_what_if(context, type)); };
  return for_each_type(
      context, [&](const Type& type) { return why_json(derive(type)); },
      [&](const Type& type, Page& page) { print_why(derive(type), page); });
}

Answer run_reorder(Context& context) {
  const Options& options = context.options;
  const auto report = [&](const Type& original, auto render) {
    const Type& type = with_what_if(context, original);
    const Reordering result =
        options.explicit_holes ? unmoved(type) : reorder(type, {options.pin, options.free_first});
    const std::string source = options.explicit_holes ? explicit_source(type, context.program)
                                                      : reordered_source(result, context.program);
    return render(result, source, context.show_options().line_size(type));
  };
  return for_each_type(
      context, [&](const Type& type) { return report(type, reorder_json); },
      [&](const Type& type, Page& page) {
        report(type, [&](const Reordering& result, const std::string& source, uint32_t line_size) {
          options.explicit_holes ? page.verbatim(source)
                                 : print_reordering(result, source, line_size, page);
        });
      });
}

Answer run_abi(Context& context) {
  const auto compare = [&](const Type& type) {
    return compare_abis(type, context.options.pack, context.arena);
  };
  return for_each_type(
      context, [&](const Type& type) { return abis_json(compare(type)); },
      [&](const Type& type, Page& page) { print_abis(compare(type), page); });
}

}  // namespace padlens
