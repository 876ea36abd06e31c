# The network's picture beats bicubic, and is the same on any budget and on either back end.
source "$(dirname "$0")/play.sh"

scores='frames ([0-9]+), network ([0-9.]+) dB, bicubic ([0-9.]+) dB'

xdotool mousemove 500 300 key space
await "CPU, budget 6.00 ms, $scores"
network=${BASH_REMATCH[2]}
expect "$network > ${BASH_REMATCH[3]} + 2"

# Drags the budget slider to its left end.
xdotool mousemove 31 35 mousedown 1
await "CPU, budget 0.25 ms, $scores"
xdotool mouseup 1
expect "${BASH_REMATCH[2]} == $network"
expect "${BASH_REMATCH[1]} > 1"
xdotool mousemove 281 35 mousedown 1
await "CPU, budget 16.00 ms"
xdotool mouseup 1

# With the editor's panels open, on a later picture.
xdotool key e key space
await "^Upscale$"
xdotool key space
await "CPU.*$scores"
network=${BASH_REMATCH[2]}
expect "$network > ${BASH_REMATCH[3]} + 2"

[[ $("$2" devices) != *"opencl: none"* ]] || missing "An OpenCL device"
xdotool key g
await "GPU.*$scores"
expect "(${BASH_REMATCH[2]} - $network) ^ 2 < 0.02 ^ 2"
finish
