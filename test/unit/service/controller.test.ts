import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { SandboxController } from '../../../extension/service/sandbox/controller';
import { openSession } from '../../../extension/service/sandbox/session';
import { byName } from '../../../extension/service/server/requests';
import { temporaryFolder } from '../../support/folders';
import { shellSandbox } from '../../support/shell-sandbox';

function createController(provider = {}) {
  const record = { name: 'box', allowedHosts: [], disabledCapabilities: [], transport: 'auto' };
  const host = { createParts: () => [], redact: (text) => text, onDidChange() {}, onDidLog() {} };
  const sandbox = new SandboxController(record, { kind: 'unknown' }, temporaryFolder(), provider, host);
  onTestFinished(() => sandbox.closeFiles());
  const file = path.join(sandbox.folder, 'record.json');
  const allow = (entry) => sandbox.update(({ allowedHosts }) => ({ allowedHosts: [...allowedHosts, entry] }));
  return { sandbox, file, allow, stored: () => JSON.parse(readFileSync(file, 'utf8')) };
}

test('overlapping changes to a record lose no update', async () => {
  const { sandbox, allow, stored } = createController();
  await Promise.all([allow('a'), allow('b'), sandbox.update(() => ({ id: 'one' })), allow('c')]);
  expect(stored()).toMatchObject({ id: 'one', allowedHosts: ['a', 'b', 'c'] });
  expect(stored()).toEqual({ format: 1, ...sandbox.record });
});

test('a change that cannot be stored changes nothing, and holds up no later one', async () => {
  const { sandbox, file, allow, stored } = createController();
  mkdirSync(file);
  await expect(allow('lost')).rejects.toThrow();
  expect(sandbox.record.allowedHosts).toEqual([]);
  rmSync(file, { recursive: true });
  await allow('kept');
  expect(stored().allowedHosts).toEqual(['kept']);
});

test('operations run one at a time, and one that is cancelled while it waits never begins', async () => {
  const { sandbox } = createController();
  const steps = [];
  const run = (name, signal?) =>
    sandbox.exclusively(async () => {
      steps.push(`${name} begins`);
      await nextTurn();
      steps.push(`${name} ends`);
    }, signal);
  const cancel = new AbortController();
  const [, waiting] = [run('first'), run('cancelled', cancel.signal), run('last')];
  cancel.abort(new Error('No more.'));
  await expect(waiting).rejects.toThrow('No more.');
  await sandbox.unlocked();
  expect(steps).toEqual(['first begins', 'first ends', 'last begins', 'last ends']);
});

test('a lock is void once its operation has ended', async () => {
  const { sandbox } = createController();
  const lock = await sandbox.exclusively(async (held) => (held.step({ type: 'pause' }), held));
  expect(() => lock.step({ type: 'paused' })).toThrow('after its release');
  expect(() => lock.setSession(undefined)).toThrow('after its release');
  expect(() => lock.sandbox).toThrow('after its release');
  expect(sandbox.state.kind).toBe('pausing');
});

test('a session disposes of all that it owns, once and the newest first, even if one fails', async () => {
  const disposed = [];
  const connect = async () => ({
    ...shellSandbox({ tools: 'host' }),
    close: () => disposed.push('connection'),
  });
  const { sandbox } = createController({ traits: async () => ({ capabilities: [] }), connect });
  const session = await openSession(sandbox, { signal: new AbortController().signal }, false);
  session.own({ dispose: () => nextTurn().then(() => disposed.push('older')) });
  session.own({ dispose: () => Promise.reject(new Error('Stuck.')) });
  session.own({ dispose: () => disposed.push('newer') });
  await session.dispose();
  await session.dispose();
  expect(disposed).toEqual(['newer', 'older', 'connection']);
  expect(sandbox.log.text()).toContain('Stuck.');
});

test('two features cannot declare the same call', () => {
  expect(() => byName([{ stat: 1 }, undefined, { stat: 2 }])).toThrow('stat is declared twice');
});
