# The fish gather at the cursor with the learnt policy, and not with a random one.
source "$(dirname "$0")/play.sh"

# Five seconds of the game, or more, after the fish were scattered.
later='([5-9]|[1-9][0-9]+) s, mean distance ([0-9.]+)'

xdotool mousemove 440 190
await "learnt policy, $later"
learnt=${BASH_REMATCH[2]}
# The rings that they keep to are 0.175 from the cursor on average.
expect "$learnt < 0.25"

# They follow it across the pond.
xdotool mousemove 40 300
await "distance (0\.[4-9]|1)"
await "distance 0\.[12]"

xdotool mousemove 440 190 key r key space
await "random policy, [0-4] s"
await "random policy, $later"
expect "${BASH_REMATCH[2]} > 2 * $learnt"
finish
