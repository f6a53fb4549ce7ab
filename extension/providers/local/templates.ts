// A local sandbox can write only its home and its workspace, so a template is its home. The archive is made and
// unpacked inside a sandbox: this computer never follows a link in it.
import { createReadStream, createWriteStream } from 'node:fs';
import path from 'node:path';
import { runPiped } from '../../sandbox/piped';
import type { Provider, Templates } from '../../sandbox/provider';

/** GNU tar exits with 1 if a file changed while it was read, as a cache's may. */
const PACK = 'cd && tar -cf - --exclude=./.bash_history . ; [ $? -le 1 ]';
const UNPACK = 'cd && tar -xof -';

const archiveIn = (folder: string) => path.join(folder, 'home.tar');

export function homeTemplates(provider: Pick<Provider, 'create' | 'connect'>): Templates {
  return {
    async save(_ref, sandbox, folder, { signal }) {
      const output = createWriteStream(archiveIn(folder), { mode: 0o600, flush: true });
      await runPiped(sandbox, { argv: ['sh', '-c', PACK], output, purpose: 'read its home folder', signal });
      return {};
    },

    async create(ref, folder, operation) {
      const id = await provider.create(ref, operation);
      operation.progress('Unpacking the template');
      const sandbox = await provider.connect(ref, operation);
      await runPiped(sandbox, {
        argv: ['sh', '-c', UNPACK],
        input: createReadStream(archiveIn(folder)),
        purpose: 'unpack the template',
        signal: operation.signal,
      }).finally(() => sandbox.close());
      return id;
    },
  };
}
