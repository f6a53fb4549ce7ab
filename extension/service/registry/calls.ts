import { realpath } from 'node:fs/promises';
import * as z from 'zod';
import { allowHostOf } from '../../sandbox/electron';
import { holds } from '../../sandbox/local-path';
import { isSameName } from '../../sandbox/text';
import { call, text } from '../contract/calls';
import type { Feature } from '../contract/feature';
import type { Registry } from './registry';

export function registryCalls(registry: Registry) {
  async function syncing(given: string): Promise<string[]> {
    allowHostOf(given);
    const folder = await realpath(given).catch(() => given);
    const around = registry.sandboxes.flatMap(({ name, record: { sync } }) =>
      sync && holds(sync.folder, folder) ? [{ name, depth: sync.folder.length }] : [],
    );
    const nearest = Math.max(...around.map(({ depth }) => depth));
    return around.filter(({ depth }) => depth === nearest).map(({ name }) => name);
  }

  const isGone = async (name: string) =>
    registry.tombstones.some((one) => isSameName(one.name, name)) || registry.destroyedNames.has(name);

  return {
    calls: {
      /**
       * Unlike `state`, it asks no provider. `here` are those that sync the nearest synced folder around `folder`,
       * and `wasName` says whether a sandbox that is gone was called `word`.
       */
      names: call(
        [z.object({ folder: text, word: text.optional() })],
        async ([{ folder, word }]) => ({
          all: [...registry.sandboxes, ...registry.unusable].map(({ name }) => name),
          here: await syncing(folder),
          wasName: word !== undefined && (await isGone(word)),
        }),
        { background: true },
      ),
    },
  } satisfies Feature;
}
