// Names from a model, as file names and on a terminal.
#include "cli/io/printable.h"
#include "sandbox.h"

namespace hunch::test {
namespace {

TEST_CASE("file names are safe and distinct") {
  const auto stems = [](const Words& names) { return join(io::safe_file_stems(names), " "); };
  CHECK(stems({"../up", "/abs", "C:\\x", "-rf", "", "a b:0"}) == "_.._up _abs C__x _-rf _ a_b_0");
  CHECK(stems({"a/b", "a_b", "a:b", "a_b_2"}) == "a_b_3 a_b a_b_4 a_b_2");
  CHECK(stems({"y", "Y"}) == "y Y_2");
  CHECK(stems({"NUL", "com1.x", "common"}) == "_NUL _com1.x common");
  const std::string kept(100, 'x');
  CHECK(stems({kept + "1", kept + "2"}) == text("{0} {0}_2", kept));
}

TEST_CASE("printable keeps text and escapes the rest") {
  const std::string plain = "a/b: \xc3\xa9 \xe6\x97\xa5 \xf0\x9f\x8e\xae";
  CHECK(io::printable(plain) == plain);
  CHECK(io::printable({"\x1b[2J\n\0\x7f", 7}) == R"(\x1b[2J\x0a\x00\x7f)");
  CHECK(io::printable("\xc2\x9b") == R"(\xc2\x9b)");                  // a control character
  CHECK(io::printable("\xe2\x80\xa8") == R"(\xe2\x80\xa8)");          // a line separator
  CHECK(io::printable("\xc0\xaf") == R"(\xc0\xaf)");                  // overlong
  CHECK(io::printable("\xed\xa0\x80") == R"(\xed\xa0\x80)");          // a surrogate
  CHECK(io::printable("\xf4\x90\x80\x80") == R"(\xf4\x90\x80\x80)");  // beyond Unicode
  CHECK(io::printable("\xffz\xe6\x97") == R"(\xffz\xe6\x97)");
}

}  // namespace
}  // namespace hunch::test
