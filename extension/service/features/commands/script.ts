import type { StreamInput } from '../../../client/wire';
import { cancelled, SandpiperError } from '../../../sandbox/errors';
import type { Task } from '../../contract/task';
import type { Commands } from './execute';

export interface ScriptRun {
  script: string;
  args?: string[];
  input?: AsyncIterable<Uint8Array>;
  /** Changes what is started to run the script. */
  wrap?: (argv: readonly string[]) => readonly string[];
  /** By default, output is collected and returned. */
  onOutput?: (data: Uint8Array) => Promise<void>;
  /** The script is ended once it has printed more than this. */
  limitBytes: number;
}

const STDERR_CHARACTERS = 2000;

export async function runScript(commands: Commands, run: ScriptRun, task: Task) {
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

  const argv = ['sh', '-c', run.script, 'sh', ...(run.args ?? [])];
  const request = { argv: run.wrap?.(argv) ?? argv };
  const signal = AbortSignal.any([task.signal, enough.signal]);
  const { code } = await commands.execute(request, { input: input(), output }, { ...task, signal });
  task.signal.throwIfAborted();
  if (inputFailure) throw inputFailure;
  const truncated = enough.signal.aborted;
  if (code !== 0 && !truncated)
    throw new SandpiperError('failed', stderr.trim() || `It exited with ${code}.`);
  return { stdout: Buffer.concat(parts).toString(), truncated };
}
