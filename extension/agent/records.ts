// Problems, entries and changes, to and from bytes. Each pair stands together, so that they stay alike.
import type { FileProblem } from '../sandbox/errors';
import type { Change, Content, Entry, Guard, NamedEntry, Pieces, Trouble } from '../sandbox/files';
import { isName } from '../sandbox/paths';
import { type Fields, i64, str, u8 } from './fields';
import { violation } from './protocol';

const PROBLEMS: readonly (FileProblem | undefined)[] = [
  undefined,
  'absent',
  'exists',
  'changed',
  'not-folder',
  'not-file',
  'not-empty',
  'denied',
  'full',
  'bad-name',
  'failed',
  'busy',
  'no-links',
];
const KINDS = [
  undefined,
  'file',
  'link',
  'folder',
  'special',
  'unreadable',
  'private file',
  'detailed folder',
] as const;
const OPERATIONS = [
  undefined,
  'write',
  'link',
  'mkdir',
  'remove',
  'rmdir',
  'move',
  'detailed write',
  'private mkdir',
  'restrict',
  'probe',
  'write from basis',
] as const;
const EXECUTABLE = [false, true, undefined];
const GUARDS = ['absent', 'anything', 'stamp'] as const;

export function encodeProblem(problem?: FileProblem): Buffer {
  return u8(PROBLEMS.indexOf(problem));
}

export function encodeTrouble({ problem, program = '' }: Trouble): Buffer {
  return Buffer.concat([encodeProblem(problem), ...(problem === 'busy' ? [str(program)] : [])]);
}

export function parseProblem(fields: Fields): FileProblem | undefined {
  return fields.oneOf(PROBLEMS);
}

function kindOf(entry: Entry | undefined): (typeof KINDS)[number] {
  if (entry?.kind === 'file' && entry.private) return 'private file';
  return entry?.kind === 'folder' ? 'detailed folder' : entry?.kind;
}

export function encodeEntry(entry?: Entry): Buffer {
  const kind = u8(KINDS.indexOf(kindOf(entry)));
  switch (entry?.kind) {
    case 'file': {
      const executable = u8(EXECUTABLE.indexOf(entry.executable));
      const { racy, size, mtimeMs, stamp } = entry;
      return Buffer.concat([kind, u8(racy), executable, i64(size), i64(mtimeMs), str(stamp)]);
    }
    case 'link':
      return Buffer.concat([kind, u8(entry.racy), str(entry.stamp), str(entry.target)]);
    case 'folder':
      return Buffer.concat([kind, i64(entry.mtimeMs), u8(entry.private ?? false), str(entry.identity ?? '')]);
    default:
      return kind;
  }
}

export function parseEntry(fields: Fields): Entry | undefined {
  const kind = fields.oneOf(KINDS);
  switch (kind) {
    case 'file':
    case 'private file':
      return {
        kind: 'file',
        private: kind === 'private file' || undefined,
        racy: fields.flag(),
        executable: fields.oneOf(EXECUTABLE),
        size: fields.size(),
        mtimeMs: fields.i64(),
        stamp: fields.str(),
      };
    case 'link': {
      const link = { kind, racy: fields.flag(), stamp: fields.str() };
      const { text: target, isGarbled } = fields.diskText();
      return isGarbled ? { kind: 'unreadable' } : { ...link, target };
    }
    case 'folder':
      return { kind, mtimeMs: fields.i64() };
    case 'detailed folder':
      return {
        kind: 'folder',
        mtimeMs: fields.i64(),
        private: fields.flag() || undefined,
        identity: fields.str() || undefined,
      };
    default:
      return kind && { kind };
  }
}

/** Undefined at the end of a folder. */
export function parseNamedEntry(fields: Fields): NamedEntry | undefined {
  const entry = parseEntry(fields);
  if (!entry) return undefined;
  const { text: name, isGarbled } = fields.diskText();
  if (!isName(name)) throw violation('a folder lists something that is not a name');
  return isGarbled ? { kind: 'unreadable', name } : Object.assign(entry, { name });
}

function encodeGuard(guard: Guard): Buffer[] {
  return typeof guard === 'string'
    ? [u8(GUARDS.indexOf(guard)), str('')]
    : [u8(GUARDS.indexOf('stamp')), str(guard.stamp)];
}

function parseGuard(fields: Fields): Guard {
  const kind = fields.oneOf(GUARDS);
  const stamp = fields.str();
  return kind === 'stamp' ? { stamp } : kind;
}

/** All of a change but a write's content, which follows it. */
export function encodeChange(change: Change): Buffer {
  return Buffer.concat([u8(OPERATIONS.indexOf(operationOf(change))), str(change.path), ...detailsOf(change)]);
}

function operationOf(change: Change): (typeof OPERATIONS)[number] {
  if (change.op === 'write' && change.basis) return 'write from basis';
  if (change.op === 'write' && (change.private || change.mtimeMs !== undefined)) return 'detailed write';
  return change.op === 'mkdir' && change.private ? 'private mkdir' : change.op;
}

function detailsOf(change: Change): Buffer[] {
  switch (change.op) {
    case 'write': {
      const basics = [
        ...encodeGuard(change.guard),
        u8(EXECUTABLE.indexOf(change.executable)),
        i64(change.size),
      ];
      if (operationOf(change) === 'write') return basics;
      const basis = change.basis ? [str(change.basis.path), str(change.basis.stamp)] : [];
      return [...basics, u8(change.private ?? false), i64(change.mtimeMs ?? 0), ...basis];
    }
    case 'link':
      return [...encodeGuard(change.guard), str(change.target)];
    case 'mkdir':
    case 'restrict':
    case 'probe':
      return [];
    case 'remove':
      return encodeGuard(change.guard);
    case 'rmdir':
      return [u8(change.recursive ?? false)];
    case 'move':
      return [u8(change.overwrite), str(change.to)];
  }
}

export function parseChange(
  fields: Fields,
  contentOf: (path: string, size: number) => Content,
  piecesOf: (path: string) => Pieces,
): Change {
  const op = fields.oneOf(OPERATIONS);
  const path = fields.str();
  switch (op) {
    case 'write':
    case 'detailed write':
    case 'write from basis': {
      const guard = parseGuard(fields);
      const executable = fields.oneOf(EXECUTABLE);
      const size = fields.size();
      const details = op !== 'write' && { private: fields.flag(), mtimeMs: fields.i64() || undefined };
      const write = { op: 'write', path, guard, executable, size, ...details } as const;
      if (op !== 'write from basis') return { ...write, content: contentOf(path, size) };
      return {
        ...write,
        content: [],
        basis: { path: fields.str(), stamp: fields.str(), pieces: piecesOf(path) },
      };
    }
    case 'link':
      return { op, path, guard: parseGuard(fields), target: fields.str() };
    case 'mkdir':
    case 'restrict':
    case 'probe':
      return { op, path };
    case 'private mkdir':
      return { op: 'mkdir', path, private: true };
    case 'remove': {
      const guard = parseGuard(fields);
      if (guard === 'absent') throw violation('a removal expects nothing to be there');
      return { op, path, guard };
    }
    case 'rmdir':
      return { op, path, recursive: fields.flag() };
    case 'move':
      return { op, path, overwrite: fields.flag(), to: fields.str() };
    case undefined:
      throw violation('a change has no operation');
  }
}
