// Which system calls an isolated sandbox is refused. Each fails as it would on a kernel without the feature, or
// for a user without the right, so that programs take the fallback that they already have.
import type { SystemCall } from './numbers';

/** Linux's numbers, which are the same on every architecture here. */
export const ERRNO = { EPERM: 1, ENOSYS: 38, EPROTONOSUPPORT: 93, EAFNOSUPPORT: 97 };

/** A test of the low 32 bits of an argument, after `mask`. */
export type Condition = { argument: number; mask?: number } & ({ is: number[] } | { isNot: number[] });

export interface Rule {
  calls: SystemCall[];
  /** All must hold. */
  when?: Condition[];
  error: keyof typeof ERRNO;
}

const CLONE_NEWUSER = 0x10000000;
const FAMILY = { unix: 1, inet: 2, inet6: 10, netlink: 16 };
const TYPE = { stream: 1, datagram: 2, raw: 3 };
const TYPE_MASK = 0xf;
const IP_PROTOCOL = { any: 0, icmp: 1, tcp: 6, udp: 17, icmp6: 58 };
const NETLINK_PROTOCOL = { route: 0, socketDiagnostics: 4, deviceEvents: 15 };
const SOCKETCALL = { socket: 1, socketpair: 8 };
/** TIOCSTI and TIOCLINUX. */
const TERMINAL_INJECTION = [0x5412, 0x541c];

const IS_IP: Condition = { argument: 0, is: [FAMILY.inet, FAMILY.inet6] };

function socketRule(error: Rule['error'], ...when: Condition[]): Rule {
  return { calls: ['socket', 'socketpair'], when, error };
}

/** What real work sometimes needs, by the name that the option `allowCalls` takes. */
const GROUPS = {
  // In a user namespace of its own, a program has root's reach into netfilter, file systems and much else.
  namespaces: [
    {
      calls: ['clone', 'unshare'],
      when: [{ argument: 0, mask: CLONE_NEWUSER, is: [CLONE_NEWUSER] }],
      error: 'EPERM',
    },
    { calls: ['setns', 'mount', 'umount', 'umount2', 'pivot_root', 'chroot'], error: 'EPERM' },
    // A filter cannot read clone3's flags. C libraries fall back to clone.
    { calls: ['clone3'], error: 'ENOSYS' },
    {
      calls: ['open_tree', 'move_mount', 'fsopen', 'fsconfig', 'fsmount', 'fspick', 'mount_setattr'],
      error: 'ENOSYS',
    },
  ],
  sockets: [
    // Among the others is AF_VSOCK, which reaches a virtual machine's host from any network namespace.
    socketRule('EAFNOSUPPORT', { argument: 0, isNot: Object.values(FAMILY) }),
    socketRule('EPROTONOSUPPORT', IS_IP, { argument: 1, mask: TYPE_MASK, isNot: Object.values(TYPE) }),
    socketRule('EPROTONOSUPPORT', IS_IP, { argument: 2, isNot: Object.values(IP_PROTOCOL) }),
    socketRule(
      'EPROTONOSUPPORT',
      { argument: 0, is: [FAMILY.netlink] },
      { argument: 2, isNot: Object.values(NETLINK_PROTOCOL) },
    ),
    // i386's old entry hides the family from a filter, and a 64-bit program can call it too.
    { calls: ['socketcall'], when: [{ argument: 0, is: Object.values(SOCKETCALL) }], error: 'ENOSYS' },
  ],
  io_uring: [{ calls: ['io_uring_setup', 'io_uring_enter', 'io_uring_register'], error: 'ENOSYS' }],
  perf: [{ calls: ['perf_event_open'], error: 'EPERM' }],
  bpf: [{ calls: ['bpf'], error: 'EPERM' }],
  userfaultfd: [{ calls: ['userfaultfd'], error: 'EPERM' }],
  // No namespace hides the keys of the user's session.
  keyring: [{ calls: ['add_key', 'request_key', 'keyctl'], error: 'ENOSYS' }],
  numa: [
    { calls: ['mbind', 'get_mempolicy', 'set_mempolicy', 'set_mempolicy_home_node'], error: 'ENOSYS' },
    { calls: ['migrate_pages', 'move_pages'], error: 'ENOSYS' },
  ],
} satisfies Record<string, Rule[]>;

const ALWAYS: Rule[] = [
  { calls: ['ioctl'], when: [{ argument: 1, is: TERMINAL_INJECTION }], error: 'EPERM' },
  {
    calls: ['init_module', 'finit_module', 'delete_module', 'kexec_load', 'kexec_file_load'],
    error: 'EPERM',
  },
  { calls: ['reboot', 'swapon', 'swapoff', 'syslog', 'acct', 'quotactl', 'quotactl_fd'], error: 'EPERM' },
  { calls: ['open_by_handle_at', 'fanotify_init', 'uselib', 'iopl', 'ioperm'], error: 'EPERM' },
  { calls: ['vm86', 'vm86old'], error: 'EPERM' },
];

export const GROUP_NAMES = Object.keys(GROUPS);

export function rulesWithout(allowedGroups: readonly string[]): Rule[] {
  const refused = Object.entries<Rule[]>(GROUPS).filter(([name]) => !allowedGroups.includes(name));
  return [...ALWAYS, ...refused.flatMap(([, rules]) => rules)];
}
