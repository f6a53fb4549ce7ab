import { readFileSync, writeFileSync } from 'node:fs';

const FILE = '/proc/self/oom_score_adj';
const FIRST_TO_GO = '1000';

/**
 * Makes the agent's children the first that the kernel ends when memory runs out, before the agent and the user's
 * own programs. They inherit the score, so the agent bears it while it starts one.
 */
export class OomScore {
  private readonly usual = attempt(() => readFileSync(FILE, 'utf8'));
  private starting = 0;

  async raisedFor<T>(start: () => Promise<T>): Promise<T> {
    const { usual } = this;
    if (usual === undefined) return start();
    if (this.starting++ === 0) attempt(() => writeFileSync(FILE, FIRST_TO_GO));
    try {
      return await start();
    } finally {
      if (--this.starting === 0) attempt(() => writeFileSync(FILE, usual));
    }
  }
}

/** Only Linux has the file, and a security policy may guard it. */
function attempt<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch {
    return undefined;
  }
}
