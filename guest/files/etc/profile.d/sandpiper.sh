export LANG="${LANG:-C.UTF-8}"

# Debian gives this only to interactive shells.
command_not_found_handle() { /usr/lib/command-not-found -- "$1"; }

# Greet the first interactive shell after each start.
if [ -n "${PS1-}" ] && [ -t 1 ] && [ ! -e /run/greeted ]; then
  : >/run/greeted
  printf '\033[2m%s\033[0m\n' \
    'Debian 12 on an emulated 32-bit PC.' \
    'It has git, node, python, gcc and apt.' \
    'The network is by permission.' \
    'For heavy builds: --provider auto'
fi
