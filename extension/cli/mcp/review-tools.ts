// An agent can look at what waits for the user's review, and decide nothing about it.
import * as z from 'zod';
import { gitPatch } from '../../client/patch/git-patch';
import { pendingAt, readChanges } from '../../client/patch/pending';
import type { PendingChange } from '../../sandbox/sync';
import { bounded, bytesFrom, MOST_BYTES } from './excerpt';
import { answer, givenPath, pathIn, READ_ONLY, sandbox, type Toolbox } from './tools';

export function addReviewTools({ server, open }: Toolbox): void {
  server.registerTool(
    'changes',
    {
      description: "List the changes that wait for the user's review.",
      inputSchema: { sandbox },
      annotations: READ_ONLY,
    },
    async ({ sandbox }) => {
      const { client, name } = await open(sandbox);
      return answer(listChanges(await pendingAt(client, name, [])) || 'None.');
    },
  );

  server.registerTool(
    'diff',
    {
      description:
        "Show the changes that wait for the user's review as a unified diff, from the user's files to the sandbox's.",
      inputSchema: {
        sandbox,
        path: givenPath.default('.'),
        offset: z.int().nonnegative().default(0).describe('In bytes, to read on.'),
      },
      annotations: READ_ONLY,
    },
    async ({ sandbox, path, offset }, { signal }) => {
      const opened = await open(sandbox);
      const { client, name } = opened;
      const pending = await pendingAt(client, name, [pathIn(opened, path)]);
      const parts: Buffer[] = [];
      let size = 0;
      for await (const read of readChanges(client, name, pending)) {
        signal.throwIfAborted();
        const part =
          'problem' in read ? Buffer.from(`[${read.problem}]\n`) : gitPatch(read.change, { binary: false });
        parts.push(part);
        if ((size += part.length) > offset + MOST_BYTES) break;
      }
      const conflicts = pending.filter(({ kind }) => kind === 'conflict');
      return answer(
        bytesFrom(Buffer.concat(parts), offset, { isWhole: parts.length === pending.length }) || 'None.',
        conflicts.length > 0 ? `The user has changed these too:\n${listChanges(conflicts)}` : '',
      );
    },
  );
}

export function listChanges(pending: PendingChange[]): string {
  return bounded(pending.map(({ kind, effect, path }) => `${kind} ${effect} ${path}`).join('\n'));
}
