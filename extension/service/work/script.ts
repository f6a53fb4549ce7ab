import { cancelled, SandpiperError } from '../../sandbox/errors';
import type { StreamInput } from '../../client/wire';
import type { ManagedSandbox } from '../managed-sandbox';
import { execute } from '../processes/command';
import type { Task } from '../task';

export interface ScriptRun {
  script: string;
  args?: string[];
  input?: AsyncIterable<Uint8Array>;
  /** By default, output is collected and returned. */
  onOutput?: (data: Uint8Array) => Promise<void>;
  /** The script is ended once it has printed more than this. */
  limitBytes: number;
}

const STDERR_CHARACTERS = 2000;

/** Runs a script of ours that may take long, like a user's command: it can be cancelled, and keeps the sandbox awake. */
export async function runScript(sandbox: ManagedSandbox, run: ScriptRun, task: Task) {
  const link = await sandbox.connection.use(task);
  const enough = new AbortController();
  const parts: Uint8Array[] = [];
  let bytes = 0;
  let stderr = '';
  let inputFailure: Error | undefined;
  async function* input(): AsyncIterable<StreamInput> {
    try {
      for await (const data of run.input ?? []) yield { kind: 'data', data };
    } catch (error) {
      inputFailure = error as Error;
    }
    yield { kind: 'end' };
  }
  const output = async (stream: 'data' | 'stderr', data: Uint8Array) => {
    if (stream === 'stderr') stderr = (stderr + Buffer.from(data).toString()).slice(-STDERR_CHARACTERS);
    else if (enough.signal.aborted) return;
    else {
      await (run.onOutput ? run.onOutput(data) : void parts.push(data));
      if ((bytes += data.length) > run.limitBytes) enough.abort(cancelled());
    }
  };

  const request = { name: sandbox.name, argv: ['sh', '-c', run.script, 'sh', ...(run.args ?? [])] };
  const signal = AbortSignal.any([task.signal, enough.signal]);
  const { code } = await execute(
    sandbox,
    link,
    request,
    { input: input(), output },
    { ...task, signal },
    new Set(),
  );
  task.signal.throwIfAborted();
  if (inputFailure) throw inputFailure;
  const truncated = enough.signal.aborted;
  if (code !== 0 && !truncated)
    throw new SandpiperError('failed', stderr.trim() || `It exited with ${code}.`);
  return { stdout: Buffer.concat(parts).toString(), truncated };
}
