#include "platform/cpu.h"

#if defined(__x86_64__) || defined(_M_X64)
#define HUNCH_X86
#include <xmmintrin.h>
#ifdef _MSC_VER
#include <intrin.h>
#else
#include <cpuid.h>
#endif
#elif defined(_M_ARM64)
#include <intrin.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#elif defined(__aarch64__) && defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace hunch {
namespace {

#ifdef HUNCH_X86

struct Cpuid {
  uint32_t a = 0, b = 0, c = 0, d = 0;
};

Cpuid cpuid(uint32_t leaf, uint32_t subleaf = 0) {
  Cpuid result;
#ifdef _MSC_VER
  int words[4];
  __cpuidex(words, static_cast<int>(leaf), static_cast<int>(subleaf));
  result = {uint32_t(words[0]), uint32_t(words[1]), uint32_t(words[2]), uint32_t(words[3])};
#else
  __cpuid_count(leaf, subleaf, result.a, result.b, result.c, result.d);
#endif
  return result;
}

/// The register files that the operating system saves.
uint32_t saved_registers() {
#ifdef _MSC_VER
  return static_cast<uint32_t>(_xgetbv(0));
#else
  uint32_t low = 0;
  uint32_t high = 0;
  asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
#endif
}

template <class... Bit>
bool has_bits(uint32_t word, Bit... bits) {
  return ((word >> bits & 1) && ...);
}

constexpr uint64_t kernel_mode = 0x9fc0;  // flush to zero, denormals are zero, every trap masked
constexpr uint64_t standard_mode = 0x1f80;
uint64_t float_mode() { return _mm_getcsr(); }
void set_float_mode(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }

#elif defined(__aarch64__) || defined(_M_ARM64)

constexpr uint64_t kernel_mode = uint64_t{1} << 24;  // flush to zero
constexpr uint64_t standard_mode = 0;
#ifdef _MSC_VER
uint64_t float_mode() { return static_cast<uint64_t>(_ReadStatusReg(ARM64_FPCR)); }
void set_float_mode(uint64_t mode) { _WriteStatusReg(ARM64_FPCR, static_cast<int64_t>(mode)); }
#else
uint64_t float_mode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#endif

#else

constexpr uint64_t kernel_mode = 0;
constexpr uint64_t standard_mode = 0;
uint64_t float_mode() { return 0; }
void set_float_mode(uint64_t) {}

#endif

}  // namespace

#ifdef HUNCH_X86

bool has_avx2() {
  // FMA, SSE4.2, OSXSAVE, AVX and F16C; then BMI, AVX2 and BMI2.
  // Asked once, since each cpuid traps in a virtual machine.
  static const bool has = cpuid(0).a >= 7 && has_bits(cpuid(1).c, 12, 20, 27, 28, 29) &&
                          has_bits(saved_registers(), 1, 2) && has_bits(cpuid(7).b, 3, 5, 8);
  return has;
}

bool has_avx512() {
  // F, DQ, CD, BW and VL; then VNNI.
  static const bool has = has_avx2() && has_bits(saved_registers(), 5, 6, 7) &&
                          has_bits(cpuid(7).b, 16, 17, 28, 30, 31) && has_bits(cpuid(7).c, 11);
  return has;
}

bool has_avx_vnni() {
  static const bool has = has_avx2() && cpuid(7).a >= 1 && has_bits(cpuid(7, 1).a, 4);
  return has;
}

void relax_cpu() { _mm_pause(); }

#else

bool has_avx2() { return false; }
bool has_avx512() { return false; }
bool has_avx_vnni() { return false; }

void relax_cpu() {
#if defined(_M_ARM64)
  __yield();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

#endif

#if defined(__aarch64__) && defined(__linux__)

// By number, since older headers lack the names HWCAP_ASIMDDP and HWCAP2_I8MM.
bool has_dot_product() { return (getauxval(AT_HWCAP) >> 20 & 1) != 0; }
bool has_i8mm() { return has_dot_product() && (getauxval(AT_HWCAP2) >> 13 & 1) != 0; }

#elif defined(__aarch64__) && defined(__APPLE__)

static bool has_feature(const char* name) {
  int value = 0;
  size_t size = sizeof value;
  return sysctlbyname(name, &value, &size, nullptr, 0) == 0 && value != 0;
}

bool has_dot_product() { return has_feature("hw.optional.arm.FEAT_DotProd"); }
bool has_i8mm() { return has_dot_product() && has_feature("hw.optional.arm.FEAT_I8MM"); }

#else

bool has_dot_product() { return false; }
bool has_i8mm() { return false; }

#endif

FlushDenormals::FlushDenormals() : saved_(float_mode()) { set_float_mode(kernel_mode); }
FlushDenormals::~FlushDenormals() { set_float_mode(saved_); }

KeepDenormals::KeepDenormals() : saved_(float_mode()) { set_float_mode(standard_mode); }
KeepDenormals::~KeepDenormals() { set_float_mode(saved_); }

}  // namespace hunch
