import { buffer } from 'node:stream/consumers';
import { expect } from 'vitest';
import type { SandboxProcess, SpawnRequest } from '../../extension/sandbox/process';
import type { Sandbox } from '../../extension/sandbox/provider';

type Options = Omit<SpawnRequest, 'argv'> & { stdin?: string | Uint8Array };

/** Runs a program to its end, and gives its output as bytes. */
export async function run(sandbox: Sandbox, argv: string[], { stdin = '', ...request }: Options = {}) {
  const process = await sandbox.spawn({ argv, ...request });
  process.stdin.end(stdin);
  const [stdout, stderr, end] = await Promise.all([
    buffer(process.stdout),
    buffer(process.stderr),
    process.ended,
  ]);
  process.dispose();
  return { stdout, stderr, end };
}

/** Runs a script with `sh`. Gives its stdout as text, and throws unless it exits 0. */
export async function sh(sandbox: Sandbox, script: string, options: Options = {}) {
  const { stdout, stderr, end } = await run(sandbox, ['sh', '-c', script], options);
  if (end.kind !== 'exit' || end.code !== 0) throw new Error(`${script}\n${JSON.stringify(end)}\n${stderr}`);
  return String(stdout);
}

/** Reads a process's output from now on. */
export function screenOf(process: SandboxProcess) {
  const screen = {
    text: '',
    /** Settles with all of the text, when the output has ended. */
    all: new Promise<string>((resolve) => process.stdout.on('end', () => resolve(screen.text))),
    shows: (expected: string | RegExp) => expect.poll(() => screen.text).toMatch(expected),
  };
  process.stdout.setEncoding('utf8').on('data', (text) => (screen.text += text));
  return screen;
}

/** Zombies count as gone. The sandbox needs a /proc. */
export async function isAlive(sandbox: Sandbox, pid: number) {
  const status = await sh(sandbox, `cat /proc/${pid}/status 2>/dev/null || true`);
  return /^State:\s+[^Z\s]/m.test(status);
}
