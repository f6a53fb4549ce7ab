/**
 * The shell functions that tell what other programs do with a file. `survey` looks once for the whole script:
 * `writing` lists the descriptors that write or lock a file, and `table` has a line for each writable mapping
 * and each inotify watch. Without /proc, lsof fills the table.
 */
export const USERS_LIBRARY = `
writing= table=
survey() {
  if [ ! -d /proc/self/fdinfo ]; then
    table=$(lsof -nPwl -d 0-999999 -Fcfain | awk '{ key = substr($0, 1, 1); is[key] = substr($0, 2) }
      key == "n" && is["a"] ~ /[uw]/ { print is["c"] ": " is["i"] " " is["n"] }')$nl
    return
  fi
  for fd in /proc/[0-9]*/fd/*; do
    [ -f "$fd" ] && while read -r line; do
      case $line in
        flags:*[123] | lock:*POSIX* | lock:*FLOCK* | lock:*OFDLCK*) writing="$writing $fd"; break ;;
        inotify*) break ;;
      esac
    done < "\${fd%/fd/*}/fdinfo/\${fd##*/}"
  done
  table=$(grep -sHoE ' .w.s .*|^inotify wd:[0-9a-f]+ ino:[0-9a-f]+ ' /proc/[0-9]*/maps /proc/[0-9]*/fdinfo/*)$nl
}
inode_of() { set -- $(ls -di "$1"); inode=$1; }
# busy PATH: sets why, with the program's name.
busy() {
  [ -f "$1" ] && [ ! -L "$1" ] || return
  user=
  for fd in $writing; do [ "$fd" -ef "$1" ] && user=$fd; done
  if [ -z "$user" ]; then
    case $table in *"/\${1##*/}$nl"*) inode_of "$1" ;; *) return 1 ;; esac
    case $table in *" $inode "*) user=\${table%%" $inode "*}; user=\${user##*"$nl"} ;; *) return 1 ;; esac
  fi
  case $user in /proc/*) user=\${user#/proc/}; read -r user < "/proc/\${user%%/*}/comm" ;; *) user=\${user%:} ;; esac
  why=busy:$user
}
# watched PATH [INODE IN HEXADECIMAL]
watched() {
  case $table in *:inotify*) ;; *) return 1 ;; esac
  [ -n "$2" ] || { inode_of "$1"; set -- "$1" "$(printf %x "$inode")"; }
  case $table in *" ino:$2 "*) ;; *) return 1 ;; esac
}

# A watch on a file, as "node --watch" sets, is on its inode, and would end with the first rename. So the old
# inode gets the new content out of sight, and then its name back. One that somebody still reads is left as it is.
unused() {
  for fd in /proc/[0-9]*/fd/*; do [ "$fd" -ef "$1" ] && return 1; done
  inode_of "$1"; ! grep -qs " $inode  */" /proc/[0-9]*/maps
}
# reuse_inode SPARE PATH
reuse_inode() {
  [ "$(stat -c %h "$1")" = 1 ] && placed=$(record_of "$2") && { unused "$1" || { sleep 0.05; unused "$1"; }; } &&
    cp -p "$2" "$1" && [ "$(record_of "$2")" = "$placed" ] && mv -f "$1" "$2"
}
# Many watchers listen only for "modify" or "close_write", and a rename raises neither.
raise_write_events() { [ -f "$1" ] && [ ! -L "$1" ] && touch -cm "$1" && true >> "$1"; }

told=0 afterwards=
# tell_later NUMBER PATH INODE, before PATH is replaced. "$afterwards" is to be run once it has been.
tell_later() {
  told=$((told + 1)); eval "told$told=\\$2"
  if [ -f "$2" ] && [ ! -L "$2" ] && watched "$2" "$3" && ln "$2" "$stage/$1.spare"; then
    afterwards="$afterwards reuse_inode \\"\\$stage/$1.spare\\" \\"\\$told$told\\";"
  elif ! $folder_is_watched; then return
  fi
  afterwards="$afterwards raise_write_events \\"\\$told$told\\";"
}`;
