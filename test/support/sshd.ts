// A real OpenSSH server on loopback, with a home folder, keys and a client configuration of its own.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { findProgram } from '../../extension/host/programs';
import { writeFiles } from './folders';

interface Settings {
  passphrase?: string;
  /** Whether the client knows the host's key already. */
  known?: boolean;
  /** More lines for the server's configuration, and for the client's. */
  server?: string;
  client?: string;
}

/** The client knows it as `direct`, and through a ProxyCommand as `proxied`. */
export async function startSshd({ passphrase = '', known = true, server = '', client = '' }: Settings = {}) {
  const folder = realpathSync(mkdtempSync(path.join(tmpdir(), 'sandpiper-sshd-')));
  const file = (name: string) => path.join(folder, name);
  const makeKey = (name: string, secret: string) =>
    promisify(execFile)('ssh-keygen', ['-q', '-t', 'ed25519', '-a', '1', '-N', secret, '-f', file(name)]);
  await Promise.all([makeKey('host', ''), makeKey('user', passphrase)]);
  // Run as root, sshd insists on this folder, which its service would have made.
  if (process.getuid() === 0) mkdirSync('/run/sshd', { recursive: true });

  // One sshd for each connection, as inetd would start it, so that a test can cut them.
  const connections = new Set<Socket>();
  const state = { reachable: true, logins: 0, bytes: 0 };
  const cut = () => connections.forEach((socket) => socket.destroy());
  let allowance: { bytes: number; done: () => void } | undefined;
  const count = ({ length }: Buffer) => {
    state.bytes += length;
    if (!allowance || (allowance.bytes -= length) > 0) return;
    cut();
    allowance.done();
    allowance = undefined;
  };
  const listener = createServer({ noDelay: true }, (socket) => {
    if (!state.reachable) return void socket.destroy();
    state.logins++;
    const args = ['-i', '-f', file('sshd_config'), '-E', file('sshd.log')];
    const sshd = spawn('/usr/sbin/sshd', args, { stdio: ['pipe', 'pipe', 'ignore'], env: {} });
    connections.add(socket);
    for (const stream of [socket, sshd.stdin]) stream.on('error', () => undefined);
    sshd.stdout.on('data', count).pipe(socket).on('data', count).pipe(sshd.stdin);
    socket.on('close', () => {
      connections.delete(socket);
      sshd.stdin.destroy();
      sshd.stdout.destroy();
    });
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  const { port } = listener.address();

  writeFiles(folder, {
    'home/.profile': 'echo "Welcome from the profile"; echo "A warning" >&2; export FROM_PROFILE=yes\n',
    'home/.bashrc': 'echo "Noise from bashrc"\n',
    known_hosts: known ? `test-host ${readFileSync(file('host.pub'))}` : '',
    sshd_config: `${server}
      HostKey ${file('host')}
      AuthorizedKeysFile ${file('user.pub')}
      AuthenticationMethods publickey
      StrictModes no
      PermitUserRC no
      SetEnv HOME=${file('home')}`,
    ssh_config: `${client}
      Host proxied
        ProxyCommand busybox nc %h %p
      Host *
        HostName 127.0.0.1
        Port ${port}
        HostKeyAlias test-host
        UserKnownHostsFile ${file('known_hosts')}
        GlobalKnownHostsFile /dev/null
        IdentityFile ${file('user')}
        IdentitiesOnly yes
        KexAlgorithms curve25519-sha256`,
    // ssh finds its configuration through the password file, whatever HOME says.
    'bin/ssh': `#!/bin/sh\nexec ${findProgram('ssh', process.env.PATH)} -F ${file('ssh_config')} "$@"\n`,
  });
  chmodSync(file('bin/ssh'), 0o755);

  return Object.assign(state, {
    folder,
    port,
    home: file('home'),
    environment: { PATH: `${file('bin')}:${process.env.PATH}`, SSH_AUTH_SOCK: '' },
    connections,
    cut,
    /** Cuts every connection once they have carried this many more bytes, either way. */
    cutAfter: (bytes: number) => new Promise<void>((done) => (allowance = { bytes, done })),
    dispose() {
      listener.close();
      cut();
      rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
    },
  });
}
