import path from 'node:path';
import * as z from 'zod';
import { SandpiperError } from '../../sandbox/errors';
import { readStored, writeStored } from '../../sandbox/stored';
import { runScript } from './control';
import type { EnvdClient } from './envd-client';

export const FORMAT = { version: 1, schema: z.object({ root: z.string() }) };
const MAKE_ROOT = 'mkdir -p "$HOME/workspace" && cd -P "$HOME/workspace" && printf %s "$PWD"';

/** Made at the first connection only. A root that goes missing later must stay so, for sync to halt at. */
export async function workspaceRoot(client: EnvdClient, folder: string): Promise<string> {
  const file = path.join(folder, 'e2b.json');
  const stored = await readStored(file, FORMAT);
  if (stored) return stored.root;
  const root = String(await runScript(client, MAKE_ROOT, { repeatable: true }));
  if (!root.startsWith('/')) {
    throw new SandpiperError(
      'failed',
      'The folder ~/workspace cannot be made in the sandbox. Use a template whose user has a home folder.',
    );
  }
  await writeStored(file, FORMAT, { root });
  return root;
}
