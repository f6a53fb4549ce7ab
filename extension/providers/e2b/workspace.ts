import path from 'node:path';
import * as z from 'zod';
import { readStored, writeStored } from '../../sandbox/stored';
import { runScript } from './control';
import type { Link } from './link';

const FORMAT = { version: 1, schema: z.object({ root: z.string() }) };
const MAKE_ROOT = 'mkdir -p "$HOME/workspace" && cd -P "$HOME/workspace" && printf %s "$PWD"';

/** Made at the first connection only. A root that goes missing later must stay so, for sync to halt at. */
export async function workspaceRoot(link: Link, folder: string): Promise<string> {
  const file = path.join(folder, 'e2b.json');
  const stored = await readStored(file, FORMAT);
  if (stored) return stored.root;
  const root = await runScript(link, MAKE_ROOT, { repeatable: true });
  await writeStored(file, FORMAT, { root });
  return root;
}
