import { describe, expect, it } from 'vitest';
import { isAlive, screenOf, sh } from '../../support/processes';
import { operation } from '../../support/provider-context';
import type { Fixture } from './fixture';
import { terminal } from './terminals';

export function describeLifecycle(fixture: Fixture) {
  async function expectAsleep(states: string[]) {
    await expect(fixture.provider.connect(fixture.ref, operation())).rejects.toMatchObject({
      code: 'unavailable',
    });
    expect(await fixture.states()).toEqual(states);
  }

  describe('lifecycle', () => {
    it('refuses an unknown option, and accepts its own defaults', () => {
      const { provider, ref } = fixture;
      expect(() => provider.resolveOptions({ noSuchOption: 1 })).toThrow(
        expect.objectContaining({ code: 'usage' }),
      );
      expect(provider.resolveOptions(ref.options)).toEqual(ref.options);
    });

    it('finds the sandbox by its identity, also without its id, and none by another', async () => {
      const { provider, ref } = fixture;
      const found = [{ id: ref.id, identity: ref.identity, state: 'running' }];
      expect(await provider.find(ref)).toMatchObject(found);
      expect(await provider.find({ ...ref, id: undefined })).toMatchObject(found);
      expect(await provider.find(fixture.newRef())).toEqual([]);
    });

    it('does nothing on starting a sandbox that runs', async () => {
      const { sandbox, spawn } = await fixture.workspace();
      const process = await spawn('exec sleep 600');
      await fixture.provider.start(fixture.ref, operation());
      expect(await isAlive(sandbox, process.pid)).toBe(true);
    });

    it('ends commands with their link, after which calls fail', async () => {
      const { sandbox, spawn } = await fixture.workspace();
      const process = await spawn('exec sleep 600');
      await sandbox.close();
      await sandbox.close();
      expect(sandbox.closed.reason).toMatchObject({ name: 'SandpiperError' });
      expect((await process.ended).kind).not.toBe('exit');
      expect(await screenOf(process).all).toBe('');
      await expect(sandbox.spawn({ argv: ['true'] })).rejects.toThrow();
      await expect.poll(async () => isAlive(await fixture.sandbox(), process.pid)).toBe(false);
    });

    if (fixture.subject.pauseStops) {
      it('keeps its files but not its programs over a pause, and is not woken by connecting', async () => {
        const { cwd, spawn } = await fixture.workspace();
        const before = await spawn('echo work > kept; echo ready; exec sleep 600', { terminal });
        await screenOf(before).shows('ready');
        await fixture.disconnect();
        await fixture.provider.pause(fixture.ref, operation());
        await expectAsleep(['stopped']);

        const sandbox = await fixture.sandbox();
        await expect(sandbox.attach(before.id)).rejects.toMatchObject({ code: 'not-found' });
        expect(await sh(sandbox, 'cat kept', { cwd })).toBe('work\n');
      });
    } else if (fixture.can('pause')) {
      it('continues its programs after a pause, and is not woken by connecting', async () => {
        const { spawn } = await fixture.workspace();
        const before = await spawn('word=remembered; echo ready; read line; echo "$word $line"', {
          terminal,
        });
        await screenOf(before).shows('ready');
        await fixture.disconnect();
        await fixture.provider.pause(fixture.ref, operation());
        await expectAsleep(['paused']);

        const after = await (await fixture.sandbox()).attach(before.id);
        after.stdin.write('still\n');
        await screenOf(after).shows('remembered still');
      });
    }

    it('keeps the workspace and the home folder until it next runs', async () => {
      const { provider, ref } = fixture;
      const { sandbox, cwd } = await fixture.workspace();
      await sh(sandbox, 'echo work > kept; echo home > "$HOME/.sandpiper-kept"', { cwd });
      await fixture.disconnect();
      if (provider.stop) {
        await provider.stop(ref);
        await provider.stop(ref);
        await expectAsleep(['stopped']);
      }
      const script = 'cat kept "$HOME/.sandpiper-kept"; rm "$HOME/.sandpiper-kept"';
      expect(await sh(await fixture.sandbox(), script, { cwd })).toBe('work\nhome\n');
      expect(await fixture.states()).toEqual(['running']);
    });
  });
}

/** Comes last, since it destroys the shared sandbox. */
export function describeDestroying(fixture: Fixture) {
  describe('destroying', () => {
    it('leaves nothing that cannot be destroyed when creating is cancelled', async () => {
      const { provider } = fixture;
      const ref = fixture.newRef();
      await expect(provider.create(ref, operation(AbortSignal.abort()))).rejects.toThrow();
      for (const { id } of await provider.find(ref)) await provider.destroy({ ...ref, id });
      expect(await fixture.states(ref)).toEqual([]);
      expect(await fixture.states()).toEqual(['running']);
    });

    it('removes a sandbox that is in use, and succeeds a second time', async () => {
      const { provider, ref } = fixture;
      const sandbox = await fixture.sandbox();
      const process = await sandbox.spawn({ argv: ['sleep', '600'] });
      await provider.destroy(ref);
      expect(await fixture.states()).toEqual([]);
      expect((await process.ended).kind).not.toBe('exit');
      await provider.destroy(ref);
      await expect(provider.connect(ref, operation())).rejects.toMatchObject({ name: 'SandpiperError' });
      expect(await fixture.states()).toEqual([]);
    });
  });
}
