import { randomUUID } from 'node:crypto';
import type { Step } from '../../../client/dev-container/model';
import { SandpiperError } from '../../../sandbox/errors';
import { printable } from '../../../sandbox/text';
import type { SandboxContext } from '../../contract/sandbox-context';
import { unattended, type Task } from '../../contract/task';
import type { CommandsFeature } from '../commands';

export type RunScript = CommandsFeature['runScript'];

/** MARKER ARGV…. The marker tells of the exit even while a server that it started still holds the output open. */
const RUN = 'marker=$1; shift; (exec "$@") 2>&1; echo "$marker$?"';
const LONGEST_LINE = 2000;
const QUOTED_LINES = 5;

/** Runs its commands side by side, into the sandbox's log. Throws once all have ended, if one failed. */
export async function runStep(runScript: RunScript, sandbox: SandboxContext, step: Step, task: Task) {
  const results = await Promise.allSettled(
    step.commands.map(({ label, argv }) =>
      runCommand(runScript, sandbox, label ? `${step.stage} "${label}"` : step.stage, argv, task),
    ),
  );
  for (const result of results) if (result.status === 'rejected') throw result.reason;
}

async function runCommand(
  runScript: RunScript,
  sandbox: SandboxContext,
  title: string,
  argv: string[],
  task: Task,
) {
  task.signal.throwIfAborted();
  const marker = randomUUID();
  const decoder = new TextDecoder();
  const stop = new AbortController();
  const cancel = () => stop.abort(task.signal.reason);
  let { progress } = task;
  let recent: string[] = [];
  let partial = '';
  const show = (line: string) => {
    const text = printable(line.slice(0, LONGEST_LINE));
    recent = [...recent, text.slice(0, 200)].slice(-QUOTED_LINES);
    sandbox.log.write(`${printable(title)}: ${text}`);
  };

  sandbox.log.write(printable(`Running ${title}: ${JSON.stringify(argv)}`));
  progress(`Running ${title}`);
  task.signal.addEventListener('abort', cancel);
  const code = await new Promise<string>((resolve, reject) => {
    const onOutput = async (data: Uint8Array) => {
      const lines = (partial + decoder.decode(data, { stream: true })).split(/[\r\n]/);
      partial = (lines.pop() ?? '').slice(-LONGEST_LINE);
      for (const line of lines) {
        const [text, status] = line.split(marker);
        if (text) show(text);
        if (status !== undefined) resolve(status);
      }
      if (recent.length > 0) progress(`Running ${title}: ${recent.at(-1)}`);
    };
    const run = { script: RUN, args: [marker, ...argv], onOutput, limitBytes: Infinity };
    runScript(sandbox, run, unattended(stop.signal)).then(() => resolve('no code'), reject);
  }).finally(() => {
    // What it left in the background outlives this task.
    task.signal.removeEventListener('abort', cancel);
    progress = () => undefined;
  });
  if (code === '0') return;
  const output = recent.length > 0 ? ` (${recent.join(' | ')})` : '';
  throw new SandpiperError('failed', `${title} exited with ${code}${output}.`);
}
