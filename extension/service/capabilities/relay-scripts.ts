// A relayed stream is a named pipe in a private folder. A helper cuts it into numbered files, or joins it from
// them, and STREAM.end follows the last. Only a few files may wait, which is what holds a flood back.
// Helpers use whole paths, so that they can add nothing once the folder is renamed for its removal.

export const PREPARE = 'mkdir -m 700 "$1" && mkfifo "$1/in" "$1/out" "$1/err"';

/** FOLDER STAGE-INPUT POLL-OUTPUT ARGV…. The program takes this shell's place, and so its pid and its exit. */
export const LAUNCH = `
relay_folder=$1
relay_nap() { sleep 0.05 || sleep 1; }
relay_helper() { ( (trap '' HUP INT QUIT TERM; cd / && n=0 && $1 "$relay_folder/$2") </dev/null >/dev/null 2>&1 & ); }
relay_feed() {
  exec > "$1"
  while [ -p "$1" ] && kill -0 $$; do
    if [ -e "$1.$n" ]; then cat "$1.$n" && rm "$1.$n" || exit; n=$((n + 1))
    elif [ -e "$1.end" ] && [ ! -e "$1.$n" ]; then exit
    else relay_nap
    fi
  done
}
relay_pump() {
  exec < "$1"
  while dd bs=65536 count=1 > "$1.new" && [ -s "$1.new" ] && mv "$1.new" "$1.$n"; do
    n=$((n + 1))
    while [ -e "$1.$((n - 48))" ]; do relay_nap; done
  done
  true > "$1.end"
}
if $2; then relay_helper relay_feed in; exec < "$1/in"; fi
if $3; then relay_helper relay_pump out; relay_helper relay_pump err; exec > "$1/out" 2> "$1/err"; fi
shift 3
exec "$@"`;

/** FOLDER NUMBER BASE64 [FILE]: stages one piece of input, given as text or as an uploaded file. */
export const STAGE = `
if [ -n "$4" ]; then mv "$4" "$1/in.new"; else printf %s "$3" | base64 -d > "$1/in.new"; fi &&
  mv "$1/in.new" "$1/in.$2" && if [ -e "$1/in.$(($2 - 4))" ]; then echo relay-full; fi`;

/** FOLDER NUMBER: whether that piece of input still waits. */
export const WAITING = 'if [ -e "$1/in.$2" ]; then echo relay-full; fi';

export const END_INPUT = 'true > "$1/in.end"';

/** FOLDER (STREAM FIRST NEXT)…: drops the pieces before NEXT and gives the rest, so a poll can be repeated. */
export const POLL = `
cd "$1" || exit; shift
while [ $# -gt 0 ]; do
  n=$2 names=
  while [ $n -lt $3 ]; do names="$names $1.$n"; n=$((n + 1)); done
  [ -z "$names" ] || rm -f $names
  state=open names=
  [ -e $1.end ] && state=ended
  while [ -e $1.$n ]; do names="$names $1.$n"; n=$((n + 1)); done
  echo "relay:$1:$n:$state:"
  [ -z "$names" ] || cat $names | base64 || exit
  echo :
  shift 3
done`;
