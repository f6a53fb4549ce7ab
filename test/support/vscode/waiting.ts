import { setTimeout as sleep } from 'node:timers/promises';

/** How long any one step may take. It only catches a hang, even on a busy machine. */
export const PATIENCE_MS = Number(process.env.PATIENCE_SECONDS ?? 120) * 1000;

/** How long a first attempt waits for a key or click to take effect. Each further one waits twice as long. */
const FIRST_ATTEMPT_MS = 2000;
const LONGEST_ATTEMPT_MS = 16_000;

export type Text = string | RegExp;

/** Repeats `attempt` until it does not throw. Unlike `vi.waitFor`, it leaves none running when it gives up. */
export async function retry<T>(attempt: (limit: { timeout: number }) => Promise<T>) {
  const deadline = Date.now() + PATIENCE_MS;
  for (let timeout = FIRST_ATTEMPT_MS; ; timeout = Math.min(2 * timeout, LONGEST_ATTEMPT_MS)) {
    try {
      return await attempt({ timeout });
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(100);
    }
  }
}

/** Waits until what `read` returns holds `wanted`, and returns the match. */
export function waitForText(read: () => Promise<string>, wanted: Text) {
  return retry(async () => {
    const text = await read();
    const match = text.match(typeof wanted === 'string' ? escape(wanted) : wanted);
    if (!match)
      throw new Error(`Waited in vain for ${wanted} at the end of:\n${text.trimEnd().slice(-3000)}`);
    return match;
  });
}

/** Makes a string match a whole label, where Playwright would accept a part. */
export function exactly(label: Text) {
  return typeof label === 'string' ? new RegExp(`^\\s*${escape(label)}\\s*$`) : label;
}

export function escape(text: string) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}
