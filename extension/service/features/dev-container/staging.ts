// A build never sees the user's folder, only a copy that sync itself has made.
import { mkdir, readFile, realpath, rm, stat } from 'node:fs/promises';
import path from 'node:path';
import type { BuildSource } from '../../../client/dev-container/model';
import { createDiskFiles } from '../../../files/disk-files';
import { createFolderContext } from '../../../host/folder-context/folder-context';
import { SandpiperError } from '../../../sandbox/errors';
import { isTrouble, type Files } from '../../../sandbox/files';
import type { Build } from '../../../sandbox/images';
import { holds } from '../../../sandbox/local-path';
import { isWithin, joinPath } from '../../../sandbox/paths';
import type { Operation } from '../../../sandbox/provider';
import type { SyncOptions } from '../../../sandbox/sync';
import { FolderSync } from '../../../sync/folder-sync';
import { SharedFolder } from '../../../sync/trash/shared-folder';

const LARGEST_DOCKERFILE_BYTES = 256 * 1024;

/** Makes `scratch`, and removes it afterwards. */
export async function withStagedBuild<T>(
  { source, sync, scratch }: { source: BuildSource; sync: SyncOptions; scratch: string },
  operation: Operation,
  use: (build: Build) => Promise<T>,
): Promise<T> {
  const { dockerfile: file, args, target } = source;
  try {
    operation.progress("Copying the build's context");
    const copy = await copyFolder(source, sync, scratch, operation);
    const dockerfile = await locate(copy, file);
    const stats = await stat(dockerfile);
    if (!stats.isFile() || stats.size > LARGEST_DOCKERFILE_BYTES)
      throw new SandpiperError('refused', `${file} is not built: it must be a file of at most 256 KB.`);
    const context = await locate(copy, source.context);
    if (!(await stat(context)).isDirectory())
      throw new SandpiperError('refused', `The build's context, ${source.context}, is not a folder.`);
    const text = new TextDecoder().decode(await readFile(dockerfile));
    return await use({ file, text, context, scratch, args, target, key: sync.folder });
  } finally {
    await rm(scratch, { recursive: true, force: true, maxRetries: 3 });
  }
}

async function copyFolder(source: BuildSource, sync: SyncOptions, scratch: string, operation: Operation) {
  const { signal, log } = operation;
  const [copy, stateFolder] = [path.join(scratch, 'copy'), path.join(scratch, 'state')];
  for (const folder of [copy, stateFolder]) await mkdir(folder, { recursive: true });
  const engine = await FolderSync.open({
    options: { ...sync, mode: 'push', watch: false },
    name: 'build',
    identity: 'build',
    stateFolder,
    local: withoutOtherFolders(createDiskFiles(sync.folder), source),
    shared: new SharedFolder(sync.folder, path.join(scratch, 'trash')),
    context: createFolderContext(sync.folder, log),
    onDidChange() {},
    onActivity() {},
    log,
  });
  engine.connect(createDiskFiles(copy), { rewound: false, concurrent: true });
  const { failed } = await engine.sync({ signal }).finally(() => engine.disconnect());
  const failure = failed.find(({ path }) => isWithin(path, source.context));
  if (failure)
    throw new SandpiperError('failed', `${failure.path} was not copied for the build: it ${failure.reason}.`);
  return realpath(copy);
}

/** Spares the copying of a whole repository for a small context. The ignore rules above it still apply. */
function withoutOtherFolders(files: Files, { context, dockerfile }: BuildSource): Files {
  const isNeeded = (folder: string) =>
    isWithin(folder, context) || isWithin(context, folder) || isWithin(dockerfile, folder);
  return {
    ...files,
    async *scan(folders) {
      for await (const part of files.scan(folders)) {
        if (isTrouble(part)) {
          yield part;
          continue;
        }
        const entries = part.entries.filter(
          ({ kind, name }) => kind !== 'folder' || name === '.git' || isNeeded(joinPath(part.folder, name)),
        );
        yield { ...part, entries };
      }
    },
  };
}

async function locate(copy: string, relative: string): Promise<string> {
  const real = await realpath(path.join(copy, relative)).catch(() => undefined);
  if (real !== undefined && holds(copy, real)) return real;
  throw new SandpiperError(
    'refused',
    `The build needs ${relative}, which sync would not send. If it is ignored, include it ` +
      '(--include, or the setting sandpiper.sync.include).',
  );
}
