import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Sandpiper } from '../support/cli';

const sandpiper = new Sandpiper().warmed();
afterAll(() => sandpiper.dispose());

const SAVE = { create: true, overwrite: true };

describe.each([
  ['native', { provider: 'local' }],
  ['polled-base64', { provider: 'local', transport: 'base64', disabledCapabilities: ['watch'] }],
  ['vm', { provider: 'v86' }],
])('the mounted folder, %s', (name, request) => {
  const events = [];
  let client;
  const connect = async () => {
    client = await sandpiper.connect({
      handlers: { filesChanged: (_, heard) => void events.push(...heard) },
    });
  };
  beforeAll(async () => {
    await connect();
    await client.call.boot({ name, ...request });
  });
  afterAll(() => client.call.destroy(name, { force: true }));

  test('each failure has its own problem, and no path leaves the workspace', async () => {
    await sandpiper.sh(name, 'mkdir full; touch full/x file; ln -s /etc out');
    const write = (path, options = SAVE) => client.writeFile(name, path, Buffer.from('x'), options);
    const attempts = [
      ['absent', () => client.call.stat(name, 'nothing')],
      ['absent', () => client.readFile(name, 'nothing')],
      ['absent', () => write('nothing', { create: false, overwrite: true })],
      ['absent', () => write('nothing/child')],
      ['exists', () => write('file', { create: true, overwrite: false })],
      ['exists', () => client.call.makeFolder(name, 'full')],
      ['exists', () => client.call.move(name, 'file', 'full/x', false)],
      ['not-file', () => client.readFile(name, 'full')],
      ['not-file', () => write('full')],
      ['not-folder', () => client.call.readFolder(name, 'file')],
      ['not-folder', () => client.readFile(name, 'out/passwd')],
      ['not-empty', () => client.call.remove(name, 'full', false)],
      ['denied', () => client.call.remove(name, '', true)],
      ['denied', () => client.call.move(name, 'full/x', 'full', true)],
      ['bad-name', () => client.readFile(name, '../etc/passwd')],
      ['bad-name', () => client.call.move(name, 'file', '/tmp/x', true)],
    ];
    for (const [problem, attempt] of attempts)
      await expect(attempt(), `${attempt}`).rejects.toMatchObject({ problem });
  });

  test('a change made inside is reported for a folder that was looked into', async () => {
    await sandpiper.sh(name, 'mkdir seen; touch seen/old seen/edited');
    await client.call.watchFiles(name, true);
    await client.call.readFolder(name, 'seen');
    await sandpiper.sh(name, 'cd seen; rm old; echo x > edited; touch new');
    await expect
      .poll(() => events)
      .toEqual(
        expect.arrayContaining([
          { path: 'seen/old', change: 'deleted' },
          { path: 'seen/edited', change: 'changed' },
          { path: 'seen/new', change: 'created' },
        ]),
      );
  });

  test('a save that has returned survives a kill', async () => {
    const content = randomBytes(700_000);
    await client.writeFile(name, 'saved', content, SAVE);
    await sandpiper.killService();
    await connect();
    expect(content.equals(await client.readFile(name, 'saved'))).toBe(true);
  });
});
