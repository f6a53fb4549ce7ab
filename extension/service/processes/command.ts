import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import path from 'node:path';
import type { Readable } from 'node:stream';
import type { ExecRequest, ExecResult } from '../../client/api';
import type { StreamInput } from '../../client/wire';
import { messageOf, SandpiperError } from '../../sandbox/errors';
import { isTrouble } from '../../sandbox/files';
import { checkRequest } from '../../sandbox/launch';
import { isWorkspacePath } from '../../sandbox/paths';
import type { ProcessEnd, SandboxProcess } from '../../sandbox/process';
import { describeDecisions, type SyncReport } from '../../sandbox/sync';
import { atMost, untilAborted } from '../../sandbox/waiting';
import type { Link } from '../lifecycle/link';
import type { ManagedSandbox } from '../managed-sandbox';
import type { Task } from '../task';
import { endJobs } from './end-jobs';
import { TREE_VARIABLE } from './process-table';

export interface CommandIo {
  input: AsyncIterable<StreamInput>;
  output: (stream: 'data' | 'stderr', data: Uint8Array) => Promise<void>;
}

const STOPPED_CODES = { timeout: 124, cancelled: 130 };
/** How long the last output of a command that we ended may take to arrive. */
const LAST_OUTPUT_MS = 1000;

export async function runCommand(
  sandbox: ManagedSandbox,
  request: ExecRequest,
  io: CommandIo,
  task: Task,
): Promise<ExecResult> {
  checkRequest({ argv: request.argv, env: request.env });
  const warnings = new Set<string>();
  let needsDecision = false;
  const sync = async (when: string): Promise<SyncReport | undefined> => {
    if (!sandbox.sync || !(sandbox.sync.options.watch || request.sync) || sandbox.gone) return undefined;
    try {
      return await (await sandbox.sync.engine()).settle();
    } catch (error) {
      warnings.add(`Sync failed ${when} the command: ${messageOf(error)}`);
      return undefined;
    }
  };

  const startedAt = Date.now();
  let outcome: Pick<ExecResult, 'code' | 'stopped'>;
  try {
    if (sandbox.firstBoot) await untilAborted(sandbox.firstBoot.done, task.signal);
    await sandbox.connection.use(task);
    sandbox.touch();
    await untilAborted(sync('before'), task.signal);
    outcome = await execute(sandbox, await sandbox.connection.use(task), request, io, task, warnings);
  } catch (error) {
    if (!task.signal.aborted) throw error;
    outcome = { code: STOPPED_CODES.cancelled, stopped: 'cancelled' };
    return { ...outcome, warnings: [...warnings], needsDecision };
  }

  const blocked = sandbox.network.blockedSince(startedAt).join(' ');
  if (blocked)
    warnings.add(`Blocked: ${blocked}. To allow: sandpiper network ${sandbox.name} --allow ${blocked}`);

  const report = await sync('after');
  for (const { path, reason } of report?.failed ?? []) warnings.add(`${path} was not synced: ${reason}`);
  const decisions = report && describeDecisions(report);
  if (decisions) warnings.add(decisions);
  needsDecision = decisions !== undefined;
  return { ...outcome, warnings: [...warnings], needsDecision };
}

/** The command alone, without sync. */
export async function execute(
  sandbox: ManagedSandbox,
  link: Link,
  request: ExecRequest,
  io: CommandIo,
  task: Task,
  warnings: Set<string>,
): Promise<Pick<ExecResult, 'code' | 'stopped'>> {
  const { argv, terminal, timeoutSeconds } = request;
  const env = { ...sandbox.variablesFor(randomUUID()), ...request.env };
  const tree = env[TREE_VARIABLE];
  const cwd = await workingFolder(link, request.cwd);
  const process = await link.spawn({ argv, cwd, env, terminal, signal: task.signal });

  const job = { pid: process.pid, tree, process };
  const stop = new AbortController();
  const cancel = () => stop.abort('cancelled');
  const timer = timeoutSeconds && setTimeout(() => stop.abort('timeout'), timeoutSeconds * 1000);
  if (task.signal.aborted) cancel();
  task.signal.addEventListener('abort', cancel);
  sandbox.commands.add(job);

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
    if (end.kind !== 'lost') return { code: exitCodeOf(end) };
    const reason = sandbox.gone ? 'It was destroyed.' : messageOf(link.sandbox.closed.reason ?? '');
    throw new SandpiperError(
      'unavailable',
      `The link to ${sandbox.name} closed under the command. ${reason}`,
    );
  } catch (error) {
    if (!stop.signal.aborted) throw error;
    const stopped = stop.signal.reason as keyof typeof STOPPED_CODES;
    await endJobs(link, [job]).catch((failure) => warnings.add(messageOf(failure)));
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
    sandbox.commands.delete(job);
    sandbox.touch();
    process.dispose();
  }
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

export function exitCodeOf(end: Exclude<ProcessEnd, { kind: 'lost' }>): number {
  const SIGKILL = 9;
  return end.kind === 'exit' ? end.code : 128 + (end.number ?? SIGKILL);
}

async function workingFolder(link: Link, given = ''): Promise<string> {
  const { root } = link.sandbox;
  const cwd = path.posix.relative(path.posix.resolve('/', root), path.posix.resolve('/', root, given));
  if (cwd === '') return cwd;
  if (!isWorkspacePath(cwd))
    throw new SandpiperError('usage', `The working folder ${given} is outside the workspace.`);
  const [entry] = await link.files.stat([cwd]);
  if (entry && !isTrouble(entry) && entry.kind === 'folder') return cwd;
  throw new SandpiperError('not-found', `The working folder ${given} is not a folder in the workspace.`);
}
