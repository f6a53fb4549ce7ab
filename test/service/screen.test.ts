import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { findProgram } from '../../extension/host/programs';
import { isAlive, Sandpiper } from '../support/cli';
import { temporaryFolder } from '../support/folders';
import { startAgent } from '../support/mcp';
import { BLACK, GREEN, NOTEPAD, readPng } from '../support/screen';

const sandpiper = new Sandpiper();
afterAll(() => sandpiper.dispose());

const boot = (name: string, ...flags: string[]) =>
  sandpiper.ok(['boot', '--provider', 'local', '--name', name, ...flags]);

describe('in an isolated sandbox', () => {
  const inside = (script: string) => sandpiper.sh('box', `cd /tmp; ${script}`);
  beforeAll(() => boot('box'));

  it('sets DISPLAY only once the screen runs, and saves a picture of it', async () => {
    expect(await inside('echo "[$DISPLAY]"')).toBe('[]\n');
    const file = path.join(temporaryFolder(), 'shot.png');
    const { variables, ...shot } = await sandpiper.json([
      'screen',
      'box',
      '--size',
      '800x600',
      '--shot',
      file,
    ]);
    expect(shot).toEqual({ file, width: 800, height: 600 });
    expect(readPng(readFileSync(file))).toMatchObject({ width: 800, height: 600 });
    expect(readPng(readFileSync(file)).colorAt(700, 500)).toBe(BLACK);
    expect(await inside('echo $DISPLAY')).toBe(`${variables.DISPLAY}\n`);
  });

  it('refuses a bad action before it does any, and otherwise does them in order', async () => {
    const start =
      'cd /tmp; cat > app.tcl; wish app.tcl >/dev/null 2>&1 & until grep -qs focused events; do sleep 0.1; done';
    await sandpiper.ok(['exec', 'box', '--', 'sh', '-c', start], { input: NOTEPAD });
    for (const [bad, reason] of [
      ['click 800 10', '800,10 is not on the screen of 800x600'],
      ['key ctrl+nope', '"nope" is no key'],
    ]) {
      const { code, stderr } = await sandpiper.run(['act', 'box', 'type never', bad]);
      expect([code, stderr]).toEqual([
        2,
        expect.stringMatching(`Action 2 is refused, so none was done: .*${reason}`),
      ]);
    }
    expect((await sandpiper.run(['act', 'box', 'type never', '--shot', '/no/such/folder.png'])).code).toBe(2);

    const file = path.join(temporaryFolder(), 'after.png');
    const actions = ['click 20 30', 'type  süß ', '{"action":"key","keys":"Enter"}', 'key ctrl+shift+k'];
    expect(await sandpiper.ok(['act', 'box', ...actions])).toBe('Completed 4 of 4 actions\n');
    await expect.poll(() => sandpiper.ok(['screen', 'box', '--clipboard'])).toBe(' süß \n');
    expect(await sandpiper.json(['act', 'box', 'wait 0', '--shot', file])).toMatchObject({
      completed: 1,
      file,
    });
    expect(readPng(readFileSync(file)).colorAt(700, 500)).toBe(GREEN);
  });

  it('says how many actions were completed when it is cancelled', async () => {
    const client = await sandpiper.connect();
    const cancel = new AbortController();
    const actions = [
      { action: 'move', x: 1, y: 1 },
      { action: 'wait', ms: 60_000 },
      { action: 'type', text: 'x' },
    ];
    const onProgress = (message) => message === 'Action 2 of 3' && cancel.abort();
    expect(
      await client.task({ signal: cancel.signal, onProgress }, (task) =>
        client.call.act('box', actions, {}, task),
      ),
    ).toEqual({ completed: 1, error: 'Cancelled.' });
  });

  it('starts the screen again with the sandbox, until it is stopped', async () => {
    const display = await inside('echo $DISPLAY');
    await sandpiper.ok(['service', 'stop']);
    expect(await inside(`echo $DISPLAY; echo 'puts [winfo screenwidth .]; exit' | wish`)).toBe(
      `${display}800\n`,
    );
    await sandpiper.ok(['screen', 'box', '--stop']);
    expect(await inside('echo "[$DISPLAY]"; ps -e -o stat= -o comm= | grep -v ^Z')).toMatch(
      /^\[\]\n(?![^]*(vnc|openbox))/,
    );

    // Somebody else takes its number meanwhile.
    const squat = `Xtigervnc ${display.trim()} -displayfd 1 -rfbport -1 -rfbunixpath /tmp/vnc >taken 2>/dev/null &`;
    await inside(`${squat} until [ -s taken ]; do sleep 0.05; done`);
    expect((await sandpiper.json(['screen', 'box'])).variables.DISPLAY).not.toBe(display.trim());
  });
});

it('gives an agent the picture, and takes its actions', async () => {
  const { client, use } = await startAgent(
    sandpiper.home,
    temporaryFolder({ 'app.tcl': NOTEPAD }),
    '--provider',
    'local',
  );
  const pictureFrom = async (name: string, input = {}) => {
    const { content } = await client.callTool({ name, arguments: input });
    expect(content.at(-1)).toMatchObject({ type: 'image', mimeType: 'image/png' });
    return {
      text: content[0].text,
      color: readPng(Buffer.from(content.at(-1).data, 'base64')).colorAt(900, 700),
    };
  };
  await use('boot');
  expect(await pictureFrom('observe')).toEqual({ text: 'The screen is 1280x800.', color: BLACK });
  await use('exec', {
    command: 'wish app.tcl >/dev/null 2>&1 & until grep -qs focused events; do sleep 0.1; done',
  });
  const click = { action: 'click', x: 5, y: 5 };
  expect(await use('act', { actions: [click, { action: 'key', keys: 'nope' }] })).toMatch(
    /^ERROR [^]*is no key/,
  );
  expect((await pictureFrom('act', { actions: [click] })).text).toBe('Completed 1 of 1 action.');
  await expect.poll(async () => (await pictureFrom('observe')).color).toBe(GREEN);
  expect(await use('read', { path: 'events' })).toBe('focused\npress 1 5 5\nrelease 1 5 5\n');
});

it("keeps the screen from others who share the sandbox's computer, and leaves nothing there", async () => {
  await Promise.all(['mine', 'other'].map((name) => boot(name, '-o', 'isolate=false')));
  const [{ variables }] = await Promise.all(
    ['mine', 'other'].map((name) => sandpiper.json(['screen', name])),
  );
  const { DISPLAY, XAUTHORITY } = variables;
  const folder = path.dirname(XAUTHORITY);
  const open = `echo 'puts [winfo screen .]; exit' | DISPLAY=${DISPLAY} wish 2>&1 || :`;
  expect(await sandpiper.sh('mine', open)).toBe(`${DISPLAY}.0\n`);
  expect(await sandpiper.sh('other', open)).toContain("couldn't connect to display");

  // Another user has no way to the cookie or to the VNC server's socket.
  expect([folder, XAUTHORITY, `${folder}/vnc`].map((file) => statSync(file).mode & 0o077)).toEqual([0, 0, 0]);
  const server = Number(spawnSync('pgrep', ['-f', `rfbunixpath ${folder}`], { encoding: 'utf8' }).stdout);
  const sockets = (kind: string) =>
    spawnSync('lsof', ['-w', '-a', '-p', `${server}`, kind], { encoding: 'utf8' }).stdout;
  expect([sockets('-U'), sockets('-i')]).toEqual([expect.stringContaining(`${folder}/vnc`), '']);

  for (const name of ['mine', 'other']) await sandpiper.ok(['destroy', name, '--yes']);
  expect([isAlive(server), existsSync(folder)]).toEqual([false, false]);
});

it("names the missing packages, and never installs them on the user's own computer", async () => {
  const bin = temporaryFolder({ 'apt-get': '#!/bin/sh\ntouch "$0.ran"\n' });
  chmodSync(path.join(bin, 'apt-get'), 0o755);
  for (const tool of ['sh', 'env', 'id', 'touch'])
    symlinkSync(findProgram(tool, process.env.PATH), path.join(bin, tool));
  const bare = Sandpiper.forTest({ PATH: bin });
  await bare.ok(['boot', '--provider', 'local', '--name', 'bare', '-o', 'isolate=false']);
  for (const args of [
    ['screen', 'bare', '--install'],
    ['act', 'bare', 'wait 0'],
  ]) {
    const { code, stderr } = await bare.run(args);
    expect([code, stderr]).toEqual([
      1,
      expect.stringContaining(
        'run: apt-get install -y --no-install-recommends tigervnc-standalone-server openbox',
      ),
    ]);
  }
  expect(readdirSync(bin)).not.toContain('apt-get.ran');
});
