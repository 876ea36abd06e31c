// The `main` of every doctest program. Unlike doctest's own, it fails if it runs no case.
#include <doctest/doctest.h>

#include <cstdio>

namespace {

bool ran_no_case = false;

/// Hears how a run ended. A query such as --list-test-cases is no run.
struct RunListener : doctest::IReporter {
  explicit RunListener(const doctest::ContextOptions& /*options*/) {}

  void test_run_end(const doctest::TestRunStats& stats) override {
    ran_no_case = stats.numTestCasesPassingFilters == 0;
  }

  void report_query(const doctest::QueryData& /*data*/) override {}
  void test_run_start() override {}
  void test_case_start(const doctest::TestCaseData& /*data*/) override {}
  void test_case_reenter(const doctest::TestCaseData& /*data*/) override {}
  void test_case_end(const doctest::CurrentTestCaseStats& /*stats*/) override {}
  void test_case_exception(const doctest::TestCaseException& /*exception*/) override {}
  void test_case_skipped(const doctest::TestCaseData& /*data*/) override {}
  void subcase_start(const doctest::SubcaseSignature& /*signature*/) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData& /*data*/) override {}
  void log_message(const doctest::MessageData& /*data*/) override {}
};

}  // namespace

int main(int argc, char** argv) {
  doctest::registerReporter<RunListener>("no case", 0, /*isReporter=*/false);
  const int status = doctest::Context(argc, argv).run();
  if (!ran_no_case) return status;
  std::puts("Failed: the filters select no test case");
  return 1;
}
