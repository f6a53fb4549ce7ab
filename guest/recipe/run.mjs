import { spawn } from 'node:child_process';
import { channel } from 'node:diagnostics_channel';
import { once } from 'node:events';

/** How much of a failed command's output its error quotes. */
const QUOTED_CHARACTERS = 4_000;
const REMINDER_MS = 30_000;

/** Runs a command quietly and returns what it printed. If it fails, the error quotes its last words. */
export async function run([command, ...args], { cwd, env, input } = {}) {
  const child = spawn(command, args, { cwd, env: { ...process.env, LC_ALL: 'C', ...env } });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  }
  // A command that stops reading early is judged by its exit code.
  child.stdin.on('error', () => {}).end(input);
  const [code, signal] = await once(child, 'close');
  if (code !== 0) {
    const words = (output.stderr || output.stdout).slice(-QUOTED_CHARACTERS);
    throw new Error(`${command} failed (${signal ?? `exit code ${code}`}):\n${words}`);
  }
  return output.stdout;
}

/** Carries the title of each step as it begins. */
export const steps = channel('sandpiper:guest-build-step');

export function announce(title) {
  console.error(`${title}…`);
  steps.publish(title);
}

/** Announces a slow step, and goes on saying that it is alive. */
export async function withProgress(title, work) {
  const started = Date.now();
  const elapsed = () => `${Math.round((Date.now() - started) / 1000)} s`;
  announce(title);
  const reminder = setInterval(() => console.error(`${title}… ${elapsed()}`), REMINDER_MS);
  try {
    return await work();
  } finally {
    clearInterval(reminder);
  }
}
