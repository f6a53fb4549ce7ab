// A FolderSync between a temporary folder and any sandbox's Files.
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { onTestFinished } from 'vitest';
import { createDiskFiles } from '../../../extension/files/disk-files';
import { createFolderContext } from '../../../extension/host/folder-context/folder-context';
import type { Files } from '../../../extension/sandbox/files';
import type { SyncOptions } from '../../../extension/sandbox/sync';
import { FolderSync, type FolderSyncSetup } from '../../../extension/sync/folder-sync';
import { DEFAULT_LIMITS, type SyncTiming } from '../../../extension/sync/policy/limits';
import { History } from '../../../extension/sync/trash/history';
import { SharedFolder } from '../../../extension/sync/trash/shared-folder';
import type { TrashObserver } from '../../../extension/sync/trash/trash';
import { readFiles, temporaryFolder, writeFiles } from '../folders';
import { shellIn } from '../shell-in';

export interface Workspace {
  files: Files;
  /** Runs a shell script in the workspace, and returns what it printed. */
  run(script: string): Promise<string>;
}

export interface RigOptions extends Partial<SyncOptions> {
  timing?: Partial<SyncTiming>;
  diskSpace?: FolderSyncSetup['diskSpace'];
  concurrent?: boolean;
  wrapLocal?: (files: Files) => Files;
  wrapSandbox?: (files: Files) => Files;
  /** Names this sandbox. */
  identity?: string;
  /** As the trash's disk reports it. */
  trashDisk?: TrashObserver['diskSpace'];
  /** The rig of another sandbox, whose local folder this one shares. */
  beside?: { folder: string; trashRoot?: string; shared?: SharedFolder };
}

export { shellIn };

export function diskWorkspace() {
  const root = temporaryFolder();
  return { root, files: createDiskFiles(root), run: (script: string) => shellIn(root, script) };
}

export function numbered(amount: number, name = (index: number) => `f${index}`) {
  return Object.fromEntries(Array.from({ length: amount }, (_, index) => [name(index), `text ${index}`]));
}

/** The text of every file in a trash. */
export function trashed(trashRoot: string) {
  return readdirSync(trashRoot, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name !== 'record.json')
    .map((entry) => readFileSync(path.join(entry.parentPath, entry.name), 'utf8'))
    .sort();
}

/** Connected, and not yet synced. It syncs only when asked, unless `watch` is set. */
export async function createRig(
  workspace: Workspace,
  files: Record<string, string | Uint8Array> = {},
  settings: RigOptions = {},
) {
  const {
    timing,
    diskSpace,
    concurrent = false,
    wrapLocal,
    wrapSandbox,
    beside,
    identity: own = 'first',
    trashDisk,
    ...options
  } = settings;
  const folder = beside?.folder ?? temporaryFolder();
  writeFiles(folder, files);
  const stateFolder = temporaryFolder();
  const trashRoot = beside?.trashRoot ?? temporaryFolder();
  const local = wrapLocal?.(createDiskFiles(folder)) ?? createDiskFiles(folder);
  const sandbox = wrapSandbox?.(workspace.files) ?? workspace.files;
  const log: string[] = [];
  const phases: string[] = [];
  const opened: FolderSync[] = [];

  async function open(shared: SharedFolder, state: string, identity: string) {
    const sync: FolderSync = await FolderSync.open({
      options: { folder, mode: 'two-way', watch: false, ...options },
      name: identity,
      identity,
      stateFolder: state,
      local,
      shared,
      context: createFolderContext(folder, (line) => log.push(line)),
      onDidChange: () => phases.push(sync.status.phase),
      onActivity: () => {},
      log: (line) => log.push(line),
      diskSpace,
      timing: { settleMs: 0, quietMs: 0, ...timing },
    });
    opened.push(sync);
    return sync;
  }
  onTestFinished(async () => {
    for (const sync of opened) await sync.disconnect();
  });

  const shared = beside?.shared ?? new SharedFolder(folder, trashRoot, trashDisk && { diskSpace: trashDisk });
  const rig = {
    folder,
    stateFolder,
    trashRoot,
    shared,
    log,
    phases,
    sync: await open(shared, stateFolder, own),
    inSandbox: (script: string) => workspace.run(script),
    atHome: (script: string) => shellIn(folder, script),
    localFiles: () => readFiles(folder),
    history: () =>
      new History({
        shared: rig.shared,
        local,
        syncs: [rig.sync],
        maxTrashBytes: options.limits?.maxTrashBytes ?? DEFAULT_LIMITS.maxTrashBytes,
        log: (line) => log.push(line),
      }),
    /** Returns the restored paths, if it did not stop to ask. */
    async undo(request = {}) {
      const result = await rig.history().undo({ name: own, identity: own, createdAt: 0 }, request);
      return result.outcome === 'restored' ? result.paths : result;
    },
    trashed: () => trashed(trashRoot),
    pending: () => rig.sync.pending().map(({ kind, effect, path }) => `${kind} ${effect} ${path}`),
    skipped: () => rig.sync.skipped().map(({ side, path }) => `${side} ${path}`),

    /** Every regular file in the sandbox, by a name without a line break, as text without its last one. */
    async sandboxFiles() {
      const script = `find . -type f | while IFS= read -r f; do printf '%s\\t%s\\f' "\${f#./}" "$(cat "$f")"; done`;
      const lines = (await workspace.run(script)).split('\f').filter(Boolean);
      return Object.fromEntries(lines.map((line) => line.split('\t')));
    },

    async reconnect({ rewound = false } = {}) {
      await rig.sync.disconnect();
      rig.sync.connect(sandbox, { rewound, concurrent });
    },

    /** Starts anew from what is stored. After a kill, nothing more was stored on the way out. */
    async restart({ rewound = false, killed = false, connect = true, identity = own } = {}) {
      const copy = killed ? temporaryFolder(readFiles(rig.stateFolder)) : rig.stateFolder;
      await rig.sync.disconnect();
      rig.stateFolder = copy;
      rig.shared = new SharedFolder(folder, trashRoot, trashDisk && { diskSpace: trashDisk });
      rig.sync = await open(rig.shared, copy, identity);
      if (connect) rig.sync.connect(sandbox, { rewound, concurrent });
    },
  };
  rig.sync.connect(sandbox, { rewound: false, concurrent });
  return rig;
}

/** For a local folder that exists already. */
export function rigAt(folder: string, workspace: Workspace, settings: RigOptions = {}) {
  const trashRoot = temporaryFolder();
  const beside = { folder, trashRoot, shared: new SharedFolder(folder, trashRoot) };
  return createRig(workspace, {}, { ...settings, beside });
}

export async function syncedRig(...args: Parameters<typeof createRig>) {
  const rig = await createRig(...args);
  await rig.sync.sync();
  return rig;
}

export type Setup = () => Workspace | Promise<Workspace>;
