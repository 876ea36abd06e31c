#!/bin/sh
# Runs a command on an X server of its own, where it may work the mouse and the keyboard.
set -eu
for tool in Xvfb xdotool; do
  command -v $tool >/dev/null && continue
  echo "$tool is missing. On Debian and Ubuntu, install xvfb and xdotool." >&2
  [ "${CI:-}" = true ] && exit 1
  exit 77
done

# The server picks a free display, and names it once it is ready. xvfb-run guesses, and two that
# start together can end up on one display.
folder=$(mktemp -d)
mkfifo "$folder/display"
Xvfb -displayfd 3 -noreset -nolisten tcp -screen 0 2560x1440x24 3>"$folder/display" >/dev/null 2>&1 &
server=$!
trap 'kill $server; rm -rf "$folder"' EXIT
trap 'exit 1' INT TERM
read -r number <"$folder/display" || { echo "Xvfb did not start." >&2; exit 1; }

# Or GLFW would find the desktop's Wayland server.
unset WAYLAND_DISPLAY
export XDG_RUNTIME_DIR="$folder"
# Mesa's threads would cost more CPU time than they save on pictures this simple.
DISPLAY=:$number HUNCH_TEST_OWNS_DISPLAY=1 LP_NUM_THREADS=0 "$@"
