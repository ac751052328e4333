// Variable paths: how they are parsed, and where they lead in made-up memory.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "made_up.h"
#include "support/error.h"
#include "value/path_evaluator.h"

namespace padlens {
namespace {

using Step = VariablePath::Step;

TEST(VariablePath, StepsComeInTheOrderInWhichTheyApply) {
  const std::optional<VariablePath> path =
      parse_variable_path(" ( (Peer*) list -> items [2] )->port");
  ASSERT_TRUE(path);
  EXPECT_EQ(path->name, "list");
  const std::vector<Step> steps = {{Step::Kind::kArrow, "items"},
                                   {Step::Kind::kIndex, "2"},
                                   {Step::Kind::kCast, "Peer*"},
                                   {Step::Kind::kArrow, "port"}};
  EXPECT_EQ(path->steps, steps);
}

TEST(VariablePath, AStarBindsLessTightlyThanAMember) {
  const std::vector<Step> steps = {{Step::Kind::kMember, "b"}, {Step::Kind::kDereference}};
  EXPECT_EQ(parse_variable_path("*a.b").value().steps, steps);
}

TEST(VariablePath, AnythingMoreIsNoPath) {
  for (const char* text :
       {"", "a + 1", "f(x)", "a = b", "a++", "a.", "(a", "a[1", "a b", "\"text\""})
    EXPECT_FALSE(parse_variable_path(text)) << text;
}

// struct Node { int8_t tag; int32_t low : 5, high : 11; int16_t values[4]; Node* next; };
// `first` is at 0x1000 and points to a second one, whose own `next` is null.
class List final : public Names {
 public:
  explicit List(const char* abi)
      : types_(target_named(abi)),
        source_(std::make_shared<MadeUpMemory>(types_.target.order)),
        memory_(source_, types_.target) {
    node_ = types_.record(
        "Node", {MadeUpTypes::field("tag", types_.integer(1)),
                 MadeUpTypes::bit_field("low", types_.integer(4), 5),
                 MadeUpTypes::bit_field("high", types_.integer(4), 11),
                 MadeUpTypes::field("values", types_.arena.array_of(*types_.integer(2), 4)),
                 MadeUpTypes::field("next", types_.pointer_to(&node_))});
    source_->map({0x1000, 0x3000});
    source_->put(0x1000 + find_field(*node_, "next")->offset.floor_bytes(), 0x2000,
                 types_.target.pointer_size);
    source_->put(0x1000, 2, 1);
    source_->put(0x2000, UINT32_MAX, 4);
  }

  Lvalue evaluate(const std::string& text) {
    return PathEvaluator(text, *this, memory_, types_.arena).evaluate(text);
  }
  int64_t number(const std::string& text) {
    const Lvalue value = evaluate(text);
    return static_cast<int64_t>(
        sign_extended(read_unsigned(value.content.bytes, types_.target.order), value.type->bits()));
  }

  Lvalue variable(const std::string& name) override {
    if (name == "first") return {.type = node_, .address = 0x1000};
    if (name == "lost") return {.type = types_.pointer_to(&node_)};
    fail<UnknownName>("no {}", name);
  }
  Lvalue register_named(const std::string& /*name*/) override {
    return lvalue_of_number(*types_.integer(types_.target.pointer_size), 0x2000);
  }
  std::optional<Lvalue> static_member(const Type& /*record*/,
                                      const std::string& /*name*/) override {
    return std::nullopt;
  }
  const Type* type_named(const std::string& name) override {
    return name == "Node" ? node_ : nullptr;
  }

 private:
  MadeUpTypes types_;
  std::shared_ptr<MadeUpMemory> source_;
  Memory memory_;
  const Type* node_ = nullptr;
};

std::string failure_of(List& list, const std::string& text) {
  try {
    list.evaluate(text);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(PathEvaluator, FollowsPointersOnTargetsOfEitherSizeAndByteOrder) {
  for (const char* abi : {"x86_64", "i386", "s390x"}) {
    List list(abi);
    EXPECT_EQ(list.evaluate("first.next->values[3]").address, 0x2000 + 4 + 6) << abi;
    EXPECT_EQ(list.evaluate("(*first.next).values[first.tag]").address, 0x2000 + 4 + 4) << abi;
    EXPECT_EQ(list.evaluate("((const Node *)$r1)->values").address, 0x2004) << abi;
    EXPECT_EQ(list.evaluate("*(Node*)0x1800").address, 0x1800) << abi;
    EXPECT_EQ(list.number("&first.next->values[1]"), 0x2006) << abi;
    EXPECT_EQ(list.number("first.next->high"), -1) << abi;
    EXPECT_EQ(list.number("first.high"), 0) << abi;
  }
}

TEST(PathEvaluator, NamesWhatIsWrong) {
  List list("x86_64");
  EXPECT_TRUE(failure_of(list, "first.next->next->next->tag").contains("null pointer"));
  EXPECT_TRUE(failure_of(list, "((Node*)0x9000)->next->tag").contains("cannot be read"));
  EXPECT_TRUE(failure_of(list, "lost->tag").contains("optimised out"));
  EXPECT_TRUE(failure_of(list, "first.nxt").contains("Did you mean 'next'"));
  EXPECT_TRUE(failure_of(list, "&first.low").contains("has none"));
}

TEST(PathEvaluator, LeavesTheRestToADebugger) {
  List list("x86_64");
  for (const char* text :
       {"first.tag + 1", "first.values[kLast]", "(Other*)first.next", "first[0]"})
    EXPECT_THROW(list.evaluate(text), NeedsDebugger) << text;
}

RC_GTEST_PROP(PathEvaluator, AnyRowOfTokensGetsAnObjectOrAnError, ()) {
  const auto tokens = *rc::gen::container<std::vector<std::string>>(
      rc::gen::element<std::string>("first", ".next", "->next", ".values", "[", "]", "1", "(", ")",
                                    "*", "&", "(Node*)", "$r1", " "));
  std::string text;
  for (const std::string& token : std::span(tokens).first(std::min<size_t>(tokens.size(), 7)))
    text += token;
  List list("x86_64");
  if (failure_of(list, text).empty()) RC_ASSERT(list.evaluate(text).type != nullptr);
}

}  // namespace
}  // namespace padlens
