// Makes the processor seem one with only AVX2, to engines that have no setting for that.
#pragma once

namespace hunch::bench {

/// From now on, the instruction CPUID denies AVX-512 and AMX on this thread and on those that it
/// starts. Throws unless Linux can trap that instruction, which takes an x86-64 with `cpuid_fault`.
void hide_avx512();

}  // namespace hunch::bench
