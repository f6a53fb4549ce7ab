import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { buffer } from 'node:stream/consumers';
import { describe, expect, it } from 'vitest';
import { isAlive, screenOf, sh } from '../../support/processes';
import { scaled } from '../../support/thorough';
import type { Fixture } from './fixture';

export const terminal = { columns: 91, rows: 33 };

function counting(last: number, ending: string) {
  return Array.from({ length: last }, (_, index) => `${index + 1}${ending}`).join('');
}

export function describeTerminals(fixture: Fixture) {
  describe('terminals', () => {
    it('has its size from the first byte, shows nothing else, and reports the exit code', async () => {
      const { spawn } = await fixture.workspace();
      const process = await spawn('stty size; echo error >&2; exit 143', { terminal });
      expect(await screenOf(process).all).toBe('33 91\r\nerror\r\n');
      expect(await buffer(process.stderr)).toHaveLength(0);
      expect(await process.ended).toEqual({ kind: 'exit', code: 143 });
    });

    it('tells the program of a new size', async () => {
      const { spawn } = await fixture.workspace();
      const process = await spawn('trap "stty size" WINCH; echo ready; while :; do sleep 0.2; done', {
        terminal,
      });
      const screen = screenOf(process);
      await screen.shows('ready');
      await process.resize({ columns: 300, rows: 7 });
      await screen.shows('7 300\r\n');
    });

    it('passes on bytes that are not text', async () => {
      const { spawn } = await fixture.workspace();
      const process = await spawn(String.raw`printf '\377\000\342\224'`, { terminal });
      expect([...(await buffer(process.stdout))]).toEqual([0xff, 0, 0xe2, 0x94]);
    });

    it('says so when the program is missing, and exits 127', async () => {
      const process = await (await fixture.sandbox()).spawn({ argv: ['no-such-program'], terminal });
      expect(await screenOf(process).all).toContain('no-such-program');
      expect(await process.ended).toEqual({ kind: 'exit', code: 127 });
    });

    it("runs the sandbox's shell, where Ctrl-C ends the foreground job alone", async () => {
      const { sandbox, spawn } = await fixture.workspace();
      const shell = await spawn('', { argv: sandbox.shell, terminal });
      const screen = screenOf(shell);
      shell.stdin.write(`sh -c 'echo job$((1 + 1)); exec sleep 600'\n`);
      await screen.shows('job2');
      shell.stdin.write('\x03');
      await screen.shows(/\^C\r\n.*[$#] /s);
      shell.stdin.write('echo status$?\n');
      await screen.shows('status130');
      shell.stdin.write('exit 5\n');
      expect(await shell.ended).toEqual({ kind: 'exit', code: 5 });
    });

    it('takes a long paste whole', async () => {
      const { sandbox, cwd, spawn } = await fixture.workspace();
      const paste = counting(scaled(8000, 27_000), ' of many short pasted lines é 漢\n');
      const process = await spawn('echo ready; cat > pasted', { terminal });
      await screenOf(process).shows('ready');
      process.stdin.write(`${paste}\x04`);
      expect(await process.ended).toEqual({ kind: 'exit', code: 0 });
      expect(await sh(sandbox, 'md5sum < pasted', { cwd })).toContain(
        createHash('md5').update(paste).digest('hex'),
      );
    });

    it('loses no output at the exit, however slowly it is read', async () => {
      const { sandbox, spawn } = await fixture.workspace();
      const process = await spawn('seq 20000', { terminal });
      let text = '';
      for await (const bytes of process.stdout) {
        text += bytes;
        await sh(sandbox, 'true');
      }
      expect(text === counting(20_000, '\r\n')).toBe(true);
    });

    it('ends with its process, although a descendant still holds it', async () => {
      const { sandbox, spawn } = await fixture.workspace();
      const process = await spawn('trap "" HUP; sleep 600 & echo $!', { terminal });
      const pid = await screenOf(process).all;
      expect(pid).toMatch(/^\d+\r\n$/);
      await sh(sandbox, `kill ${Number(pid)}`);
    });

    it('goes on serving others during a flood, and takes Ctrl-C while nobody reads', async () => {
      const { spawn } = await fixture.workspace();
      const flood = await spawn('exec yes', { terminal });
      await once(flood.stdout, 'readable');
      const other = await spawn('cat', { terminal });
      other.stdin.write('hello\n');
      await screenOf(other).shows('hello\r\nhello\r\n');
      flood.stdin.write('\x03');
      await expect.poll(async () => isAlive(await fixture.sandbox(), flood.pid)).toBe(false);
      expect(await screenOf(flood).all).toMatch(/^y\r\n/);
    });

    it('hangs up when it is let go of, also with other processes open', async () => {
      const { sandbox, spawn } = await fixture.workspace();
      const process = await spawn('echo ready; exec sleep 600', { terminal });
      const screen = screenOf(process);
      await screen.shows('ready');
      await spawn('exec sleep 600', { terminal });
      await spawn('exec sleep 600');
      process.dispose();
      await screen.all;
      await process.ended;
      await expect.poll(() => isAlive(sandbox, process.pid)).toBe(false);
    });

    if (fixture.can('persistentTerminals')) {
      it('lives on when the link closes, and is attached to from the next', async () => {
        const { sandbox, spawn } = await fixture.workspace();
        const first = await spawn('read word; echo "kept $word"; read next; echo "$word $next"; stty size', {
          terminal,
        });
        first.stdin.write('one\n');
        await screenOf(first).shows('kept one');
        await sandbox.close();
        expect(await first.ended).toEqual({ kind: 'lost' });

        const second = await (await fixture.sandbox()).attach(first.id);
        const screen = screenOf(second);
        expect(second.pid).toBe(first.pid);
        await second.resize({ columns: 50, rows: 20 });
        second.stdin.write('two\n');
        expect(await screen.all).toContain('one two\r\n20 50\r\n');
        expect(await second.ended).toEqual({ kind: 'exit', code: 0 });

        await fixture.disconnect();
        await expect((await fixture.sandbox()).attach(first.id)).rejects.toMatchObject({ code: 'not-found' });
      });
    }
  });
}
