// A template is what a container has changed in its image. A committed image would hold the workspace for good, in a
// layer, and would be kept by the engine, where nobody counts or removes it.
import { createReadStream, createWriteStream } from 'node:fs';
import path from 'node:path';
import { Readable } from 'node:stream';
import * as z from 'zod';
import { messageOf, SandpiperError } from '../../sandbox/errors';
import { isWithin } from '../../sandbox/paths';
import type { Provider, SandboxRef, Templates } from '../../sandbox/provider';
import { readStored, writeStored } from '../../sandbox/stored';
import { extraFoldersOf, ROOT } from './containers';
import type { Engine } from './engine';
import { isImageName } from './image-names';

export const TEMPLATE_FORMAT = {
  version: 1,
  /** `image` is the id of the one that the changes fit. */
  schema: z.object({ image: z.string(), user: z.string(), removed: z.array(z.string()) }),
};
const RECORD = 'container-template.json';
const CHANGES = 'changes.tar';

/** The workspace, what the engine puts into each container, and what was typed, which belongs to the work. */
const LEFT_OUT = new RegExp(
  `^(${ROOT}|/tmp|/run|/dev|/proc|/sys|/etc/(hosts|hostname|resolv\\.conf|mtab))(/|$)|/\\.\\w+_history$`,
);

// Only GNU tar reads the variable, and only it would take a backslash in a name for an escape. Some BusyBoxes take no
// list, and then the names must fit on a command line.
const PACK = `
present() {
  while IFS= read -r name; do
    if [ -f "$name" ] || [ -d "$name" ] || [ -L "$name" ]; then printf '%s\\n' "$name"; fi
  done
}
if tar --help 2>&1 | grep -q -e '-T[ ,]'; then
  present | TAR_OPTIONS=--verbatim-files-from tar -c -f - --no-recursion -T -
else
  set -f; IFS='
'
  tar -c -f - --no-recursion $(present)
fi`;
const UNPACK = 'tar -x -f - --numeric-owner';
const REMOVE = 'while IFS= read -r name; do rm -rf "$name" || exit; done';

const listOf = (paths: string[]) => Readable.from(paths.map((name) => `.${name}\n`));

export function containerTemplates(
  provider: Pick<Provider, 'create'>,
  placeOf: (ref: SandboxRef) => Promise<{ engine: Engine; id: string }>,
): Templates {
  return {
    async save(ref, _sandbox, folder, { signal, progress }) {
      const { engine, id } = await placeOf(ref);
      progress('Looking for what was installed');
      const listing = await engine.run("list the container's changes", ['diff', id], { signal });
      const pathsMarked = (marks: string) =>
        [...listing.matchAll(new RegExp(`^[${marks}] (/.+)$`, 'gm'))]
          .map(([, name = '']) => name)
          .filter((name) => !LEFT_OUT.test(name) && !extraFoldersOf(ref).some((top) => isWithin(name, top)))
          .sort();
      progress('Copying it');
      await engine.runAsRoot('pack its changes', id, PACK, {
        // An archive cannot be empty.
        input: listOf(['/', ...pathsMarked('AC')]),
        output: createWriteStream(path.join(folder, CHANGES), { mode: 0o600, flush: true }),
        signal,
      });
      const format = '{{.Image}}|{{.Config.Image}}|{{.Config.User}}';
      const printed = await engine.run('inspect the container', [
        'container',
        'inspect',
        '--format',
        format,
        id,
      ]);
      const [image = '', name = '', user = ''] = printed.trim().split('|');
      await writeStored(path.join(folder, RECORD), TEMPLATE_FORMAT, {
        image,
        user,
        removed: pathsMarked('D'),
      });
      return { engine: engine.name, image: isImageName(name) ? name : image };
    },

    async create(ref, folder, operation) {
      const { signal, progress } = operation;
      const saved = await readStored(path.join(folder, RECORD), TEMPLATE_FORMAT);
      if (!saved)
        throw new SandpiperError('damaged', 'The template is incomplete. Remove it, and save it again.');
      // By its id, since the name may have gone to a newer image, which the changes would not fit.
      const choice = { image: saved.image, user: saved.user || undefined };
      const id = await provider.create(ref, operation, choice).catch((cause: unknown) => {
        if (!/image not known|no such image/i.test(messageOf(cause))) throw cause;
        const message = `The template's image, ${saved.image}, has been removed from the engine. Save the template again.`;
        throw new SandpiperError('not-found', message, { cause });
      });
      const { engine } = await placeOf(ref);
      progress('Copying the template');
      const input = createReadStream(path.join(folder, CHANGES));
      await engine.runAsRoot('unpack the template', id, UNPACK, { input, signal });
      if (saved.removed.length > 0)
        await engine.runAsRoot('apply the template', id, REMOVE, { input: listOf(saved.removed), signal });
      return id;
    },
  };
}
