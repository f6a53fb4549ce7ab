// A Linux machine for a cloud's stand-in: mount, PID and network namespaces of its own, with the host's
// programs read-only and none of its files. daemon.py lists what it can be asked.
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, lstatSync, mkdtempSync, readlinkSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';

export const HOME = '/home/user';
export const BASE_ENVIRONMENT = { PATH: '/usr/local/bin:/usr/bin:/bin', HOME, USER: 'user', LOGNAME: 'user' };

const ETC = {
  passwd: `root:x:0:0::/root:/bin/bash\nuser:x:1000:1000::${HOME}:/bin/bash\n`,
  group: 'root:x:0:\nuser:x:1000:\n',
  profile: [
    // As Debian's does.
    `PATH=${BASE_ENVIRONMENT.PATH}`,
    'echo "Welcome from the login profile"',
    'echo "A warning from the login profile" >&2\n',
  ].join('\n'),
};

function systemFolders() {
  return ['/usr', '/bin', '/sbin', '/lib', '/lib64', '/etc/alternatives', '/etc/ld.so.cache', '/etc/zsh']
    .filter((name) => existsSync(name))
    .flatMap((name) =>
      lstatSync(name).isSymbolicLink() ? ['--symlink', readlinkSync(name), name] : ['--ro-bind', name, name],
    );
}

export class Namespace {
  private constructor(
    private readonly folder: string,
    private readonly bubblewrap: ChildProcess,
  ) {}

  static async start({ diskBytes = 2 ** 32 } = {}) {
    const folder = mkdtempSync(path.join(tmpdir(), 'sandpiper-namespace-'));
    for (const [name, text] of Object.entries(ETC)) writeFileSync(path.join(folder, name), text);
    const args = [
      ['--unshare-all', '--unshare-user', '--uid', '1000', '--gid', '1000', '--cap-drop', 'ALL'],
      ['--die-with-parent', '--new-session', '--clearenv', '--hostname', 'cloud'],
      systemFolders(),
      Object.keys(ETC).flatMap((name) => ['--ro-bind', path.join(folder, name), `/etc/${name}`]),
      ['--proc', '/proc', '--dev', '/dev', '--tmpfs', '/tmp', '--size', String(diskBytes), '--tmpfs', HOME],
      ['--bind', folder, '/run/daemon', '--ro-bind', import.meta.dirname, '/opt/daemon'],
      ['--remount-ro', '/', '--chdir', '/'],
      ['/usr/bin/python3', '-SBX', 'utf8', '/opt/daemon/daemon.py', '/run/daemon/socket'],
    ];
    const bubblewrap = spawn('bwrap', args.flat(), { stdio: ['ignore', 'pipe', 'inherit'] });
    await new Promise((resolve, reject) => {
      bubblewrap.stdout.once('data', resolve);
      bubblewrap.once('error', reject).once('exit', () => reject(new Error('The namespace did not start.')));
    });
    return new Namespace(folder, bubblewrap);
  }

  /** The daemon's answers. One that reports a failure is thrown, with the errno's name as its `code`. */
  async *ask(request: object, options: { body?: AsyncIterable<Uint8Array>; signal?: AbortSignal } = {}) {
    const socket = connect({ path: path.join(this.folder, 'socket'), signal: options.signal });
    socket.write(`${JSON.stringify(request)}\n`);
    if (options.body) pipeline(options.body, socket).catch(() => socket.destroy());
    let unfinished = '';
    for await (const text of socket.setEncoding('utf8')) {
      const lines = (unfinished + text).split('\n');
      unfinished = lines.pop()!;
      for (const answer of lines.map((line) => JSON.parse(line))) {
        if (answer.error) throw Object.assign(new Error(answer.message), { code: answer.error });
        yield answer;
      }
    }
  }

  /** For requests that have no answer but success. */
  async tell(request: object, body?: AsyncIterable<Uint8Array>) {
    await this.ask(request, { body }).next();
  }

  /** Runs a script behind the wire's back, to arrange or inspect, and gives its output. Works while frozen. */
  async shell(script: string, ...args: string[]) {
    const argv = ['/bin/sh', '-c', script, 'sh', ...args];
    const output: Buffer[] = [];
    let code;
    for await (const answer of this.ask({ op: 'spawn', argv, cwd: HOME, env: BASE_ENVIRONMENT })) {
      if (answer.data) output.push(Buffer.from(answer.data, 'base64'));
      code = answer.code;
    }
    const text = Buffer.concat(output).toString();
    if (code !== 0) throw new Error(`${script} failed: ${text}`);
    return text;
  }

  async destroy() {
    if (this.bubblewrap.kill('SIGKILL')) await once(this.bubblewrap, 'exit');
    rmSync(this.folder, { recursive: true, force: true });
  }
}
