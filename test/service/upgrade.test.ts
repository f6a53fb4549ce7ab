import { rmSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { copyInstallation } from '../support/installation';
import { openTerminal, viewTerminal } from '../support/terminal-view';

function install(version: string) {
  const { root, dist } = copyInstallation({ version, id: `build-${version}` });
  const remove = () => rmSync(root, { recursive: true, force: true });
  onTestFinished(remove);
  return { dist, remove };
}

test('an idle service is replaced by a newer client, and never by an older one', async () => {
  const [older, newer] = [install('0.9.0'), install('0.10.0')];
  const sandpiper = Sandpiper.forTest({}, older.dist);
  await sandpiper.connect();
  await sandpiper.connect({ installation: newer.dist });
  await sandpiper.ok(['ls']);
  expect(await sandpiper.json(['service', 'status'])).toMatchObject({ version: '0.10.0' });
});

test('a busy service outlives its installation, and is replaced only with consent, losing no sandbox', async () => {
  const [older, newer] = [install('1.0.0'), install('1.1.0')];
  const sandpiper = Sandpiper.forTest({}, older.dist);
  const oldWindow = await sandpiper.connect();
  const terminals = {};
  for (const name of ['local', 'v86']) {
    await oldWindow.call.boot({ name, provider: name });
    terminals[name] = await openTerminal(oldWindow, name);
    await terminals[name].type('mine=kept; echo work > file\r');
  }
  older.remove();
  sandpiper.installation = newer.dist;

  const asked = [];
  await sandpiper.connect({ confirmUpgrade: async (status) => (asked.push(status), false) });
  expect(asked).toMatchObject([{ version: '1.0.0', running: ['local', 'v86'], terminals: 2 }]);
  expect((await sandpiper.run(['boot', '--name', 'later'])).stderr).toContain('older Sandpiper service');
  for (const view of Object.values(terminals)) {
    await view.type('echo before-$mine\r');
    await view.sees('before-kept');
  }

  const newWindow = await sandpiper.connect({ confirmUpgrade: async () => true });
  expect((await newWindow.call.status()).version).toBe('1.1.0');
  expect((await sandpiper.json(['ls'])).map(({ name }) => name)).toEqual(['local', 'v86', 'later']);
  for (const name of ['local', 'v86']) expect(await sandpiper.sh(name, 'cat file')).toBe('work\n');
  const resumed = await viewTerminal(newWindow, terminals.v86.id);
  await resumed.type('echo after-$mine\r');
  await resumed.sees(/before-kept[^]*after-kept/);
});
