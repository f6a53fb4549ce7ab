// One user, with an editor that is a snap and a command line that is not.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { homeDespiteSnaps } from '../../extension/client/snap';
import { Sandpiper } from '../support/cli';
import { readFiles, temporaryFolder, writeFiles } from '../support/folders';

const STATE = '.local/share/sandpiper';

function newUser() {
  const HOME = temporaryFolder();
  const snap = path.join(HOME, 'snap/code');
  const install = (revision) => {
    mkdirSync(path.join(snap, revision), { recursive: true });
    rmSync(path.join(snap, 'current'), { force: true });
    symlinkSync(revision, path.join(snap, 'current'));
  };
  install('200');
  const client = (env) => {
    const sandpiper = new Sandpiper({
      HOME,
      SANDPIPER_HOME: '',
      XDG_DATA_HOME: '',
      SNAP_USER_DATA: '',
      ...env,
    });
    onTestFinished(() => sandpiper.dispose());
    return sandpiper;
  };
  return {
    HOME,
    snap,
    /** As snapd does it. */
    update() {
      execFileSync('cp', ['-a', path.join(snap, '200'), path.join(snap, '201')]);
      install('201');
    },
    terminal: client({}),
    editor: (revision) => client({ XDG_DATA_HOME: path.join(snap, revision, '.local/share') }),
    /** Keeps its state where the first version did. */
    earlier: (folder) => client({ SANDPIPER_HOME: path.join(folder, STATE) }),
  };
}

const names = async (sandpiper) => (await sandpiper.json(['ls'])).map(({ name }) => name).sort();

async function leave(sandpiper, name) {
  await sandpiper.ok(['boot', '--provider', 'local', '--name', name]);
  await sandpiper.sh(name, `echo ${name} > work`);
}

test("the snap's sandboxes join the command line's, with what they did after an update", async () => {
  const { HOME, snap, update, terminal, editor, earlier } = newUser();
  const [inSnap, outside] = [earlier(path.join(snap, '200')), earlier(HOME)];
  await leave(outside, 'cli');
  await outside.ok(['service', 'stop']);
  await leave(inSnap, 'editor');
  update();
  await inSnap.sh('editor', 'echo later >> work');
  // While its service runs, nothing is moved from under it.
  expect(await names(editor('201'))).toEqual(['editor']);
  await inSnap.ok(['service', 'stop']);

  expect(await names(editor('201'))).toEqual(['cli', 'editor']);
  rmSync(snap, { recursive: true });
  expect(await terminal.sh('editor', 'cat work')).toBe('editor\nlater\n');
  expect(await editor('201').sh('cli', 'cat work')).toBe('cli\n');
});

test('two sandboxes of one name stay apart, until one is gone', () => {
  const { HOME, snap } = newUser();
  const env = { SNAP_USER_DATA: path.join(snap, '200') };
  const [shared, own] = [path.join(HOME, STATE), path.join(snap, 'current', STATE)];
  writeFiles(own, { 'sandboxes/app@1/work': 'snap', 'trash/f/batch/0-a': 'a', 'network.json': 'snap' });
  writeFiles(shared, { 'sandboxes/App@2/work': 'cli', 'trash/f/other/0-b': 'b', 'network.json': 'cli' });
  expect([homeDespiteSnaps(env, HOME), homeDespiteSnaps({}, HOME)]).toEqual([own, shared]);

  rmSync(path.join(shared, 'sandboxes/App@2'), { recursive: true });
  expect([homeDespiteSnaps({}, HOME), homeDespiteSnaps(env, HOME)]).toEqual([shared, shared]);
  expect(readFiles(own)).toMatchObject({
    'sandboxes/app@1/work': 'snap',
    'trash/f/batch/0-a': 'a',
    'trash/f/other/0-b': 'b',
    'network.json': 'cli',
  });
  expect(Object.values(readFiles(path.join(shared, 'from-snap')))).toEqual(['snap']);
});

test.each([
  [{ XDG_DATA_HOME: '/data' }, '/data/sandpiper'],
  [{ XDG_DATA_HOME: '/none/snap/code/x1/.local/share' }, `/none/${STATE}`],
  [
    { XDG_DATA_HOME: '/none/snap/code/7/.local/share', XDG_DATA_HOME_VSCODE_SNAP_ORIG: '/data' },
    '/data/sandpiper',
  ],
])('with %o a new user has %s', (env, home) => {
  expect(homeDespiteSnaps(env, '/none')).toBe(home);
  expect(existsSync('/none')).toBe(false);
});
