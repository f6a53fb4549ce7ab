// A local sandbox can write only its home and its workspace, so a template is a copy of its home.
import { mkdir } from 'node:fs/promises';
import path from 'node:path';
import { SandpiperError } from '../../sandbox/errors';
import type { Provider, Templates } from '../../sandbox/provider';
import { count } from '../../sandbox/text';
import { copyTree } from './copy-tree';
import { foldersOf } from './folders';
import { readRecord, writeRecord } from './record';

/** What was typed belongs to the work, not to the tools. */
const HISTORIES = ['.bash_history', '.zsh_history', '.python_history', '.node_repl_history'];

const homeIn = (template: string) => path.join(template, 'home');

export function homeTemplates(provider: Pick<Provider, 'create'>, platform: NodeJS.Platform): Templates {
  return {
    async save(ref, _sandbox, folder, { signal, log }) {
      const record = await readRecord(ref.folder);
      if (!record) throw new SandpiperError('not-found', `The sandbox ${ref.name} no longer exists.`);
      const leftOut = await copyTree(foldersOf(ref).home, homeIn(folder), {
        signal,
        platform,
        except: HISTORIES,
      });
      if (leftOut > 0) {
        log(
          `The template lacks ${count(leftOut, 'item')}: special, unreadable, sparse, too deep or just removed.`,
        );
      }
      await writeRecord(folder, record);
      return {};
    },

    async create(ref, folder, operation) {
      const saved = await readRecord(folder);
      if (!saved)
        throw new SandpiperError('damaged', 'The template is incomplete. Remove it, and save it again.');
      // Programs that were installed in isolation must never run without it.
      await writeRecord(ref.folder, { identity: ref.identity, isolated: saved.isolated });
      operation.progress('Copying the template');
      const { all, home } = foldersOf(ref);
      await mkdir(all, { recursive: true, mode: 0o700 });
      await copyTree(homeIn(folder), home, { signal: operation.signal, platform });
      return provider.create(ref, operation);
    },
  };
}
