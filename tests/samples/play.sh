# Starts the sample $1 on a display of its own, for the script that includes this one to play it with
# xdotool. Samples report in their window's title.
set -euo pipefail

missing() {
  echo "$1 is missing."
  [[ ${CI:-} == true ]] && exit 1
  exit 77
}

fail() {
  echo "FAILED: $*"
  exit 1
}

for tool in Xvfb xdotool; do command -v $tool >/dev/null || missing $tool; done
# The server picks a free display itself, and names it once it is ready.
coproc server { exec Xvfb -displayfd 1 -noreset -nolisten tcp -screen 0 1280x720x24; }
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
read -r number <&"${server[0]}" || fail "Xvfb did not start"
export DISPLAY=:$number
unset WAYLAND_DISPLAY
"$1" &
sample=$!

# Runs a command until it succeeds. The limit only keeps a broken sample from hanging the test.
wait_until() {
  local deadline=$((SECONDS + 300))
  until "$@"; do
    kill -0 $sample 2>/dev/null || fail "the sample ended during: $*"
    ((SECONDS < deadline)) || fail "$*; the title is '${title:-}'"
    sleep 0.1
  done
}

find_window() { window=$(xdotool search --onlyvisible --pid $sample); }

# Leaves the expression's groups in BASH_REMATCH.
title_matches() {
  title=$(xdotool getwindowname "$window")
  [[ $title =~ $1 ]]
}

await() {
  wait_until title_matches "$1"
  echo "$title"
}

# Takes a comparison of numbers.
expect() { awk "BEGIN { exit !($1) }" || fail "expected $1"; }

finish() {
  xdotool key Escape
  wait $sample || fail "the sample exited with status $?"
}

wait_until find_window
# Without a GPU, a small window is much quicker to draw.
xdotool windowmove "$window" 0 0 windowsize "$window" 640 360 windowfocus "$window"
