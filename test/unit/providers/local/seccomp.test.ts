import { execFileSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { compileFilter } from '../../../../extension/providers/local/seccomp/filter';
import { ARCHITECTURES, NUMBERS } from '../../../../extension/providers/local/seccomp/numbers';
import { rulesWithout } from '../../../../extension/providers/local/seccomp/policy';
import { sh } from '../../../support/processes';
import { setUp } from './set-up';

/** Each call is harmless if it gets through: it only makes a socket that is never connected, or has bad arguments. */
const CALLS = `
#define _GNU_SOURCE
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>
#define TRY(name, call) printf("%s %s\\n", name, (call) < 0 ? strerrorname_np(errno) : "ok")
int main(void) {
  TRY("io_uring", syscall(SYS_io_uring_setup, 0, 0));
  TRY("keyring", syscall(SYS_keyctl, -1));
  TRY("clone3", syscall(SYS_clone3, 0, 0));
  TRY("userfaultfd", syscall(SYS_userfaultfd, -1));
  TRY("inject", syscall(SYS_ioctl, -1, 1UL << 32 | TIOCSTI, 0));
  TRY("ioctl", ioctl(-1, FIONREAD, 0));
  TRY("packet", socket(AF_PACKET, SOCK_RAW, 0));
  TRY("tcp", socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  TRY("route", socket(AF_NETLINK, SOCK_RAW, 0));
  TRY("generic", socket(AF_NETLINK, SOCK_RAW, 16));
  TRY("files", unshare(CLONE_FILES));
  TRY("namespace", unshare(CLONE_NEWUSER));
}`;

async function outcomes(options) {
  const lines = await sh(await setUp(options).boot(), 'gcc -xc - && ./a.out', { stdin: CALLS });
  return Object.fromEntries(
    lines
      .trim()
      .split('\n')
      .map((line) => line.split(' ')),
  );
}

describe('in a sandbox', () => {
  const REFUSED = {
    io_uring: 'ENOSYS',
    keyring: 'ENOSYS',
    clone3: 'ENOSYS',
    userfaultfd: 'EPERM',
    inject: 'EPERM',
    packet: 'EAFNOSUPPORT',
    generic: 'EPROTONOSUPPORT',
    namespace: 'EPERM',
  };
  const ORDINARY = { ioctl: 'EBADF', tcp: 'ok', route: 'ok', files: 'ok' };

  it('refuses the risky calls, and only those', async () => {
    expect(await outcomes({})).toEqual({ ...REFUSED, ...ORDINARY });
  });

  it('lets through the groups that the user names', async () => {
    const allowed = { clone3: 'EINVAL', packet: 'EPERM', generic: 'ok', namespace: 'ok' };
    expect(await outcomes({ allowCalls: 'namespaces, sockets' })).toEqual({
      ...REFUSED,
      ...ORDINARY,
      ...allowed,
    });
    expect(await outcomes({ allowCalls: 'all' })).toMatchObject({ ...allowed, inject: 'EBADF' });
  });

  it('names the groups when one is misspelt', () => {
    expect(() => setUp({ allowCalls: 'namespace' })).toThrow('allowCalls: name any of namespaces, sockets');
  });

  it('still runs threads, and sanitizers, which trace their own process', async () => {
    const stdin = `#include <cstdlib>\n#include <thread>\nint main() { std::thread([] { for (int i = 0; i < 9; i++) malloc(7); }).join(); }`;
    const script = 'g++ -w -fsanitize=address -xc++ - && ./a.out 2>&1 | grep SUMMARY';
    expect(await sh(await setUp().boot(), script, { stdin })).toContain('leaked');
  });
});

/** What the kernel does with a filter, for the architectures that cannot run here. Returns an errno, or 0. */
function verdict(filter: Buffer, architecture: number, call: number, ...args: number[]) {
  const words = [call, architecture, 0, 0, ...args.flatMap((argument) => [argument, 0])];
  for (let at = 0, value = 0; ; at += 8) {
    const [code, operand] = [filter.readUInt16LE(at), filter.readUInt32LE(at + 4)];
    if (code === 0x06) return operand & 0xffff;
    if (code === 0x20) value = words[operand / 4] ?? 0;
    else if (code === 0x54) value = (value & operand) >>> 0;
    else if (code === 0x05) at += 8 * operand;
    else at += 8 * filter[at + ((code === 0x15 ? value === operand : value > operand) ? 2 : 3)];
  }
}

describe.each(['x86_64', 'x86', 'aarch64', 'arm'].map((name, column) => ({ name, column })))(
  'on $name',
  ({ name, column }) => {
    const resolve = (word) =>
      execFileSync('scmp_sys_resolver', ['-a', name, `${word}`], { encoding: 'utf8' }).trim();

    it('has the numbers that libseccomp has', () => {
      for (const [call, numbers] of Object.entries(NUMBERS)) {
        if (numbers[column] === null) expect(Number(resolve(call)), call).toBeLessThan(0);
        else expect(resolve(numbers[column])).toBe(call);
      }
    });

    it('tells risky calls from ordinary ones', () => {
      const filter = compileFilter(rulesWithout([]));
      const errorOf = (call, ...args) =>
        verdict(filter, ARCHITECTURES[column], NUMBERS[call]?.[column] ?? Number(resolve(call)), ...args);
      expect([
        errorOf('read'),
        errorOf('ptrace'),
        errorOf('clone', 0x11),
        errorOf('socket', 10, 1, 6),
      ]).toEqual([0, 0, 0, 0]);
      expect([
        errorOf('bpf'),
        errorOf('clone', 0x10000011),
        errorOf('socket', 40, 1),
        errorOf('socket', 2, 5),
      ]).toEqual([1, 1, 97, 93]);
      const numbered = (number) => verdict(filter, ARCHITECTURES[column], number);
      expect([numbered(467), numbered(0xf0005), numbered(0x40000029)]).toEqual([38, 0, 38]);
      if (name === 'x86') expect([errorOf('socketcall', 1), errorOf('socketcall', 3)]).toEqual([38, 0]);
    });
  },
);
