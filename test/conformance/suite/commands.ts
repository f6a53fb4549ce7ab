import { buffer, text } from 'node:stream/consumers';
import { describe, expect, it } from 'vitest';
import { noise } from '../../support/files-suite';
import { isAlive, run, screenOf, sh } from '../../support/processes';
import type { Fixture } from './fixture';

const AWKWARD_TEXTS = [
  '',
  ' a  b ',
  '*',
  '$HOME',
  '$(echo x)',
  '`echo x`',
  `'"\\`,
  'a\nb\n',
  '-n',
  '; x',
  '~',
  '日本 🐦',
];

export function describeCommands(fixture: Fixture['relayed']) {
  describe('commands', () => {
    it.each([0, 1, 127, 143, 255])('reports the exit code %i as it is', async (code) => {
      const { end } = await run(await fixture.sandbox(), ['sh', '-c', `exit ${code}`]);
      expect(end).toEqual({ kind: 'exit', code });
    });

    it('keeps stdout and stderr apart, byte for byte', async () => {
      const script = String.raw`printf 'o\000\377\r\n\303'; printf 'e\000\376\n\r\251' >&2`;
      const { stdout, stderr } = await run(await fixture.sandbox(), ['sh', '-c', script]);
      expect(stdout.toString('latin1')).toBe('o\0\xff\r\n\xc3');
      expect(stderr.toString('latin1')).toBe('e\0\xfe\n\r\xa9');
    });

    it('passes 1 MB of any bytes through stdin and back, up to its end', async () => {
      const stdin = noise(1_000_000);
      const { stdout, end } = await run(await fixture.sandbox(), ['cat'], { stdin });
      expect(stdout.equals(stdin)).toBe(true);
      expect(end).toEqual({ kind: 'exit', code: 0 });
    });

    it('lets a command open its streams by name', async () => {
      const script = 'cat /dev/stdin > /dev/stdout; echo e > /dev/stderr';
      const { stdout, stderr } = await run(await fixture.sandbox(), ['sh', '-c', script], { stdin: 'i' });
      expect([String(stdout), String(stderr)]).toEqual(['i', 'e\n']);
    });

    it('drops input that the command never reads', async () => {
      const { spawn } = await fixture.workspace();
      const process = await spawn('exit 3');
      await new Promise((resolve) => process.stdin.end(noise(1_000_000), resolve));
      expect(await process.ended).toEqual({ kind: 'exit', code: 3 });
    });

    it('never reinterprets an argument', async () => {
      const { stdout } = await run(await fixture.sandbox(), ['printf', String.raw`%s\0`, ...AWKWARD_TEXTS]);
      expect(String(stdout).split('\0')).toEqual([...AWKWARD_TEXTS, '']);
    });

    it('adds variables as they are, for that command alone', async () => {
      const sandbox = await fixture.sandbox();
      const value = AWKWARD_TEXTS.join('=');
      const script = 'printf %s "${GIVEN-unset}|${EMPTY-unset}|${PATH:+path}|${HOME:+home}"';
      expect(await sh(sandbox, script, { env: { GIVEN: value, EMPTY: '' } })).toBe(`${value}||path|home`);
      expect(await sh(sandbox, script)).toBe('unset|unset|path|home');
    });

    it('runs in the workspace root, or in the folder that it is given', async () => {
      const { sandbox, cwd } = await fixture.workspace();
      await sh(sandbox, `mkdir -- "-a b'\\$c"`, { cwd });
      expect(await sh(sandbox, 'pwd')).toBe(`${sandbox.root}\n`);
      expect(await sh(sandbox, 'pwd', { cwd: `${cwd}/-a b'$c` })).toBe(`${sandbox.root}/${cwd}/-a b'$c\n`);
    });

    it('runs nothing when the folder is missing, and names it', async () => {
      const { sandbox, cwd } = await fixture.workspace();
      const marker = `${sandbox.root}/${cwd}/ran`;
      await expect(sh(sandbox, `touch '${marker}'`, { cwd: 'no-such-folder' })).rejects.toThrow(
        'no-such-folder',
      );
      expect(await sh(sandbox, 'ls', { cwd })).toBe('');
    });

    it('exits 127 for a missing program and 126 for one that cannot run, saying so', async () => {
      const { sandbox, cwd } = await fixture.workspace();
      await sh(sandbox, 'echo true > plain', { cwd });
      for (const [program, code] of [
        ['no-such-program', 127],
        ['./plain', 126],
      ] as const) {
        const { stdout, stderr, end } = await run(sandbox, [program], { cwd });
        expect({ end, stdout: String(stdout) }).toEqual({ end: { kind: 'exit', code }, stdout: '' });
        expect(String(stderr)).toContain(program);
      }
    });

    it('gives each process a session and a group of its own, under the pid that it reports', async () => {
      const { spawn } = await fixture.workspace();
      const process = await spawn(
        'read pid name state parent group session rest < /proc/$$/stat; echo $pid $group $session',
      );
      expect(await text(process.stdout)).toBe(`${process.pid} ${process.pid} ${process.pid}\n`);
    });

    it('keeps output that is read only after the exit', async () => {
      const { spawn } = await fixture.workspace();
      const process = await spawn('echo out; echo error >&2');
      await process.ended;
      expect([await text(process.stdout), await text(process.stderr)]).toEqual(['out\n', 'error\n']);
    });

    it('starts nothing when the start is cancelled', async () => {
      const { sandbox, cwd } = await fixture.workspace();
      await expect(
        sandbox.spawn({ argv: ['touch', 'ran'], cwd, signal: AbortSignal.abort() }),
      ).rejects.toThrow();
      expect(await sh(sandbox, 'ls', { cwd })).toBe('');
    });

    it('ends the streams of a command that is let go of', async () => {
      const { spawn } = await fixture.workspace();
      const process = await spawn('cat');
      process.dispose();
      expect([await text(process.stdout), await text(process.stderr)]).toEqual(['', '']);
      expect(await process.ended).toHaveProperty('kind');
    });

    if (fixture.can('duplexCommands')) {
      it('answers input while the command runs', async () => {
        const { spawn } = await fixture.workspace();
        const process = await spawn('while read line; do echo "got $line"; done');
        const screen = screenOf(process);
        for (const word of ['one', 'two']) {
          process.stdin.write(`${word}\n`);
          await screen.shows(`got ${word}\n`);
        }
      });
    }

    if (fixture.can('streamingOutput')) {
      it('signals the whole process group, and reports the signal', async () => {
        const { sandbox, spawn } = await fixture.workspace();
        const process = await spawn('sleep 600 & echo $!; wait');
        const screen = screenOf(process);
        await screen.shows(/^\d+\n/);
        await process.signal('SIGTERM');
        const { kind, number = 15 } = await process.ended;
        expect({ kind, number }).toEqual({ kind: 'signal', number: 15 });
        await expect.poll(() => isAlive(sandbox, Number(screen.text))).toBe(false);
        await process.signal('SIGKILL');
      });
    }

    if (fixture.can('independentCommands')) {
      it('runs many commands at once', async () => {
        const { sandbox, cwd } = await fixture.workspace();
        const names = ['0', '1', '2', '3', '4', '5', '6', '7'];
        const meet = (name) =>
          sh(sandbox, `touch ${name}; until [ $(ls | wc -l) = 8 ]; do sleep 0.2; done; printf ${name}`, {
            cwd,
          });
        expect(await Promise.all(names.map(meet))).toEqual(names);
      });

      it('blocks a command whose output is unread, and no other', async () => {
        const { sandbox, cwd, spawn } = await fixture.workspace();
        const flood = await spawn('head -c 16000000 /dev/zero; touch finished');
        const stdin = noise(1_000_000);
        expect((await run(sandbox, ['cat'], { stdin })).stdout.equals(stdin)).toBe(true);
        expect(await sh(sandbox, 'ls', { cwd })).toBe('');
        expect((await buffer(flood.stdout)).length).toBe(16_000_000);
        expect(await flood.ended).toEqual({ kind: 'exit', code: 0 });
      });

      it('holds back input that a command is not reading yet, and delays no other', async () => {
        const { sandbox, cwd, spawn } = await fixture.workspace();
        const process = await spawn('until [ -e go ]; do sleep 0.2; done; wc -c');
        process.stdin.end(noise(2_000_000));
        await sh(sandbox, 'touch go', { cwd });
        expect(Number(await text(process.stdout))).toBe(2_000_000);
      });
    }
  });
}
