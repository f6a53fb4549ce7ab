import { once } from 'node:events';
import { createServer } from 'node:net';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Attempts } from '../../../../extension/service/features/network/attempts';
import { presetsFor } from '../../../../extension/service/features/network/list/presets';
import { Questions } from '../../../../extension/service/features/network/list/questions';
import { temporaryFolder } from '../../../support/folders';
import { startNetwork } from '../../../support/network/rig';

const statusOf = (answer) => Number(answer.split(' ')[1]);

describe('answers', () => {
  test('a host that is allowed once is on the list, and can be revoked', async () => {
    const answers = ['once', undefined];
    const { network, get } = await startNetwork({ answer: () => answers.shift() });
    expect(statusOf(await get('http://site.test/'))).toBe(200);
    expect((await network.list.permissions).entries).toMatchObject([{ entry: 'site.test', source: 'once' }]);
    await network.list.revoke(['site.test']);
    expect(statusOf(await get('http://site.test/'))).toBe(403);
  });

  test('outlast a checkpoint, and end with a pause', async () => {
    const rig = await startNetwork({ answer: (entry) => (entry === 'yes.test' ? 'once' : 'deny') });
    const both = async () =>
      [await rig.get('http://yes.test/'), await rig.get('http://no.test/')].map(statusOf);
    await both();
    await rig.reconnect();
    expect(await both()).toEqual([200, 403]);
    expect(rig.asked).toHaveLength(2);
    rig.network.didPause();
    await rig.reconnect();
    await both();
    expect(rig.asked).toHaveLength(4);
  });

  test('a prompt that was left alone returns, silences no other, and can still be answered', async () => {
    vi.useFakeTimers();
    onTestFinished(() => vi.useRealTimers());
    const [shown, taken] = [[], []];
    const questions = new Questions(
      (entry) => new Promise((answer) => shown.push({ entry, answer })),
      async (...answer) => void taken.push(answer),
    );
    for (const entry of ['a', 'a', 'b', 'c', 'too many']) void questions.ask(entry);
    await vi.runAllTimersAsync();
    for (const entry of ['a', 'd']) void questions.ask(entry);
    expect(shown.map(({ entry }) => entry)).toEqual(['a', 'b', 'c', 'a', 'd']);
    shown[1].answer('once');
    await vi.runAllTimersAsync();
    expect(taken).toEqual([['b', 'once']]);
  });
});

test('revoking cuts the connections that needed that entry, and no others', async () => {
  const listed = ['a.test', 'b.test', 'db.test:5432', '10.0.0.2:5432'];
  const site = createServer((socket) => socket.pipe(socket));
  const rig = await startNetwork({ listed, site, names: { 'db.test': ['10.0.0.2'] } });
  const [a, b, db] = await Promise.all(['a.test:443', 'b.test:443', 'db.test:5432'].map(rig.open));
  const cut = Promise.all([a, db].map((socket) => once(socket.resume(), 'close')));
  await rig.network.list.revoke(['a.test', '10.0.0.2:5432']);
  await cut;
  b.write('still here');
  expect(String(await once(b, 'data'))).toBe('still here');
});

test('no amount of allowed traffic hides a refusal, and totals put it first', () => {
  const attempts = new Attempts();
  attempts.add({ target: 'refused.test', outcome: 'blocked' });
  for (let n = 0; n < 3000; n++)
    attempts.add({ target: n % 2 ? 'busy.test' : `${n}.test`, outcome: 'allowed' });
  expect(attempts.latest[0]).toMatchObject({ target: 'refused.test' });
  expect(attempts.totals).toHaveLength(1000);
  expect(attempts.totals.slice(0, 2)).toMatchObject([
    { target: 'refused.test', counts: { blocked: 1 } },
    { target: 'busy.test', counts: { allowed: 1500 } },
  ]);
});

describe('presets', () => {
  const preset = (name, files, variables = {}) =>
    presetsFor({ HOME: temporaryFolder(files), ...variables }).find((one) => one.name === name);

  test("a registry's hosts are one question, and are revoked together", async () => {
    const { network, asked, get } = await startNetwork({ answer: () => 'always' });
    const { hosts } = preset('crates', {});
    const answers = await Promise.all(hosts.map((host) => get(`http://${host}/`)));
    expect([asked, answers.map(statusOf)]).toEqual([['crates'], [200, 200, 200]]);
    await expect(network.list.revoke([hosts[0]])).rejects.toThrow('as part of crates');
    await network.list.revoke(['crates']);
    expect((await network.list.permissions).hosts).toEqual([]);
  });

  test("a mirror takes the registry's place, may be private, and keeps its login at home", async () => {
    const environment = { NPM_CONFIG_REGISTRY: 'http://me:token@mirror.test/npm/' };
    const rig = await startNetwork({ environment, names: { 'mirror.test': ['10.0.0.9'] } });
    expect(rig.network.variables.npm_config_registry).toBeUndefined();
    await rig.network.list.allow(['npm']);
    expect(rig.network.variables.npm_config_registry).toBe('http://mirror.test/npm/');
    const usual = preset('npm', {}).hosts[0];
    expect([await rig.get('http://mirror.test/'), await rig.get(`http://${usual}/`)].map(statusOf)).toEqual([
      200, 403,
    ]);
  });

  test.each([
    ['npm', { '.npmrc': '\ufeffregistry = http://mirror.test:81/\r\n\r\n; a comment\r\n' }],
    ['pypi', { '.config/pip/pip.conf': '\ufeff[global]\r\nindex_url = http://mirror.test:81/simple\r\n' }],
    ['go', { '.config/go/env': 'GOPROXY=http://mirror.test:81,direct\r\n' }],
    ['crates', { '.cargo/config.toml': '[source.own]\r\nregistry = "sparse+http://mirror.test:81/"\r\n' }],
    [
      'maven',
      {
        '.m2/settings.xml':
          '<!-- <mirror><url>http://old.test</url> --><mirror>\r\n<url>http://mirror.test:81</url>',
      },
    ],
  ])("%s finds the mirror in the user's own settings", (name, files) =>
    expect(preset(name, files).mirrors).toEqual(['mirror.test:81']),
  );
});
