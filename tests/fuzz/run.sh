#!/usr/bin/env bash
# run.sh BUILD JOBS SECONDS [TARGET...] runs fuzzers from the repository's root, JOBS at a time.
# What they learn stays in BUILD/fuzz/TARGET/corpus, so the next run goes on from there.
set -euo pipefail

export build=$1 seconds=$3 fuzzer=$1/bin/hunch_fuzz
jobs=$2
shift 3
all=$("$fuzzer")
read -ra targets <<<"${*:-$all}"
for target in "${targets[@]}"; do
  [[ " $all " == *" $target "* ]] && continue
  echo "There is no target '$target'. These are all: $all damage" >&2
  exit 2
done

# Other people's small files make good seeds, but stay in the build folder.
data=$(sed -n 's/^HUNCH_TEST_DATA:[A-Z]*=//p' "$build/CMakeCache.txt")
seed_with() {
  mkdir -p "$build/fuzz/$1/seeds"
  tar -xf "$data/onnx-conformance.tar.xz" -C "$build/fuzz/$1/seeds" --wildcards "$2"
  find "$build/fuzz/$1/seeds" -type f -size "+$3c" -delete
}
if [[ -e $data/onnx-conformance.tar.xz && ! -e $build/fuzz/onnx/seeds ]]; then
  seed_with onnx '*/model.onnx' 4000
  seed_with tensor_proto '*/input_1.pb' 100
fi

fuzz() {
  local folder=$build/fuzz/$1 status=0 TIMEFORMAT='%0R s, of which %0U s on the processor'
  mkdir -p "$folder"/{corpus,seeds}
  # For speed, ASan records no stack for an allocation. It does when a finding is run again.
  export UBSAN_OPTIONS=print_stacktrace=1 ASAN_OPTIONS=malloc_context_size=0:quarantine_size_mb=32
  { time "$fuzzer" --target="$1" --seeds="$folder/seeds" -max_total_time="$seconds" -max_len=16384 \
    -timeout=25 -malloc_limit_mb=512 -entropic=0 -print_funcs=0 -artifact_prefix="$folder/" \
    "$folder/corpus" "$folder/seeds"; } &>"$folder/log" || status=1
  if ((status == 0)); then
    echo "$1: no finding in $(awk '/^Done/ { print $2 }' "$folder/log") runs;" \
      "$(tail -n 1 "$folder/log")"
  else
    grep -v '^#[0-9]' "$folder/log" | tail -n 80
    echo "$1: FAILED. To see it again: $fuzzer --target=$1" \
      "$(sed -n 's/.*Test unit written to //p' "$folder/log")"
  fi
  return $status
}
export -f fuzz
echo "Fuzzing ${targets[*]} for $seconds s each; the logs are $build/fuzz/TARGET/log"
printf '%s\n' "${targets[@]}" | xargs -n 1 -P "$jobs" bash -c 'fuzz "$0"'
