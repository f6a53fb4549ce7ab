import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import path from 'node:path';
import type { Readable } from 'node:stream';
import type { ExecResult } from '../../../client/model';
import type { StreamInput } from '../../../client/wire';
import { Interruption, messageOf, SandpiperError } from '../../../sandbox/errors';
import { isTrouble } from '../../../sandbox/files';
import { isWorkspacePath } from '../../../sandbox/paths';
import type { SandboxProcess, SpawnRequest } from '../../../sandbox/process';
import { atMost, untilAborted } from '../../../sandbox/waiting';
import type { SandboxPart } from '../../contract/part';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { Job, SandboxSession } from '../../contract/session';
import type { Task } from '../../contract/task';
import { endJobs } from '../../processes/end-jobs';
import { exitCodeOf } from '../../processes/exit-code';
import { signalGroups, TREE_VARIABLE } from '../../processes/process-table';

type Command = Omit<SpawnRequest, 'signal'> & { timeoutSeconds?: number; endsTree?: boolean };
export type Outcome = Pick<ExecResult, 'code' | 'stopped'>;

export interface CommandIo {
  input: AsyncIterable<StreamInput>;
  output: (stream: 'data' | 'stderr', data: Uint8Array) => Promise<void>;
  /** Aborts when nobody waits for the command any more. */
  closed?: AbortSignal;
}

export const STOPPED_CODES = { timeout: 124, cancelled: 130 };
/** How long the last output of a command that we ended may take to arrive. */
const LAST_OUTPUT_MS = 1000;
/** How long a program has, after Ctrl-C, before it is ended like any that is cancelled. */
const CLEAN_UP_MS = 10_000;

type Sandbox = Pick<SandboxContext, 'name' | 'gone' | 'frozenFor' | 'use' | 'touch' | 'variablesFor'>;

/** The commands that run in one sandbox. */
export class Commands implements SandboxPart {
  private readonly running = new Set<Job>();

  constructor(private readonly sandbox: Sandbox) {}

  get jobs(): Job[] {
    return [...this.running];
  }

  /** Wakes the sandbox if need be, and does not sync. */
  async execute(request: Command, io: CommandIo, task: Task, warnings = new Set<string>()): Promise<Outcome> {
    const { sandbox } = this;
    const session = await sandbox.use(task);
    const { argv, terminal, timeoutSeconds } = request;
    const env = { ...sandbox.variablesFor(randomUUID()), ...request.env };
    const tree = env[TREE_VARIABLE];
    const cwd = await workingFolder(session, request.cwd);
    const process = await session.spawn({ argv, cwd, env, terminal, signal: task.signal });

    const job = { pid: process.pid, tree, process };
    const endTree = () => endJobs(session, [job]).catch((failure) => warnings.add(messageOf(failure)));
    const stop = new AbortController();
    const cancel = () => stop.abort('cancelled');
    const timer = timeoutSeconds && setTimeout(() => stop.abort('timeout'), timeoutSeconds * 1000);
    if (task.signal.aborted) cancel();
    task.signal.addEventListener('abort', cancel);
    this.running.add(job);

    const forward = async (from: Readable, to: 'data' | 'stderr') => {
      for await (const data of from) await io.output(to, data as Buffer);
    };
    const finished = Promise.all([
      process.ended,
      forward(process.stdout, 'data'),
      forward(process.stderr, 'stderr'),
    ]);
    const done = new AbortController();
    feed(process, io.input, done.signal).catch(() => undefined); // A command need not read its input.
    try {
      const [end] = await untilAborted(finished, stop.signal);
      if (end.kind === 'lost') throw new SandpiperError('unavailable', explainLoss(sandbox, session));
      if (request.endsTree) await endTree();
      return { code: exitCodeOf(end) };
    } catch (error) {
      if (!stop.signal.aborted) throw error;
      const stopped = stop.signal.reason as keyof typeof STOPPED_CODES;
      if (stopped === 'cancelled' && task.signal.reason instanceof Interruption) {
        task.progress('Waiting for it to clean up. Press Ctrl-C again to end it');
        const ending = interrupt(session, process).then(() => finished);
        await atMost(CLEAN_UP_MS, io.closed ? untilAborted(ending, io.closed) : ending);
      }
      await endTree();
      await atMost(LAST_OUTPUT_MS, finished);
      if (stopped === 'timeout') {
        void io.output(
          'stderr',
          Buffer.from(`sandpiper: timed out after ${timeoutSeconds} s${terminal ? '\r' : ''}\n`),
        );
      }
      return { code: STOPPED_CODES[stopped], stopped };
    } finally {
      clearTimeout(timer);
      done.abort();
      task.signal.removeEventListener('abort', cancel);
      this.running.delete(job);
      sandbox.touch();
      process.dispose();
    }
  }
}

function explainLoss({ name, gone, frozenFor }: Sandbox, session: SandboxSession): string {
  if (gone) return `The command ended because ${name} was destroyed.`;
  if (frozenFor) return `The command was ended by a ${frozenFor} of ${name}. Run it again.`;
  return `The connection to ${name} closed while the command ran. ${messageOf(session.sandbox.closed.reason ?? '')}`;
}

/** As a terminal does: its whole process group hears it. */
function interrupt(session: SandboxSession, process: SandboxProcess): Promise<void> {
  return session.sandbox.posix ? signalGroups(session, 'SIGINT', [process.pid]) : process.signal('SIGINT');
}

async function feed(process: SandboxProcess, input: AsyncIterable<StreamInput>, signal: AbortSignal) {
  for await (const message of input) {
    if (signal.aborted) return;
    if (message.kind === 'resize') await process.resize(message.size);
    if (message.kind === 'end') process.stdin.end();
    if (message.kind === 'data' && !process.stdin.write(message.data))
      await once(process.stdin, 'drain', { signal });
  }
}

async function workingFolder(session: SandboxSession, given = ''): Promise<string> {
  const { root } = session.sandbox;
  const cwd = path.posix.relative(path.posix.resolve('/', root), path.posix.resolve('/', root, given));
  if (cwd === '') return cwd;
  if (!isWorkspacePath(cwd))
    throw new SandpiperError('usage', `The working folder ${given} is outside the workspace.`);
  const [entry] = await session.files.stat([cwd]);
  if (entry && !isTrouble(entry) && entry.kind === 'folder') return cwd;
  throw new SandpiperError('not-found', `The working folder ${given} is not a folder in the workspace.`);
}
