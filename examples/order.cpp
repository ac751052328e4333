// An ordinary C++ class. It aborts at the end, to leave a core dump.
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace shop {

struct Line {
  char unit;
  long amount;
};

struct Order {
  bool rush = true;
  std::string customer = "Ada";
  std::vector<Line> lines = {{'k', 3}, {'m', 40}};
  std::optional<double> discount;
  std::unordered_map<std::string, int> index = {{"flour", 0}};
  std::unique_ptr<Line> gift;
  Line* last = lines.data();
};

}  // namespace shop

shop::Order order;

int main() {
  order.lines.push_back({'l', 2});  // This moves the lines, and leaves `last` behind.
  std::abort();
}
