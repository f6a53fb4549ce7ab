// What Open Repository in Sandbox does below the editor.
import { afterAll, expect, test } from 'vitest';
import { cloneIntoSandbox } from '../../extension/client/clone';
import { parseRepositoryUrl } from '../../extension/client/repository-url';
import { Sandpiper } from '../support/cli';
import { commitAll } from '../support/coding-agents/repository';
import { temporaryFolder } from '../support/folders';
import { startGitServer } from '../support/git-server';
import { scaled } from '../support/thorough';

const sandpiper = new Sandpiper();
afterAll(() => sandpiper.dispose());

async function serve(password?: string) {
  const root = temporaryFolder({ 'app/readme': 'hello\n' });
  commitAll(`${root}/app`);
  return startGitServer(root, password);
}

async function clone(url: string, provider?: string) {
  const wishes = { provider, optionsOf: () => ({}) };
  const request = { url: parseRepositoryUrl(url), boot: {}, wishes, askForToken: async () => 'wrong' };
  return cloneIntoSandbox(await sandpiper.connect(), request, {});
}

test('a clone that fails says why, and leaves no sandbox', async () => {
  await expect(clone(`http://${await serve()}/missing`)).rejects.toThrow(/Cloning failed.*not found/);
  await expect(clone(`http://${await serve('right')}/app`)).rejects.toThrow('Authentication failed');
  expect(await sandpiper.json(['ls'])).toEqual([]);
});

test.each(scaled(['local'], ['local', 'v86']))(
  'a login in the URL is not left in the clone on %s',
  async (provider) => {
    const host = await serve('right');
    const name = await clone(`http://me:right@${host}/app`, provider);
    const inside = await sandpiper.sh(name, 'cat readme; git remote get-url origin; cat .git/config; env');
    expect(inside).toContain(`hello\nhttp://${host}/app\n`);
    expect(inside).not.toMatch(/right|CLONE_|credential/);
  },
);

test('a default provider that cannot confine a clone is passed over', async () => {
  const name = await clone(`http://${await serve()}/app`, 'ssh');
  expect(await sandpiper.json(['ls'])).toContainEqual(
    expect.objectContaining({ name, provider: 'local', isolated: true }),
  );
});
