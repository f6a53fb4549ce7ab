import { createHash } from 'node:crypto';
import { expect } from 'vitest';
import type { Change, Files, WatchEvent } from '../../../extension/sandbox/files';

export interface Workspace {
  /** Over an empty folder. `filesBelow` makes one of a subfolder. */
  files: Files;
  /** Runs a script with `sh` in that folder. Gives its stdout, and throws unless it exits 0. */
  run(script: string): Promise<string>;
}

export type Setup = () => Workspace | Promise<Workspace>;

export const AWKWARD_NAMES = [
  '-rf',
  '--',
  '-',
  ' spaces  ',
  'new\nline',
  'ends in a newline\n',
  'tab\tand\rreturn',
  `it's "quoted"`,
  'back\\slash\\n\\',
  '$(touch injected) `touch injected`; touch injected',
  '*',
  '[a]?',
  '%s%n',
  '~',
  '#x=y',
  '..dots',
  'é ü 日本語 🐦',
  '\ufeffmark',
  '\x01\x7f',
  'n'.repeat(255),
];

export function write(path: string, data: string | Uint8Array, more = {}): Change {
  const bytes = Buffer.from(data);
  return { op: 'write', path, guard: 'anything', size: bytes.length, content: [bytes], ...more };
}

export function problemsOf(answers) {
  return answers.map((answer) => answer.problem ?? 'ok');
}

export async function outcomes(files: Files, ...changes: Change[]) {
  return problemsOf(await files.apply(changes));
}

/** For each folder, its entries by name, or its problem. */
export async function scanned(files: Files, folders: string[]) {
  const result = {};
  for await (const part of files.scan(folders)) {
    if ('problem' in part) {
      result[part.folder] = part.problem;
      continue;
    }
    const entries = (result[part.folder] ??= {});
    for (const { name, ...entry } of part.entries) {
      expect(Object.hasOwn(entries, name), `${name} is listed once`).toBe(false);
      entries[name] = entry;
    }
  }
  return result;
}

export async function bytesOf(content) {
  const chunks = [];
  for await (const chunk of content) chunks.push(chunk);
  return Buffer.concat(chunks);
}

/** For each path, its text or its `Trouble`. */
export async function texts(files: Files, paths: string[]) {
  const result = [];
  for await (const answer of files.read(paths)) {
    result.push('problem' in answer ? answer : String(await bytesOf(answer.content)));
  }
  return result;
}

export async function stampOf(files: Files, path: string) {
  const [{ stamp }] = await files.stat([path]);
  expect(stamp).toBeTypeOf('string');
  return stamp;
}

/** The same bytes each time, with every value and no period. */
export function noise(size: number) {
  return createHash('shake128', { outputLength: size }).digest();
}

/** One existing subfolder, so that many tests can share a sandbox. */
export function filesBelow(files: Files, folder: string): Files {
  const down = (path: string) => (path === '' ? folder : `${folder}/${path}`);
  const up = (path: string) => path.slice(folder.length + 1);
  const within = (path: string) => path.startsWith(`${folder}/`);
  async function* lowered(changes) {
    for await (const change of changes) {
      yield {
        ...change,
        path: down(change.path),
        ...(change.op === 'move' && { to: down(change.to) }),
        ...(change.basis && { basis: { ...change.basis, path: down(change.basis.path) } }),
      };
    }
  }
  async function watch(listener: (event: WatchEvent) => void) {
    const watching = await files.watch((event) =>
      listener(event.kind === 'changed' ? { ...event, paths: event.paths.filter(within).map(up) } : event),
    );
    return { add: (folders) => watching.add(folders.map(down)), close: () => watching.close() };
  }
  return {
    async *scan(folders) {
      for await (const part of files.scan(folders.map(down))) yield { ...part, folder: up(part.folder) };
    },
    stat: (paths) => files.stat(paths.map(down)),
    read: (paths) => files.read(paths.map(down)),
    apply: (changes) => files.apply(lowered(changes)),
    flush: () => files.flush(),
    ...(files.watch && { watch }),
    patches: files.patches,
  };
}
