import assert from 'node:assert/strict';
import { eventually, extension, listed } from './support';

describe('the API for other extensions', () => {
  it('boots, runs, lists, opens a terminal, and destroys only what it may', async () => {
    const api = await extension.activate();
    const name = await api.boot({ name: 'by-api', provider: 'local', folder: null });
    const result = await api.run(name, ['sh', '-c', 'tee work; echo aside >&2; exit 3'], {
      input: Uint8Array.of(0, 255),
    });
    assert.deepEqual([result.code, [...result.stdout], `${result.stderr}`], [3, [0, 255], 'aside\n']);
    const summary = {
      name: 'by-api',
      provider: 'local',
      state: 'running',
      isolated: true,
      folder: undefined,
    };
    assert.deepEqual(
      (await api.list()).filter((one) => one.name === name),
      [summary],
    );

    const { completed, picture } = await api.act(name, [{ action: 'move', x: 5, y: 5 }], { observe: true });
    assert.deepEqual([completed, picture.width, picture.height], [1, 1280, 800]);
    assert.equal(`${Buffer.from((await api.observe(name)).png.subarray(1, 4))}`, 'PNG');
    await assert.rejects(api.act(name, [{ action: 'move', x: 1280, y: 5 }]), { code: 'usage' });

    await api.openTerminal(name);
    await eventually(async () => assert.equal((await listed(name)).terminals.length, 1));
    await assert.rejects(api.destroy(name), { code: 'refused' });
    await api.destroy(name, { force: true });
    await assert.rejects(api.run(name, ['true']), { code: 'not-found' });
  });
});
