// What runs in the sandbox for its screen. FOLDER is private to the sandbox's user, and holds the VNC server's
// socket and the display's cookie. So neither is open to whoever shares the sandbox's network or its /tmp.

export const EXIT = { missing: 20, foreignFolder: 21 };

/** Perl, because TigerVNC's packages mostly bring it along, and no other common tool speaks to a Unix socket. */
const CONNECT = `use Socket;
socket(VNC, PF_UNIX, SOCK_STREAM, 0) && connect(VNC, sockaddr_un($ARGV[0])) or exit 1;`;

/** SOCKET: joins it to stdin and stdout, until either ends. */
export const BRIDGE = `${CONNECT}
sub pump {
  my ($from, $to) = @_;
  while (sysread $from, my $data, 65536) {
    substr($data, 0, syswrite($to, $data) || return, "") while length $data;
  }
}
my $child = fork // exit 1;
if ($child) { pump(*VNC, *STDOUT); kill "TERM", $child } else { pump(*STDIN, *VNC); shutdown VNC, 2 }`;

/** No shortcuts and no menus: new windows get the keyboard, and can be raised, moved, sized and closed. */
const OPENBOX_SETTINGS = `<openbox_config xmlns="http://openbox.org/3.4/rc">
<theme><titleLayout>LMC</titleLayout></theme><desktops><number>1</number></desktops><keyboard/>
<mouse>${[
  ['Client Titlebar', 'Press', 'Focus', 'Raise'],
  ['Titlebar', 'Drag', 'Move'],
  ['Titlebar', 'DoubleClick', 'ToggleMaximize'],
  ['Top Bottom Left Right TLCorner TRCorner BLCorner BRCorner', 'Drag', 'Resize'],
  ['Maximize', 'Click', 'ToggleMaximize'],
  ['Close', 'Click', 'Close'],
]
  .map(
    ([context, event, ...actions]) =>
      `<context name="${context}"><mousebind button="Left" action="${event}">` +
      `${actions.map((name) => `<action name="${name}"/>`).join('')}</mousebind></context>`,
  )
  .join('\n')}</mouse></openbox_config>`;

/**
 * FOLDER NUMBER SIZE CLIPBOARD-BYTES: starts the display unless it runs, under that number or the next free one.
 * The server repeats no key by itself (-r), since a slow link would make each press look like a long one.
 */
export const START = `
folder=$1 number=$2
server=$(command -v Xtigervnc || command -v Xvnc) && command -v xkbcomp >/dev/null &&
  perl -MSocket -e 1 2>/dev/null || exit ${EXIT.missing}
umask 077
mkdir "$folder" 2>/dev/null || [ -e "$folder" ] || mkdir "$folder" || exit
[ -d "$folder" ] && [ ! -L "$folder" ] && [ -O "$folder" ] && chmod 700 "$folder" || exit ${EXIT.foreignFolder}
cd "$folder" || exit
await() {
  naps=0
  while [ ! -s "$1" ] && kill -0 $! 2>/dev/null && [ $((naps += 1)) -le $2 ]; do sleep 0.05; done
  [ -s "$1" ]
}

if ! { [ -s display ] && perl -e '${CONNECT}' vnc; }; then
  for try in 1 2 3 4 5 6 7 8 9 10; do
    rm -f display vnc managed
    { printf '\\377\\377\\0\\0\\0\\003%s\\0\\022MIT-MAGIC-COOKIE-1\\0\\020' $number && head -c 16 /dev/urandom; } > cookie || exit
    "$server" :$number -displayfd 3 -auth "$folder/cookie" -nolisten tcp -noreset -r -s 0 -geometry "$3" -depth 24 \\
      -rfbport -1 -rfbunixpath "$folder/vnc" -rfbunixmode 0600 -SecurityTypes None -AlwaysShared -UseBlacklist=0 \\
      -SendPrimary=0 -MaxCutText "$4" -FrameRate 30 -desktop sandbox </dev/null >log 2>&1 3>display &
    await display 800 && break
    kill $! 2>/dev/null
    grep -q -i -E 'already (active|running)' log && [ $try -lt 10 ] || { tail -n 8 log >&2; exit 1; }
    number=$((100 + (number + 37) % 900))
  done
  if command -v openbox >/dev/null; then
    echo '${OPENBOX_SETTINGS}' > openbox.xml
    DISPLAY=:$number XAUTHORITY=$folder/cookie XDG_CACHE_HOME=$folder openbox --sm-disable \\
      --config-file "$folder/openbox.xml" --startup "sh -c 'echo > $folder/managed'" </dev/null >/dev/null 2>&1 &
    await managed 300
  fi
fi
echo "display=$(cat display) $([ -s managed ] && echo managed)"`;

/** FOLDER */
export const REMOVE = '[ -L "$1" ] || [ ! -O "$1" ] || rm -rf "$1"';

/** LOOKS VARIABLE [VARIABLE]: returns once no process with one of these variables is at work, or after that many looks. */
export const AWAIT_REST = `
looks=$1 quiet=0
marked=$(grep -lF -e "$2" -e "\${3:-$2}" /proc/[0-9]*/environ)
while [ $((looks -= 1)) -ge 0 ]; do
  quiet=$((quiet + 1))
  for process in $marked; do
    read -r state < "\${process%environ}stat" && case \${state##*) } in [RD]*) quiet=0 ;; esac
  done
  [ $quiet -lt 2 ] || break
  sleep 0.02
done 2>/dev/null`;

/** KEYMAP */
export const LOAD_KEYMAP = 'printf %s "$1" | xkbcomp -w 0 - "$DISPLAY"';
