import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { connectToService } from '../../extension/client/connect';
import { readClaim } from '../../extension/client/rendezvous';
import { warmHome } from './warm-home';

export const DIST = path.resolve(import.meta.dirname, '../../dist');

interface RunOptions {
  cwd?: string;
  input?: string | Uint8Array;
  env?: Record<string, string>;
}

/** The built product with a state folder, and so a service, of its own. */
export class Sandpiper {
  readonly home = realpathSync(mkdtempSync(path.join(tmpdir(), 'sandpiper-home-')));
  /** A program and its arguments, through which the command line is run, and so the service that it starts. */
  wrapper: string[] = [];
  private readonly clients = [];

  constructor(
    readonly env: Record<string, string> = {},
    public installation = DIST,
  ) {}

  /** One that is cleaned up when the test ends. */
  static forTest(env?: Record<string, string>, installation?: string) {
    const sandpiper = new Sandpiper(env, installation);
    onTestFinished(() => sandpiper.dispose());
    return sandpiper;
  }

  /** As after a user's first boot of a VM, which makes later ones quick. */
  warmed() {
    warmHome(this.home);
    return this;
  }

  /** Starts the command line. `result` settles when it has exited. */
  start(args: string[], { cwd, input, env }: RunOptions = {}) {
    const [program, ...before] = [...this.wrapper, process.execPath, path.join(this.installation, 'cli.js')];
    const child = spawn(program, [...before, ...args], {
      cwd: cwd ?? tmpdir(),
      env: { ...process.env, SANDPIPER_HOME: this.home, ...this.env, ...env },
    });
    const output = { stdout: [], stderr: [] };
    for (const name of ['stdout', 'stderr']) child[name].on('data', (data) => output[name].push(data));
    child.stdin.on('error', () => undefined).end(input);
    const text = (name) => Buffer.concat(output[name]).toString();
    const result = once(child, 'close').then(([code]) => ({
      code,
      stdout: text('stdout'),
      stderr: text('stderr'),
      bytes: Buffer.concat(output.stdout),
    }));
    return { child, result, stdout: () => text('stdout') };
  }

  run(args: string[], options?: RunOptions) {
    return this.start(args, options).result;
  }

  /** Runs it, expects it to succeed, and returns its stdout. */
  async ok(args: string[], options?: RunOptions) {
    const { code, stdout, stderr } = await this.run(args, options);
    expect(code, `sandpiper ${args.join(' ')}\n${stderr}`).toBe(0);
    return stdout;
  }

  async json(args: string[]) {
    return JSON.parse(await this.ok([...args, '--json']));
  }

  sh(name: string, script: string) {
    return this.ok(['exec', name, '--', 'sh', '-c', script]);
  }

  /** A client, as a window has one. */
  async connect(options = {}) {
    const client = await connectToService({
      home: this.home,
      installation: this.installation,
      environment: { ...process.env, ...this.env },
      ...options,
    });
    this.clients.push(client);
    return client;
  }

  get servicePid() {
    return readClaim(this.home)?.pid;
  }

  async killService() {
    const pid = this.servicePid;
    process.kill(pid, 'SIGKILL');
    await expect.poll(() => isAlive(pid), { interval: 5 }).toBe(false);
  }

  async dispose() {
    for (const client of this.clients) client.close();
    await this.run(['service', 'stop']);
    rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
  }
}

export function isAlive(pid: number) {
  try {
    return !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}
