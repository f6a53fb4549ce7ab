// The real coding agent that the tests install into a sandbox, from a registry of their own.
import { readdirSync } from 'node:fs';
import path from 'node:path';
import { cached } from './cache.mjs';
import { runNpm } from './programs.mjs';

/** Of the agents that have a preset, it is the smallest, and the only one that needs no package for the platform. */
const PACKAGE = '@google/gemini-cli@0.72.0';

/** Downloads it on first use. Returns the path of its tarball. */
export async function downloadCodingAgent() {
  const folder = await cached('coding-agent', PACKAGE, (folder) => {
    console.error(`Downloading ${PACKAGE} (once, about 20 MB)…`);
    runNpm(['pack', PACKAGE], { cwd: folder, stdio: ['ignore', 'ignore', 2] });
  });
  return path.join(folder, readdirSync(folder)[0]);
}
