import { expect, test } from 'vitest';
import { programRows } from '../../../../extension/client/report/programs';
import { ProgramTree } from '../../../../extension/service/features/inspection/program-tree';
import { TokenScanner } from '../../../../extension/service/features/inspection/token-scanner';
import { classify } from '../../../../extension/service/features/report/places';

const TOKEN = 'k3x9q2mw7zp0a5vn8c1d';
const base64 = (text) => Buffer.from(text).toString('base64');

test.each(
  Object.entries({
    plain: (text) => text,
    hexadecimal: (text) => Buffer.from(text).toString('hex').toUpperCase(),
    'base64 in lines': (text) => base64(text).replace(/.{16}/g, '$&\r\n'),
    'base64 in lines, in JSON': (text) => JSON.stringify(base64(text).replace(/.{16}/g, '$&\n')),
    'base64 twice, in a form': (text) => encodeURIComponent(base64(base64(text))),
    base64url: (text) => Buffer.from(text).toString('base64url'),
  }),
)('a token is found as %s, wherever it starts and the stream is cut', (_, encode) => {
  const scanner = new TokenScanner([
    [TOKEN, 'wanted'],
    [[...TOKEN].reverse().join(''), 'other'],
  ]);
  for (let offset = 0; offset < 9; offset++) {
    const bytes = Buffer.from(encode(`${'?'.repeat(offset)}${TOKEN}>`));
    for (let cut = 0; cut <= bytes.length; cut++) {
      const found = new Set();
      const hear = scanner.stream((owner) => found.add(owner));
      for (const part of [bytes.subarray(0, cut), bytes.subarray(cut)]) hear(part);
      expect([...found]).toEqual(['wanted']);
    }
  }
});

test('100,000 programs make a bounded tree, which counts every run and keeps a late newcomer', () => {
  const tree = new ProgramTree();
  for (let id = 1; id <= 100_000; id++) tree.add(id, id >> 1, `/bin/tool${id % 50}`, ['tool', `${id}`]);
  tree.add(100_001, 100_000, '/usr/bin/curl', ['npm', 'install']);
  expect(tree.argvOf(100_000)).toEqual(['tool', '100000']);
  const programs = tree.list();
  expect(programs.length).toBeLessThanOrEqual(2000);
  expect(programs.reduce((sum, { runs }) => sum + runs, tree.omitted)).toBe(100_001);
  const { rows } = programRows(programs, 7);
  expect(rows).toHaveLength(7);
  expect(rows).toContainEqual(
    expect.objectContaining({ subject: 'npm install', detail: 'from /usr/bin/curl' }),
  );
});

test.each([
  ['~/.ssh/authorized_keys', 'startup', '~/.ssh/authorized_keys'],
  ['/etc/ld.so.preload', 'startup', '/etc/ld.so.preload'],
  ['/etc/profile.d/a\nb.sh', 'startup', '/etc/profile.d/a\nb.sh'],
  ['~/.local/lib/python3.11/site-packages/usercustomize.py', 'startup', undefined],
  ['/var/spool/cron/crontabs/root', 'scheduled', '/var/spool/cron/crontabs/root'],
  ['/etc/cron.d/job', 'scheduled', '/etc/cron.d/job'],
  ['~/Library/LaunchAgents/a.plist', 'scheduled', undefined],
  ['/usr/bin/ls', 'program', '/usr/bin/ls'],
  ['/usr/local/lib/node_modules/@a/b/bin/c', 'package', '/usr/local/lib/node_modules/@a/b'],
  ['~/.npm/_cacache/x', 'cache', '~/.npm'],
  ['~/.cargo/.package-cache-mutate', 'cache', undefined],
  ['~/.cargo/.cachecache', 'other', '~/.cargo'],
  ['~/.npm-evil/x', 'other', '~/.npm-evil'],
  ['~/.ssh/known_hosts', 'other', '~/.ssh'],
  ['/tmp/build/a/b', 'other', '/tmp/build'],
  ['/tmp/.sandpiper-trust/payload', 'other', '/tmp/.sandpiper-trust'],
])('%j is of the kind %s', (file, kind, group = file) => {
  expect(classify(file)).toEqual({ kind, group });
});
