// Our own short scripts. They skip the login profile and the launcher, which the user's programs get.
import { nonsense } from '../../files/shell/syntax';
import type { SignalName } from '../../sandbox/process';
import type { Link, ProcessStream } from './link';

interface ScriptOptions {
  args?: string[];
  tag?: string;
  asRoot?: boolean;
  repeatable?: boolean;
}

export function startScript(link: Link, script: string, options: ScriptOptions): Promise<ProcessStream> {
  const process = { cmd: '/bin/sh', args: ['-c', script, 'sh', ...(options.args ?? [])], cwd: '/' };
  return link.follow((call) => link.rpc.start({ process, tag: options.tag, stdin: false }, call), options);
}

/** Returns its stdout, whatever its exit code. */
export async function runScript(
  link: Link,
  script: string,
  { maxBytes = 4096, ...options }: ScriptOptions & { maxBytes?: number },
): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const event of (await startScript(link, script, options)).events) {
    if (event.case !== 'data' || event.value.output.case !== 'stdout') continue;
    chunks.push(event.value.output.value);
    size += event.value.output.value.length;
    if (size > maxBytes) throw nonsense('an answer that is too long');
  }
  link.closed.throwIfAborted();
  return Buffer.concat(chunks);
}

/** envd's own signals are only two, reach one pid, and throw away unread output. Negative targets are groups. */
export async function sendSignal(link: Link, name: SignalName, targets: number[]): Promise<void> {
  const args = [name.slice('SIG'.length), ...targets.filter((target) => Math.abs(target) > 1).map(String)];
  const script = 'name=$1; shift; for target; do kill "-$name" "$target"; done';
  await runScript(link, script, { args, asRoot: true, repeatable: name !== 'SIGINT' });
}

export async function listProcesses(link: Link): Promise<{ pid: number; tag?: string }[]> {
  return (await link.call((signal) => link.rpc.list({}, { signal }), { repeatable: true })).processes;
}

/** Kills the groups of those that still run, and takes them off the set. Unlike a pid, a tag is never reused. */
export async function killTagged(link: Link, tags: Set<string>): Promise<void> {
  const asked = [...tags];
  if (asked.length === 0) return;
  const doomed = (await listProcesses(link)).filter(({ tag }) => tag && asked.includes(tag));
  const targets = doomed.flatMap(({ pid }) => [pid, -pid]);
  if (targets.length > 0) await sendSignal(link, 'SIGKILL', targets);
  for (const tag of asked) tags.delete(tag);
}
