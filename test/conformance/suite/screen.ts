import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { checkActions } from '../../../extension/client/screen';
import { act } from '../../../extension/service/features/screen/act';
import { ScreenConnection } from '../../../extension/service/features/screen/connection';
import { Display } from '../../../extension/service/features/screen/display';
import { findRemedy } from '../../../extension/service/features/screen/packages';
import { sh } from '../../support/processes';
import { operation } from '../../support/provider-context';
import { BLACK, BLUE, GREEN, NOTEPAD, readPng, WHITE } from '../../support/screen';
import { debianMirror } from '../../support/screen/mirror';
import type { Fixture } from './fixture';

const SIZE = { width: 640, height: 400 };
const MIRROR_PORT = 7800;
const INSTALL_MS = 1_800_000;

export function describeScreen(fixture: Fixture) {
  let display: Display;
  let screen: ScreenConnection;
  let cwd: string;

  const session = async () => ({ ...(await fixture.negotiated('auto')), sandbox: await fixture.sandbox() });
  const read = async (file: string) => sh(await fixture.sandbox(), `cat ${file} 2>/dev/null || :`, { cwd });
  const look = async () => readPng((await screen.observe()).png);
  const colorInCorner = async () => (await look()).colorAt(600, 380);
  const perform = async (...actions: object[]) =>
    expect(await act(screen, checkActions(actions), operation())).toEqual({ completed: actions.length });

  async function connect() {
    display = new Display(await session(), fixture.ref.identity);
    const started = await display.start(SIZE);
    screen = await ScreenConnection.open(display, started);
    return started;
  }

  /** With the very script that a user is offered. */
  async function install() {
    const sandbox = await fixture.sandbox();
    expect(await new Display(await session(), fixture.ref.identity).start(SIZE)).toBeUndefined();
    const { installs, script } = await findRemedy(await session(), 'box', true);
    const folder = mkdtempSync(path.join(tmpdir(), 'sandpiper-mirror-'));
    try {
      const mirror = await debianMirror(folder, [...installs, 'tk']);
      await sandbox.listen(MIRROR_PORT, (connection) => mirror.emit('connection', connection));
      const source = `deb [trusted=yes] http://127.0.0.1:${MIRROR_PORT} ./`;
      await sh(sandbox, `echo '${source}' > /etc/apt/sources.list && ${script} && apt-get install -y tk`);
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }

  describe('the screen', () => {
    beforeAll(async () => {
      if (fixture.subject.screen === 'installed') await install();
      const { variables, hasWindowManager } = await connect();
      expect(hasWindowManager).toBe(true);
      expect(await colorInCorner()).toBe(BLACK);
      const workspace = await fixture.workspace();
      cwd = workspace.cwd;
      const script =
        'printf %s "$NOTEPAD" > notepad.tcl; setsid wish notepad.tcl </dev/null >/dev/null 2>&1 &';
      await sh(workspace.sandbox, `${script} until grep -qs focused events; do sleep 0.1; done`, {
        cwd,
        env: { ...variables, NOTEPAD },
      });
    }, INSTALL_MS);

    afterAll(async () => {
      screen?.rfb.close();
      await display?.stop();
    });

    it('gives a picture of its size, which a click changes', async () => {
      expect(await screen.observe()).toMatchObject(SIZE);
      expect(await look()).toMatchObject(SIZE);
      await expect.poll(colorInCorner).toBe(BLUE);
      await perform({ action: 'click', x: 321, y: 234 });
      await expect.poll(() => read('events')).toContain('press 1 321 234\nrelease 1 321 234\n');
      await expect.poll(colorInCorner).toBe(GREEN);
    });

    it('types text that is not ASCII, and pastes what the clipboard was set to', async () => {
      expect((await look()).rowAt(22).slice(20)).not.toContain(WHITE);
      const [typed, pasted] = ['Héllo, Wörld <ПриВет> 漢字 😀\n', 'two €\nlines ✓'];
      await perform(
        { action: 'type', text: typed },
        { action: 'clipboard', text: pasted },
        { action: 'key', keys: 'ctrl+v' },
      );
      await expect.poll(() => read('text')).toBe(typed + pasted);
      await expect.poll(async () => (await look()).rowAt(22).slice(20)).toContain(WHITE);

      await perform({ action: 'key', keys: 'ctrl+shift+k' });
      await expect.poll(() => screen.rfb.getClipboard()).toBe(typed + pasted);
    });

    it('types more different characters than a keyboard has keys', async () => {
      const from = (first: number) => Array.from({ length: 90 }, (_, index) => first + index);
      const text = `A${String.fromCodePoint(...[0xc0, 0x400, 0x4e00].flatMap(from))}`;
      await perform({ action: 'key', keys: 'Escape' }, { action: 'type', text });
      await expect.poll(() => read('text')).toBe(text);
    });

    it('drags, scrolls and clicks each button, in order', async () => {
      await perform(
        { action: 'key', keys: 'Escape' },
        { action: 'drag', x: 10, y: 20, toX: 300, toY: 200 },
        { action: 'scroll', x: 30, y: 40, direction: 'down', steps: 1 },
        { action: 'click', x: 50, y: 60, button: 'right', count: 2 },
        { action: 'key', keys: 'ctrl+shift+k' },
      );
      const click = (what: string) => `press ${what}\nrelease ${what}\n`;
      await expect
        .poll(() => read('events'))
        .toBe(`press 1 10 20\nrelease 1 300 200\n${click('5 30 40')}${click('3 50 60').repeat(2)}copied\n`);
    });

    if (fixture.can('reconnect')) {
      it('keeps its windows when the link closes, and through a pause that keeps memory', async () => {
        await perform({ action: 'key', keys: 'Escape' }, { action: 'type', text: 'before ' });
        screen.rfb.close();
        await fixture.disconnect();
        if (fixture.can('pause') && !fixture.subject.pauseStops)
          await fixture.provider.pause(fixture.ref, operation());
        await connect();
        await perform({ action: 'type', text: 'and after é' });
        await expect.poll(() => read('text')).toBe('before and after é');
      });
    }
  });
}
