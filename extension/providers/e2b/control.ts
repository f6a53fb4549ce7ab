// Our own short scripts. They skip the login profile and the launcher, which the user's programs get.
import { invalidAnswer } from '../../files/shell/syntax';
import type { SignalName } from '../../sandbox/process';
import type { EnvdClient, ProcessStream } from './envd-client';

interface ScriptOptions {
  args?: string[];
  tag?: string;
  asRoot?: boolean;
  repeatable?: boolean;
}

export function startScript(
  client: EnvdClient,
  script: string,
  options: ScriptOptions,
): Promise<ProcessStream> {
  const process = { cmd: '/bin/sh', args: ['-c', script, 'sh', ...(options.args ?? [])], cwd: '/' };
  return client.follow(
    (call) => client.rpc.start({ process, tag: options.tag, stdin: false }, call),
    options,
  );
}

/** Returns its stdout, whatever its exit code. */
export async function runScript(
  client: EnvdClient,
  script: string,
  { maxBytes = 4096, ...options }: ScriptOptions & { maxBytes?: number },
): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const event of (await startScript(client, script, options)).events) {
    if (event.case !== 'data' || event.value.output.case !== 'stdout') continue;
    chunks.push(event.value.output.value);
    size += event.value.output.value.length;
    if (size > maxBytes) throw invalidAnswer('an answer that is too long');
  }
  client.closed.throwIfAborted();
  return Buffer.concat(chunks);
}

/** envd's own signals are only two, reach one pid, and throw away unread output. Negative targets are groups. */
export async function sendSignal(client: EnvdClient, name: SignalName, targets: number[]): Promise<void> {
  const args = [name.slice('SIG'.length), ...targets.filter((target) => Math.abs(target) > 1).map(String)];
  const script = 'name=$1; shift; for target; do kill "-$name" "$target"; done';
  await runScript(client, script, { args, asRoot: true, repeatable: name !== 'SIGINT' });
}

export async function listProcesses(client: EnvdClient): Promise<{ pid: number; tag?: string }[]> {
  return (await client.call((signal) => client.rpc.list({}, { signal }), { repeatable: true })).processes;
}

/** Kills the groups of those that still run, and takes them off the set. Unlike a pid, a tag is never reused. */
export async function killTagged(client: EnvdClient, tags: Set<string>): Promise<void> {
  const asked = [...tags];
  if (asked.length === 0) return;
  const doomed = (await listProcesses(client)).filter(({ tag }) => tag && asked.includes(tag));
  const targets = doomed.flatMap(({ pid }) => [pid, -pid]);
  if (targets.length > 0) await sendSignal(client, 'SIGKILL', targets);
  for (const tag of asked) tags.delete(tag);
}
