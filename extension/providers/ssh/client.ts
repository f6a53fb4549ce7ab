import { rmSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { ControlShell } from '../../host/gateway/control-shell';
import { asUser, type Gateway, RUN_FIRST_LINE, searchPathOf } from '../../host/gateway/gateway';
import type { HostProcess } from '../../host/process';
import { ProcessHost } from '../../host/process-host';
import { findProgram } from '../../host/programs';
import { SandpiperError } from '../../sandbox/errors';
import type { TerminalSize } from '../../sandbox/process';
import type { ProviderContext } from '../../sandbox/provider';
import type { Answers } from './answers';
import { type Askpass, startAskpass } from './askpass';

/** These win over the user's configuration. Nothing of this computer is offered to the host. */
const SETTINGS = [
  'ForwardAgent=no',
  'ForwardX11=no',
  'ClearAllForwardings=yes',
  'Tunnel=no',
  'PermitLocalCommand=no',
  'RemoteCommand=none',
  'EscapeChar=none',
  'ControlPersist=no',
  'ConnectTimeout=30',
  'ServerAliveInterval=10',
  'ServerAliveCountMax=3',
  'LogLevel=ERROR',
];

/** A socket's path holds about 100 bytes, of which the folder, the name and ssh's suffix take 45. */
const LONGEST_TEMPORARY_FOLDER = 55;

/** One login to a host through the user's `ssh`. Later commands share it where they can, and else log in again. */
export class SshClient implements Gateway {
  /** Its terminals run over pipes. On a PTY, ssh would take no input while its output is held back. */
  readonly passesResizes = false;
  private readonly processes = new ProcessHost();
  private sockets?: string;
  private askpass?: Askpass;

  constructor(
    private readonly context: ProviderContext,
    readonly host: string,
    private readonly answers: Answers,
  ) {}

  /** The login lasts until the control shell closes. */
  async logIn(signal?: AbortSignal): Promise<ControlShell> {
    try {
      // Windows' ssh cannot share a login. Its askpass would be a batch file, which runs what a prompt holds.
      if (process.platform !== 'win32') {
        const parent = Buffer.byteLength(tmpdir()) > LONGEST_TEMPORARY_FOLDER ? '/tmp' : tmpdir();
        this.sockets = await mkdtemp(path.join(parent, 'sandpiper-'));
        this.askpass = await startAskpass(this.context.folder, path.join(this.sockets, 'ask'), this.answers);
      }
      const flags = ['-T', '-o', `ControlMaster=${this.sockets ? 'yes' : 'no'}`];
      const program = await this.run(flags, RUN_FIRST_LINE);
      const controlShell = await ControlShell.open(program, (words) => this.explain(words), signal);
      controlShell.closed.addEventListener('abort', () => this.cleanUp());
      return controlShell;
    } catch (error) {
      this.cleanUp();
      throw error;
    }
  }

  start(script: string, terminal?: TerminalSize): Promise<HostProcess> {
    return this.run([terminal ? '-tt' : '-T'], script);
  }

  /** Of two values for a setting, ssh takes the first, so `flags` win. */
  async run(flags: readonly string[], script?: string): Promise<HostProcess> {
    const { cwd, env } = asUser(this.context);
    const program = findProgram('ssh', searchPathOf({ env }));
    if (!program) {
      throw new SandpiperError('unavailable', 'The command "ssh" is not on your PATH. Install OpenSSH.');
    }
    const settings = [...SETTINGS, 'ControlMaster=no', ...(this.askpass ? [] : ['BatchMode=yes'])];
    const argv = [
      [program, ...flags],
      settings.flatMap((setting) => ['-o', setting]),
      ['-S', this.sockets ? path.join(this.sockets, 'login').replaceAll('%', '%%') : 'none'],
      ['--', this.host],
      // The account's own shell reads this, and may be fish or csh.
      script ? [`exec /bin/sh -c '${script}'`] : [],
    ].flat();
    return this.processes.start({ argv, cwd, env: { ...env, ...this.askpass?.env } });
  }

  private explain(words: string): SandpiperError {
    const failure = `SSH could not start a shell on ${this.host} (${words || 'it gave no reason'}).`;
    if (this.askpass?.declined()) {
      const remedy = 'It asked a question that was not answered. Try again from a terminal or the editor.';
      return new SandpiperError('needs-key', `${failure} ${remedy}`);
    }
    const remedy = `Check that "ssh ${this.host}" works, and leads to a Unix system.`;
    if (!/Permission denied \(|Too many authentication failures/.test(words)) {
      return new SandpiperError('unavailable', `${failure} ${remedy}`);
    }
    // Unlike a host that is out of reach, this is not tried again and again, which could get the account locked.
    this.answers.forget();
    return new SandpiperError('needs-key', `${failure} ${remedy}`);
  }

  private cleanUp(): void {
    this.askpass?.close();
    if (this.sockets) rmSync(this.sockets, { recursive: true, force: true });
  }
}
