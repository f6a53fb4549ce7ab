// The rows of Sync History. They are also what its menus pass to commands.
import path from 'node:path';
import type { DamagedBatch, FolderHistory, HistoryEntry } from '../../sandbox/history';

export const HISTORY_SCHEME = 'sandpiper-history';

export type Grouping = 'time' | 'file';

export type HistoryNode = { folder: string } & (
  | { kind: 'folder'; children: HistoryNode[] }
  | { kind: 'batch'; first: HistoryEntry; size: number; isRecent: boolean; children: HistoryNode[] }
  | { kind: 'file'; path: string; size: number; children: HistoryNode[] }
  | { kind: 'version'; entry: HistoryEntry }
  | { kind: 'damaged'; batch: DamagedBatch; children: HistoryNode[] }
  /** A file of a damaged batch. */
  | { kind: 'copy'; file: string }
  | { kind: 'note'; text: string }
);

/** So many of the newest batches start out open, if they are small. */
const RECENT_BATCHES = 10;
const SMALL_BATCH = 20;

export function historyRows({ folder, entries, damaged }: FolderHistory, grouping: Grouping): HistoryNode[] {
  const groups = new Map<string, [HistoryEntry, ...HistoryEntry[]]>();
  for (const entry of entries) {
    const key = grouping === 'time' ? entry.id : entry.path;
    if (!groups.get(key)?.push(entry)) groups.set(key, [entry]);
  }
  const sorted = [...groups.values()];
  if (grouping === 'file') sorted.sort(([a], [b]) => a.path.localeCompare(b.path));
  return [
    ...damaged.map((batch): HistoryNode => {
      const files = batch.files.map((name) => path.join(batch.directory, name));
      return {
        kind: 'damaged',
        folder,
        batch,
        children: files.map((file) => ({ kind: 'copy', folder, file })),
      };
    }),
    ...sorted.map((group, index): HistoryNode => {
      const [first] = group;
      const children = group.map((entry): HistoryNode => ({ kind: 'version', folder, entry }));
      const common = { folder, size: group.length, children };
      return grouping === 'time'
        ? { kind: 'batch', ...common, first, isRecent: index < RECENT_BATCHES && group.length <= SMALL_BATCH }
        : { kind: 'file', ...common, path: first.path };
    }),
  ];
}

/** The versions that a row stands for. */
export function versionsIn(row: unknown): { folder: string; entries: HistoryEntry[] } | undefined {
  const node = row as HistoryNode | undefined;
  if (node?.kind === 'version') return { folder: node.folder, entries: [node.entry] };
  if (node?.kind !== 'batch') return undefined;
  return { folder: node.folder, entries: node.children.flatMap((child) => versionsIn(child)?.entries ?? []) };
}
