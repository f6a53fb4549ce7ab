/**
 * The shell functions that change files. Each takes the change's number first, and says how it went in a
 * record: "NUMBERS:VERDICT", ended by a NUL. Checks are built into the shell, and queue their path. `commit`
 * then starts one process for the whole queue, and one for each path only if that fails.
 */
export const APPLY_LIBRARY = `
nl='
'
say() { printf '%s:%s\\0' "$1" "$2"; }
attempt() { id=$1; shift; if said=$("$@" 2>&1); then return; fi; say "$id" "!$said"; return 1; }

queued=0 words= ids=
queue() { queued=$((queued + 1)); eval "path$queued=\\$2"; words="$words \\"\\$path$queued\\""; ids="$ids $1"; }
# commit COMMAND TEST VERDICT [FOLDER]: TEST tells whether a failed run got past a path, and VERDICT says so.
commit() {
  if [ -z "$ids" ]; then :
  elif eval "$1 $words $4"; then say "$ids" ok
  else
    n=0
    for each in $ids; do
      n=$((n + 1)); eval "p=\\$path$n"
      if $2 "$p"; then say $each $3; elif eval "attempt $each $1 \\"\\$p\\" $4"; then say $each ok; fi
    done
  fi
  queued=0 words= ids= known=
}
gone() { ! there "$1"; }

# admit GUARD PATH, with $stamps holding what stat has just said.
admit() {
  folder "\${2%/*}" || return
  why=not-file; real_folder "$2" && return 1
  why=changed
  case $1 in
    anything) ;;
    absent) gone "$2" ;;
    *) ! busy "$2" && case $stamps in *"//\${1#=} $2$nl"*) ;; *) return 1 ;; esac ;;
  esac
}
# put NUMBER GUARD PATH STAGED [INODE]: the last is given, though maybe empty, if watchers are to be told.
put() {
  if gone "$4"; then say $1 failed
  elif admit "$2" "$3"; then queue $1 "$4"; [ $# = 4 ] || tell_later $1 "$3" "$5"
  else say $1 "$why"
  fi
}
probe() { if ! folder "\${2%/*}" || busy "$2"; then say $1 "$why"; else say $1 ok; fi; }
restrict() {
  if ! folder "\${2%/*}"; then say $1 $why
  elif gone "$2"; then say $1 absent
  elif [ -L "$2" ] || { [ ! -f "$2" ] && [ ! -d "$2" ]; }; then say $1 not-file
  else attempt $1 chmod go= "$2" && say $1 ok
  fi
}
unlink_one() {
  if ! admit "$2" "$3"; then say $1 "$why"; elif gone "$3"; then say $1 absent; else queue $1 "$3"; fi
}
make_folder() {
  if ! folder "\${2%/*}"; then say $1 $why; elif there "$2"; then say $1 exists; else queue $1 "$2"; fi
}
drop_folder() {
  if ! folder "\${2%/*}"; then say $1 $why
  elif real_folder "$2"; then queue $1 "$2"
  elif there "$2"; then say $1 not-folder
  else say $1 absent
  fi
}

# inherit NUMBER PATH STAGED EXECUTABLE MASK: gives a staged file the permissions of the one that it replaces.
inherit() {
  folder "\${2%/*}" && [ -f "$2" ] && [ ! -L "$2" ] && mode=$(mode_of "$2") || return
  mode=$((0$mode & $5))
  case $4,$((mode & 0100)) in
    true,0) mode=$((mode | 0100 | (mode & 044) >> 2)) ;;
    false,64) mode=$((mode & 0666)) ;;
  esac
  chmod $((mode >> 6))$((mode >> 3 & 7))$((mode & 7)) "$3"
}

# A disk that folds names finds an entry under a spelling that it does not list.
listed() { for p in "\${1%/*}"/* "\${1%/*}"/.*; do [ "$p" = "$1" ] && return; done; return 1; }
# move NUMBER FROM TO OVERWRITE RESPELLED ASIDE
move() {
  if ! folder "\${2%/*}" || ! folder "\${3%/*}"; then say $1 $why
  elif gone "$2"; then say $1 absent
  elif gone "$3" || { $5 && ! listed "$3"; }; then attempt $1 mv -f "$2" "$3" && say $1 ok
  elif ! $4; then say $1 exists
  elif [ "$2" = "$3" ]; then say $1 ok
  elif [ ! -d "$2" ] && [ ! -d "$3" ] && [ ! "$2" -ef "$3" ]; then attempt $1 mv -f "$2" "$3" && say $1 ok
  elif ! attempt $1 mv "$3" "$6"; then :
  elif mv "$2" "$3"; then rm -rf "$6"; say $1 ok
  else mv "$6" "$3"; say $1 failed
  fi
  known=
}`;
