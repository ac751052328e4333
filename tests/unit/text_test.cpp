#include "support/text.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "command/grammar.h"
#include "model/type_name.h"
#include "output/columns.h"
#include "support/error.h"
#include "value/stdlib/short_names.h"
#include "value/variable_path.h"

namespace padlens {
namespace {

RC_GTEST_PROP(Text, NoControlCharacterSurvives, (const std::string& bytes)) {
  const std::string safe = printable(bytes + "\x1b\xc2\x9b");
  RC_ASSERT(std::ranges::none_of(safe, [](uint8_t byte) { return byte < ' ' || byte == 0x7f; }));
  RC_ASSERT(safe.find("\xc2\x9b") == std::string::npos);
  RC_ASSERT(printable(safe) == safe);
}

TEST(ShortNames, DropOnlyWhatIsImplied) {
  const std::pair<std::string_view, std::string_view> names[] = {
      {"std::vector<svc::Line, std::allocator<svc::Line> >", "vector<Line>"},
      {"std::vector<int, Pool<int> >", "vector<int, Pool<int>>"},
      {"std::__1::basic_string<char, std::__1::char_traits<char>, std::__1::allocator<char> >",
       "string"},
      {"std::set<long unsigned int, std::greater<void>, std::allocator<long unsigned int> >",
       "set<unsigned long, greater<void>>"},
      {"std::pair<int, std::less<int> >", "pair<int, less<int>>"},
      {"std::array<int, 3UL>", "array<int, 3>"},
      {"svc::Peer *", "svc::Peer *"}};
  for (const auto& [full, brief] : names) EXPECT_EQ(short_type_name(full), brief);
}

RC_GTEST_PROP(ShortNames, NeverGrow, ()) {
  const auto piece =
      rc::gen::element<std::string>("std::", "vector", "<", ">", ", ", "(", ")",
                                    "a::", "basic_string<char>", "std::allocator<int>");
  std::string name;
  for (const std::string& next : *rc::gen::container<std::vector<std::string>>(piece)) name += next;
  RC_ASSERT(short_type_name(name).size() <= name.size());
}

RC_GTEST_PROP(Columns, EveryLineFitsThePage,
              (const std::vector<std::array<std::string, 2>>& rows)) {
  const auto width = *rc::gen::inRange<size_t>(40, 120);
  Columns columns({{"name", false, 10}, {"value", false, 10}});
  for (const auto& [name, value] : rows) columns.add({{name}, {value}});
  Page page({.width = width});
  columns.print(page);
  std::istringstream lines(page.finish());
  for (std::string line; std::getline(lines, line);) RC_ASSERT(width_of(line) <= width);
}

TEST(TypeName, CompilersSpellingsAreOne) {
  EXPECT_EQ(canonical_name("Box<char const*, long unsigned int, 3ul>"),
            canonical_name("Box<const char *, unsigned long, 3>"));
  EXPECT_NE(canonical_name("Box<char *const>"), canonical_name("Box<const char *>"));
  EXPECT_NE(canonical_name("Box<signed char>"), canonical_name("Box<char>"));
  EXPECT_NE(canonical_name("std::__cxx11::list<int>"), canonical_name("std::list<int>"));
}

TEST(TypeName, AQueryMayLeaveOutScopesAndDefaults) {
  constexpr std::string_view kFull = "std::vector<net::Peer, std::allocator<net::Peer> >";
  EXPECT_LT(NameQuery("std::vector<net::Peer>").distance(kFull).value(),
            NameQuery("vector<Peer>").distance(kFull).value());
  EXPECT_FALSE(NameQuery("vector<Pier>").distance(kFull));
  EXPECT_FALSE(NameQuery("::vector<net::Peer>").distance(kFull));
}

TEST(Request, OptionsStandAnywhereAndTheExpressionStaysWhole) {
  const Request request =
      parse_request(split_line("m[\"a b\"] --width=0x2 . x --json\r"), Interface::kDebugger);
  EXPECT_EQ(request.text(), "m[\"a b\"] . x");
  EXPECT_EQ(request.options[option::kWidth], 2);
  EXPECT_TRUE(request.options[option::kJson]);
  EXPECT_EQ(parse_request(split_line("-- scan --json"), Interface::kDebugger).text(),
            "scan --json");
  EXPECT_THROW(parse_request(split_line("x --depth"), Interface::kDebugger), Error);
}

}  // namespace
}  // namespace padlens
