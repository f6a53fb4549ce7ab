// Which ports a sandbox's own programs listen on, asked of its shell.

/** The listening sockets, and then the sockets that our own processes hold. */
const FROM_PROC = `
listening=$(cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | grep ' 0A ') || exit 0
echo "$listening"
[ "$listening" != "$2" ] || exit 0
echo owned
for process in $(grep -lF -e "$1" /proc/[0-9]*/environ 2>/dev/null); do ls -l "\${process%environ}fd" 2>/dev/null; done`;

/** The listening processes with their addresses, and then which of them are ours. */
const FROM_LSOF = `
PATH=$PATH:/usr/sbin
listening=$(lsof -nPw -iTCP -sTCP:LISTEN -Fpn 2>/dev/null | grep '^[pn]') || exit 0
echo "$listening"
[ "$listening" != "$2" ] || exit 0
echo owned
for pid in $(echo "$listening" | sed -n 's/^p//p'); do
  case $(ps eww -o command= -p "$pid") in *"$1"*) echo "p$pid" ;; esac
done`;

/**
 * Each prints a table and, unless that equals its second argument, "owned" and what tells ours from the rest. Ours
 * have the first argument in their environment.
 */
export const LISTINGS = { linux: FROM_PROC, darwin: FROM_LSOF };

/** Only the sandbox knows what it is: an SSH host may be a Mac too. */
export const LIST = `if [ -r /proc/net/tcp ]; then ${LISTINGS.linux}\nelse ${LISTINGS.darwin}\nfi`;

export function parseListeners(table: string, owned: string): number[] {
  const ports = table.startsWith('p') ? portsInLsof(table, owned) : portsInProc(table, owned);
  return [...new Set(ports)].filter((port) => port > 0 && port <= 0xffff).slice(0, 100);
}

function portsInProc(table: string, owned: string): number[] {
  const inodes = new Set([...owned.matchAll(/socket:\[(\d+)\]/g)].map(([, inode]) => inode));
  return table
    .split('\n')
    .map((row) => row.trim().split(/ +/))
    .filter((fields) => fields[3] === '0A' && inodes.has(fields[9]))
    .map(([, local = '']) => parseInt(local.slice(-4), 16));
}

function portsInLsof(table: string, owned: string): number[] {
  const ours = new Set(owned.split('\n'));
  let isOurs = false;
  return table.split('\n').flatMap((line) => {
    if (line.startsWith('p')) isOurs = ours.has(line);
    return isOurs && line.startsWith('n') ? Number(line.slice(line.lastIndexOf(':') + 1)) : [];
  });
}
