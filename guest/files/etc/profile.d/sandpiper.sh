export LANG="${LANG:-C.UTF-8}"

# Greet the first interactive shell after each start.
if [ -n "${PS1-}" ] && [ -t 1 ] && [ ! -e /run/greeted ]; then
  : >/run/greeted
  printf '\033[2m%s\033[0m\n' \
    'Debian 12 on an emulated 32-bit PC: bash, git, python3, nano, curl and apt.' \
    'The network is by permission: you are asked before it reaches a new host.' \
    'It suits scripts. For heavy builds, boot a local or a cloud sandbox.'
fi
