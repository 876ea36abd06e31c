#include "hidden_avx512.h"

#include "base/failure.h"

#ifdef __x86_64__
#include <asm/prctl.h>
#include <cpuid.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#endif

namespace hunch::bench {

#ifdef __x86_64__
namespace {

template <unsigned... Places>
constexpr unsigned bits_at = ((1U << Places) | ...);

bool allow_cpuid(bool allowed) {
  return syscall(SYS_arch_prctl, ARCH_SET_CPUID, long{allowed}) == 0;
}

/// Answers in place of a trapped CPUID. Any other fault happens again, and ends the process.
void answer_cpuid(int /*signal*/, siginfo_t* cause, void* context) {
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  constexpr unsigned char cpuid[] = {0x0f, 0xa2};
  const void* instruction = nullptr;
  std::memcpy(static_cast<void*>(&instruction), &registers[REG_RIP], sizeof instruction);
  if (cause->si_code != SI_KERNEL || std::memcmp(instruction, cpuid, sizeof cpuid) != 0) {
    (void)std::signal(SIGSEGV, SIG_DFL);
    return;
  }
  const auto leaf = static_cast<unsigned>(registers[REG_RAX]);
  const auto subleaf = static_cast<unsigned>(registers[REG_RCX]);
  unsigned a = 0, b = 0, c = 0, d = 0;
  allow_cpuid(true);
  __cpuid_count(leaf, subleaf, a, b, c, d);
  allow_cpuid(false);
  if (leaf == 7 && subleaf == 0) {
    b &= ~bits_at<16, 17, 21, 26, 27, 28, 30, 31>;  // F, DQ, IFMA, PF, ER, CD, BW and VL
    c &= ~bits_at<1, 6, 11, 12, 14>;                // VBMI, VBMI2, VNNI, BITALG and VPOPCNTDQ
    d &= ~bits_at<2, 3, 8, 22, 23, 24, 25>;         // 4VNNIW, 4FMAPS, VP2INTERSECT, FP16 and AMX
  } else if (leaf == 7 && subleaf == 1) {
    a &= ~bits_at<4, 5>;  // AVX-VNNI, which the target avx2 does not use either, and BF16
    d &= ~bits_at<19>;    // AVX10
  }
  registers[REG_RAX] = a;
  registers[REG_RBX] = b;
  registers[REG_RCX] = c;
  registers[REG_RDX] = d;
  registers[REG_RIP] += sizeof cpuid;
}

}  // namespace
#endif

void hide_avx512() {
#ifdef __x86_64__
  struct sigaction action {};
  action.sa_sigaction = answer_cpuid;
  action.sa_flags = SA_SIGINFO;
  if (sigaction(SIGSEGV, &action, nullptr) == 0 && allow_cpuid(false)) return;
#endif
  fail(ErrorCode::unsupported,
       "this system cannot hide AVX-512; HUNCH_CPU_TARGET=avx2 holds the engines that allow it");
}

}  // namespace hunch::bench
