import { expect, test } from 'vitest';
import { PathTable } from '../../../extension/sync/state/path-table';
import { plan } from '../../../extension/sync/plan/plan';

/**
 * A tree is a list of entries: `a=1` is a file, `a=1*` an executable one, `a=1~` one on a disk without the bit,
 * `a=?` one not yet hashed, `a>b` a link, `a/` a folder, `a!` ignored and `a#` unreadable.
 */
function tree(text: string) {
  const table = new PathTable<object>();
  table.setChildren('', new Map());
  for (const word of text.split(' ').filter(Boolean)) {
    const [, path, sign, rest] = /^(.+?)([=>!#]|\/$)(.*)$/.exec(word);
    const hash = rest.replace(/[*~]$/, '');
    const executable = rest.endsWith('~') ? undefined : rest.endsWith('*');
    const file = {
      kind: 'file',
      size: hash.length,
      hash: hash === '?' ? undefined : hash,
      executable,
      racy: true,
    };
    const entries = {
      '=': file,
      '>': { kind: 'link', target: rest },
      '/': { kind: 'folder' },
      '!': { ...file, exclusion: 'ignored' },
      '#': { kind: 'opaque', blockReason: { kind: 'skipped', reason: 'unreadable' } },
    };
    table.set(path, entries[sign]);
    if (sign === '/') table.setChildren(path, new Map());
  }
  return table;
}

function outcome(base: string, here: string, there: string, winners = {}) {
  const agreed = new PathTable<object>();
  for (const [path, version] of tree(base).below()) agreed.set(path, { version });
  const [local, sandbox] = [tree(here), tree(there)];
  const refuseLink = (_, target) => (target.startsWith('/') ? 'leaves' : undefined);
  const folders = local.folders().filter((folder) => sandbox.children(folder));
  const planned = plan(folders, {
    agreed,
    local,
    sandbox,
    winners: new Map(Object.entries(winners)),
    refuseLink,
  });
  return [
    ...planned.steps.map(({ op, to, path }) => `${op} ${to} ${path}`),
    ...planned.conflicts.map((path) => `conflict ${path}`),
    ...planned.agreements.map(([path, entry]) => `${entry ? 'agree' : 'forget'} ${path}`),
    ...planned.blockReasons.map(({ side, path }) => `skip ${side} ${path}`),
    ...planned.unhashed.map(({ side, path }) => `hash ${side} ${path}`),
  ].join(', ');
}

// Each row is also run with the sides swapped.
// prettier-ignore
const CASES: [what: string, agreed: string, local: string, sandbox: string, outcome: string, winners?: object][] = [
  ['nothing changed', 'a=1', 'a=1', 'a=1', ''],
  ['a new file is copied', '', 'a=1', '', 'copy sandbox a'],
  ['an edit is copied', 'a=1', 'a=2', 'a=1', 'copy sandbox a'],
  ['a deletion is copied', 'a=1', '', 'a=1', 'remove sandbox a'],
  ['the same new file on both sides is agreed', '', 'a=1', 'a=1', 'agree a'],
  ['the same edit on both sides is agreed', 'a=1', 'a=2', 'a=2', 'agree a'],
  ['a deletion on both sides is forgotten', 'a=1', '', '', 'forget a'],
  ['two different new files conflict', '', 'a=1', 'a=2', 'conflict a'],
  ['two different edits conflict, and the rest goes on', 'a=1 b=1', 'a=2 b=2', 'a=3 b=1', 'copy sandbox b, conflict a'],
  ['an edit beats a delete', 'a=1', 'a=2', '', 'copy sandbox a'],
  ['the executable bit is an edit', 'a=1', 'a=1*', 'a=1', 'copy sandbox a'],
  ['the bit against an edit is a conflict', 'a=1', 'a=1*', 'a=2', 'conflict a'],
  ['a disk without the bit has not cleared it', 'a=1*', 'a=1~', 'a=1*', ''],
  ['a disk without the bit needs no copy when it is set', 'a=1', 'a=1~', 'a=1*', 'agree a'],
  ['a file of the old size is hashed first', 'a=1', 'a=?', 'a=1', 'hash local a'],
  ['a file of a new size is copied unread', 'a=11', 'a=?', 'a=11', 'copy sandbox a'],
  ['a new file is copied unread', '', 'a=?', '', 'copy sandbox a'],
  ['a link is copied', '', 'a>b', '', 'copy sandbox a'],
  ['a link replaces a file', 'a=1', 'a>b', 'a=1', 'copy sandbox a'],
  ['a refused link replaces nothing', 'a=1', 'a>/etc', 'a=1', 'skip local a'],
  ['links to different places conflict', 'a>b', 'a>c', 'a>d', 'conflict a'],
  ['an unreadable file is not a deleted one', 'a=1', 'a#', 'a=1', 'skip local a'],
  ['an unreadable file is not replaced', 'a=1', 'a#', 'a=2', 'skip local a'],
  ['an unreadable folder is not an empty one', 'd/ d/a=1', 'd#', 'd/ d/a=1', 'skip local d'],
  ['a newly ignored file is forgotten, not deleted', 'a=1', '', 'a!', 'forget a'],
  ['an ignored file is not replaced by a folder', '', 'a!', 'a/', 'skip sandbox a'],
  ['a folder is made before its children', '', 'd/ d/e/ d/e/a=1', '', 'mkdir sandbox d, mkdir sandbox d/e, copy sandbox d/e/a'],
  ['a folder is removed after its children', 'd/ d/a=1', '', 'd/ d/a=1', 'remove sandbox d/a, remove sandbox d'],
  ['two new folders merge', '', 'd/ d/a=1', 'd/', 'copy sandbox d/a, agree d'],
  ['an edit inside beats deleting the folder', 'd/ d/a=1 d/b=1', 'd/ d/a=2 d/b=1', '', 'mkdir sandbox d, copy sandbox d/a, remove local d/b'],
  ['a new file inside beats deleting the folder', 'd/', 'd/ d/a=1', '', 'mkdir sandbox d, copy sandbox d/a'],
  ['ignored children keep their folder, on their side only', 'd/ d/a=1', 'd/ d/a=1 d/b!', '', 'remove local d/a'],
  ['a folder of ignored children stays quiet', 'd/', 'd/ d/b!', '', ''],
  ['an unreadable child keeps its folder', 'd/ d/a=1', 'd/ d/a#', '', 'skip local d/a'],
  ['a deleted folder waits for the hashes in it', 'd/ d/a=1 d/b=1', 'd/ d/a=? d/b=1', '', 'hash local d/a'],
  ['a file becomes a folder', 'a=1', 'a/ a/b=1', 'a=1', 'remove sandbox a, mkdir sandbox a, copy sandbox a/b'],
  ['a folder becomes a file', 'a/ a/b=1', 'a=1', 'a/ a/b=1', 'remove sandbox a/b, remove sandbox a, copy sandbox a'],
  ['a new folder against an edited file is a conflict', 'a=1', 'a/ a/b=1', 'a=2', 'conflict a'],
  ['a new file against an edit in the folder deletes nothing', 'a/ a/b=1 a/c=1', 'a=1', 'a/ a/b=2 a/c=1', 'conflict a'],
  ['a file cannot replace a folder with ignored children', 'a/', 'a=1', 'a/ a/b!', 'skip local a'],
  ['a new folder beats deleting the file', 'a=1', 'a/', '', 'mkdir sandbox a'],
  ['the winner of a conflict is copied', 'a=1', 'a=2', 'a=3', 'copy sandbox a', { a: 'local' }],
  ['an unchanged winner undoes an edit', 'a=1', 'a=1', 'a=3', 'copy sandbox a', { a: 'local' }],
  ['an absent winner undoes a new file', '', '', 'a=3', 'remove sandbox a', { a: 'local' }],
  ['a winning folder comes whole', 'a/ a/b=1 a/c=1', 'a/ a/b=2 a/c=1', 'a=1', 'remove sandbox a, mkdir sandbox a, copy sandbox a/b, copy sandbox a/c', { a: 'local' }],
  ['a winning file takes the whole folder', '', 'a=1', 'a/ a/b/ a/b/c=1', 'remove sandbox a/b/c, remove sandbox a/b, remove sandbox a, copy sandbox a', { a: 'local' }],
  ['rejecting a new folder spares a file that was not chosen', '', '', 'a/ a/b=1', 'mkdir local a, copy local a/b', { a: 'local' }],
];

const swapped = (text: string) =>
  text.replace(/local|sandbox/g, (side) => (side === 'local' ? 'sandbox' : 'local'));

test.each(CASES)('%s', (_, agreed, local, sandbox, expected, winners = {}) => {
  expect(outcome(agreed, local, sandbox, winners)).toBe(expected);
  expect(outcome(agreed, sandbox, local, JSON.parse(swapped(JSON.stringify(winners))))).toBe(
    swapped(expected),
  );
});
