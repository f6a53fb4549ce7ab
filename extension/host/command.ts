import { type ChildProcess, spawn, type StdioOptions } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { constants, devNull } from 'node:os';
import { PassThrough, type Readable, Writable } from 'node:stream';
import { hasCode, messageOf } from '../sandbox/errors';
import type { ProcessEnd } from '../sandbox/process';
import { printable } from '../sandbox/text';
import { openPipes } from './pipes';
import { groupSignaller, type HostProcess, type HostRequest } from './process';
import { isJobControl, killWindowsTree } from './windows-signals';

const WINDOWS = process.platform === 'win32';

/** `terminals` holds the descriptors of open PTYs, which the command must not inherit. */
export async function startCommand(
  request: HostRequest,
  terminals: ReadonlySet<number>,
): Promise<HostProcess> {
  const pipes = process.platform === 'linux' ? await openPipes() : undefined;
  const attempt = async (request: HostRequest) => {
    const child = launch(request, pipes?.childEnds ?? ['pipe', 'pipe', 'pipe'], terminals);
    await once(child, 'spawn');
    return describe(child, pipes ?? child);
  };
  try {
    return await attempt(request).catch((error: unknown) => attempt(failureReporter(request, error)));
  } catch (error) {
    for (const stream of [pipes?.stdin, pipes?.stdout, pipes?.stderr]) stream?.destroy();
    throw error;
  } finally {
    for (const descriptor of pipes?.childEnds ?? []) closeSync(descriptor);
  }
}

/** A process that does what a shell would about a program that cannot be run. */
export function failureReporter(request: HostRequest, error: unknown): HostRequest {
  const missing = hasCode(error, 'ENOENT') || !request.argv[0];
  const reason = missing ? 'command not found' : `cannot be run (${messageOf(error)})`;
  const message = printable(`${request.argv[0]}: ${reason}`.slice(-1000));
  const script = `console.error('%s', process.argv[1]); process.exitCode = ${missing ? 127 : 126}`;
  const { SystemRoot } = request.env;
  return {
    ...request,
    argv: [process.execPath, '-e', script, '--', message],
    env: { ELECTRON_RUN_AS_NODE: '1', ...(SystemRoot && { SystemRoot }) },
  };
}

function launch(
  { argv: [program = '', ...args], cwd, env }: HostRequest,
  standard: readonly (number | 'pipe')[],
  terminals: ReadonlySet<number>,
): ChildProcess {
  const nothing = openSync(devNull, 'r');
  const stdio: StdioOptions = Array.from(
    { length: Math.max(2, ...terminals) + 1 },
    (_, descriptor) => standard[descriptor] ?? (terminals.has(descriptor) ? nothing : 'ignore'),
  );
  try {
    return spawn(program, args, { cwd, env, stdio, detached: !WINDOWS, windowsHide: true });
  } finally {
    closeSync(nothing);
  }
}

function describe(
  child: ChildProcess,
  streams: Pick<ChildProcess, 'stdin' | 'stdout' | 'stderr'>,
): HostProcess {
  const { pid } = child;
  const { stdin, stdout, stderr } = streams;
  if (!pid || !stdin || !stdout || !stderr) throw new Error('A process started without its streams.');
  let end!: (end: ProcessEnd) => void;
  const ended = new Promise<ProcessEnd>((resolve) => (end = resolve));
  const exited = new Promise<ProcessEnd>((resolve) =>
    child.once('exit', (code, signal) =>
      resolve(
        signal ? { kind: 'signal', number: constants.signals[signal] } : { kind: 'exit', code: code ?? 0 },
      ),
    ),
  );
  void exited.then(end);

  return {
    pid,
    ended,
    stdin: ignoringWriteErrors(stdin),
    stdout: quiet(stdout),
    stderr: quiet(stderr),
    resize: async () => undefined,
    signal: WINDOWS
      ? async (name) => {
          if (!isJobControl(name) && child.exitCode === null) killWindowsTree(pid);
        }
      : groupSignaller({ pid, ended: exited }),
    dispose() {
      for (const stream of [stdin, stdout, stderr]) stream.destroy();
      end({ kind: 'lost' });
    },
  };
}

/** Drops what the process can no longer take. */
function ignoringWriteErrors(target: Writable): Writable {
  target.on('error', () => undefined);
  return new Writable({
    write: (bytes: Buffer, _encoding, done) => void target.write(bytes, () => done()),
    final(done) {
      target.end();
      done();
    },
  });
}

/** Just ends, however its source does. It also keeps what Node would discard, unread, at a child's exit. */
function quiet(source: Readable): Readable {
  const output = new PassThrough();
  source.on('error', () => undefined).on('close', () => output.end());
  return source.pipe(output, { end: false });
}
