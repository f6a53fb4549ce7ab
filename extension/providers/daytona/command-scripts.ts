// Daytona answers a command only at its end, with one text for both streams, and gives no pid. So a supervisor
// runs each program apart from the request, and keeps its output and its exit code in a folder.
import { REMOVE_IN_USE } from '../../files/shell/remove-in-use';
import { quote } from '../../files/shell/syntax';

export const ANSWER_MARK = 'sandpiper-command:';

/** FOLDER ARGV…: the last step of a launch. Until here, output goes to whoever waits for the start. */
export const HAND_OVER = 'echo $$ > "$1/pid"; shift; exec >&7 2>&8 7>&- 8>&-; exec "$@"';

// The streams are pipes, since a program that opens /dev/stdout would empty a file.
const SUPERVISE = `
d=$1; shift; echo $$ > "$d/supervisor"
{ { (exec 8>&1 > "$d/report" 2>&1; . "$d/variables"; exec "$@"); echo $? > "$d/code"; } |
  cat > "$d/err" 7>&-; } 7>&1 | cat > "$d/out"
true > "$d/done"`;

/** Prints CODE:open:, or CODE:done:STDOUT:STDERR:. A supervisor that has died will never say more. */
const TELL = `
code= state=open
read -r supervisor < "$d/supervisor" && kill -0 "$supervisor" && [ ! -e "$d/done" ] || state=done
read -r code < "$d/code"
printf '${ANSWER_MARK}%s:%s:' "$code" $state
[ $state = open ] || for name in out err; do [ ! -s "$d/$name" ] || base64 < "$d/$name"; printf :; done`;

/**
 * FOLDER ARGV…, with the launch's variables in SANDPIPER_VARIABLES, and folders to remove in SANDPIPER_SPENT.
 * It lingers, so that a short command takes one round trip. Of two `setsid`s, at least one forks. `&` would leave
 * the program deaf to SIGINT.
 */
export const START = `
d=$1
[ -z "$SANDPIPER_SPENT" ] || rm -rf $SANDPIPER_SPENT
(umask 077; mkdir -p "$d" && mkfifo "$d/report" && printf '%s\\n' "$SANDPIPER_VARIABLES" > "$d/variables") || exit
unset SANDPIPER_VARIABLES SANDPIPER_SPENT
exec 2>/dev/null
setsid setsid /bin/sh -c ${quote(SUPERVISE)} sh "$@" >/dev/null || { echo 'setsid is missing'; exit; }
cat "$d/report"
for nap in 0.01 0.02 0.04 0.08; do [ -e "$d/done" ] || sleep $nap; done${TELL}`;

/** FOLDER AWAITED: waits for that file, but for less time than a proxy keeps a quiet request open. */
export const AWAIT = `
d=$1 n=0 nap=0.05
exec 2>/dev/null
until [ -e "$d/done" ] || [ -s "$d/$2" ] || [ $((n += 1)) -gt 50 ]; do
  [ $n -lt 10 ] || nap=0.25
  sleep $nap || sleep 1
done${TELL}`;

/** SCRATCH: kills the commands that still run. After a restart, their pids are other processes'. */
export const SWEEP = `
for d in "$1"/*/; do
  read -r supervisor < "$d/supervisor" && read -r pid < "$d/pid" && [ ! -s "$d/code" ] && [ "$pid" -gt 1 ] &&
    grep -qF -e "\${d%/}" "/proc/$supervisor/cmdline" && kill -KILL "-$pid"
done 2>/dev/null
${REMOVE_IN_USE}`;
