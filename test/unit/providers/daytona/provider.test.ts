import { copyFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createDaytonaProvider } from '../../../../extension/providers/daytona/provider';
import { daytonaForTest } from '../../../support/daytona/fixture';
import { temporaryFolder } from '../../../support/folders';
import { sh } from '../../../support/processes';
import { operation } from '../../../support/provider-context';

const failure = (code: string, words: RegExp) => ({ code, message: expect.stringMatching(words) });

describe('the SDK', () => {
  test("is loaded on first use, far from node_modules, and heeds neither .env nor the process's environment", async () => {
    const { server, context, newRef } = await daytonaForTest();
    const bundles = temporaryFolder();
    const provider = createDaytonaProvider({ ...context, bundles });
    await provider.traits(provider.resolveOptions({}));

    copyFileSync(path.join(context.bundles, 'daytona-sdk.js'), path.join(bundles, 'daytona-sdk.js'));
    const before = process.cwd();
    process.chdir(temporaryFolder({ '.env': 'DAYTONA_TARGET=from-the-file\n' }));
    onTestFinished(() => {
      process.chdir(before);
      vi.unstubAllEnvs();
    });
    vi.stubEnv('DAYTONA_TARGET', 'from-the-process');
    // With this, the SDK would take itself to run in a serverless function, and open terminals another way.
    vi.stubEnv('SITE_NAME', 'mine');
    const ref = newRef();
    ref.id = await provider.create(ref, operation());
    const sandbox = await provider.connect(ref, operation());
    expect(await sh(sandbox, 'echo hello', { terminal: { columns: 80, rows: 24 } })).toBe('hello\r\n');
    await sandbox.close();

    expect(server.plane.machines[0].creation).not.toHaveProperty('target');
    expect(server.requests.filter((request) => !/ \/(api\/sandbox|toolbox\/)/.test(request))).toEqual([]);
  });
});

describe('options', () => {
  test('by default it is private, has no internet, and is never deleted by Daytona', async () => {
    const { ref, machine } = await (await daytonaForTest()).create();
    expect(machine.creation).toEqual({
      name: `sandpiper-${ref.identity}`,
      labels: { 'sandpiper-identity': ref.identity, 'sandpiper-name': ref.name },
      public: false,
      networkBlockAll: true,
      autoStopInterval: 30,
      autoDeleteInterval: -1,
    });
  });

  test('reach Daytona, and a sandbox stays with the address that it was made at', async () => {
    const { environment, provider, create } = await daytonaForTest();
    environment.DAYTONA_TARGET = 'eu';
    const { ref, machine } = await create({ snapshot: 'daytona-small', internet: true, autoStopMinutes: 5 });
    expect(machine.creation).toMatchObject({ snapshot: 'daytona-small', target: 'eu', autoStopInterval: 5 });
    expect(machine.creation).not.toHaveProperty('networkBlockAll');
    environment.DAYTONA_API_URL += '/elsewhere';
    expect(await provider.find(ref)).toHaveLength(1);
  });

  test.each(['daytona.invalid', 'http://daytona.invalid/api', 'https://me:secret@daytona.invalid/api'])(
    'the address %s is refused, from the environment too',
    async (address) => {
      const { environment, provider } = await daytonaForTest();
      const refusal = expect.objectContaining(failure('usage', /^(?!.*secret).*https address/));
      expect(() => provider.resolveOptions({ apiUrl: address })).toThrow(refusal);
      environment.DAYTONA_API_URL = address;
      expect(() => provider.resolveOptions({})).toThrow(refusal);
    },
  );
});

describe('finding', () => {
  test('lists every page, and connects to a sandbox that somebody else made', async () => {
    const { server, provider, newRef } = await daytonaForTest({ pageSize: 1 });
    const foreign = ['one', 'two\x1b'].map((name) => server.plane.create({ name }));
    await Promise.all(foreign.map(({ settled }) => settled));
    expect(await provider.list!({})).toEqual([
      { id: foreign[0].id, identity: undefined, state: 'running', label: `one (${foreign[0].id})` },
      { id: foreign[1].id, identity: undefined, state: 'running', label: `two\\u001b (${foreign[1].id})` },
    ]);
    const adopted = { ...newRef(), id: foreign[1].id };
    expect(await provider.find(adopted)).toMatchObject([{ id: adopted.id, identity: undefined }]);
    const sandbox = await provider.connect(adopted, operation());
    expect(await sh(sandbox, 'echo $DAYTONA_SANDBOX_ID')).toBe(`${adopted.id}\n`);
    await sandbox.close();

    server.trouble(/cursor=/, { status: 500 });
    await expect(provider.list!({})).rejects.toMatchObject({ code: 'unavailable' });
  });

  test('a list that lags neither hides a new sandbox nor keeps a deleted one', async () => {
    const { server, provider, create } = await daytonaForTest();
    server.plane.freezeList();
    const { ref } = await create();
    expect(await provider.find({ ...ref, id: undefined })).toMatchObject([{ id: ref.id }]);
    server.plane.freezeList();
    await provider.destroy(ref);
    expect(await provider.find({ ...ref, id: undefined })).toEqual([]);
  });

  test('a copy that carries the same identity is a second candidate', async () => {
    const { server, provider, create } = await daytonaForTest();
    const { ref, machine } = await create();
    const copy = server.plane.create({ labels: machine.creation.labels });
    expect((await provider.find(ref)).map(({ id }) => id)).toEqual([ref.id, copy.id]);
  });

  test("one 404 proves no absence, since it is also Daytona's answer when its database fails", async () => {
    const { server, provider, create } = await daytonaForTest();
    const { ref } = await create();
    const message = `Sandbox with ID or name ${ref.id} not found`;
    server.trouble(new RegExp(`^GET /api/sandbox/${ref.id}`), { status: 404, message, times: 1 });
    expect(await provider.find(ref)).toMatchObject([{ id: ref.id }]);
  });

  test('an address that answers 404 to everything proves no absence', async () => {
    const { environment, provider, newRef } = await daytonaForTest();
    const ref = newRef({ apiUrl: environment.DAYTONA_API_URL!.replace('/api', '/wrong') });
    await expect(provider.find(ref)).rejects.toMatchObject(failure('unavailable', /apiUrl/));
  });
});

describe('changes of state', () => {
  test.each([10, 1])(
    'a create whose answer is lost makes one sandbox, with room for %i',
    async (maxSandboxes) => {
      const { server, create } = await daytonaForTest({ maxSandboxes });
      server.trouble(/^POST \/api\/sandbox$/, { status: 502, times: 1, arrives: true });
      const { ref } = await create();
      expect(server.plane.machines).toMatchObject([{ id: ref.id, state: 'started' }]);
    },
  );

  test('one that is cancelled while it comes up is found and destroyed', async () => {
    const { server, provider, newRef } = await daytonaForTest({ changeMs: 300 });
    const [ref, cancel] = [newRef(), new AbortController()];
    const progress = (message) => message.startsWith('Waiting') && cancel.abort(new Error('Cancelled.'));
    await expect(provider.create(ref, { ...operation(cancel.signal), progress })).rejects.toThrow(
      'Cancelled.',
    );
    const [{ id }] = await provider.find(ref);
    await provider.destroy({ ...ref, id });
    expect(server.plane.machines).toEqual([]);
  });

  test('start waits out a stop that is under way', async () => {
    const { server, provider, create } = await daytonaForTest();
    const { ref, machine } = await create();
    server.conditions.changeMs = 200;
    void machine.stop();
    await provider.start(ref, operation());
    expect(machine).toMatchObject({ state: 'started', desiredState: 'started' });
    expect(server.requests).toContain(`POST /api/sandbox/${ref.id}/start`);
  });

  test.each([
    ['paused', 'paused'],
    ['archived', 'stopped'],
  ])('one that Daytona has %s is %s, and starts', async (theirs, ours) => {
    const { provider, create } = await daytonaForTest();
    const { ref, machine } = await create();
    machine.state = machine.desiredState = theirs;
    expect(await provider.find(ref)).toMatchObject([{ state: ours }]);
    await provider.start(ref, operation());
    expect(machine.state).toBe('started');
  });

  test('one that is being archived starts, and is destroyed, without waiting for that', async () => {
    const { provider, create } = await daytonaForTest();
    const { ref, machine } = await create();
    machine.beginArchiving();
    await provider.start(ref, operation());
    expect(machine.state).toBe('started');
    machine.beginArchiving();
    await provider.destroy(ref);
    expect(machine.state).toBe('destroyed');
  });

  test('a sandbox that a stop would delete is not paused', async () => {
    const { server, provider, newRef } = await daytonaForTest();
    const ephemeral = server.plane.create({ autoDeleteInterval: 0 });
    await expect(provider.pause!({ ...newRef(), id: ephemeral.id }, operation())).rejects.toMatchObject(
      failure('refused', /auto-delete/),
    );
    expect(ephemeral.desiredState).toBe('started');
  });

  describe.each([
    ['after the answer', 0],
    ['in the answer', 30_000],
  ])('a failure to come up that shows %s', (_when, startWaitMs) => {
    const startError = 'no runner in the region has room';
    const told = failure('failed', /could not start.*no runner in the region has room/);

    test('says why, and the sandbox can be destroyed', async () => {
      const { server, provider, newRef } = await daytonaForTest({ startError, startWaitMs });
      const ref = newRef();
      await expect(provider.create(ref, operation())).rejects.toMatchObject(told);
      const [{ id }] = await provider.find(ref);
      await provider.destroy({ ...ref, id });
      expect(server.plane.machines).toEqual([]);
    });

    test('says why after a pause too', async () => {
      const { server, provider, create } = await daytonaForTest({ startWaitMs });
      const { ref } = await create();
      await provider.pause!(ref, operation());
      server.conditions.startError = startError;
      await expect(provider.start(ref, operation())).rejects.toMatchObject(told);
    });
  });
});

describe("an organization's maximum lifespan", () => {
  test('is told once at first, and again in its last hour', async () => {
    const { provider, create } = await daytonaForTest({ lifespanMinutes: 3 * 24 * 60 });
    const { ref, machine } = await create();
    const expiresAt = machine.autoDestroyAt!.getTime();
    expect(await provider.find(ref)).toMatchObject([{ expiresAt }]);
    expect((await provider.renew!(ref))!.warning).toMatch(
      /deletes this sandbox in 2 days.*even if it is paused/,
    );
    expect(await provider.renew!(ref)).toEqual({ expiresAt });
    machine.autoDestroyAt = new Date(Date.now() + 20.9 * 60_000);
    expect((await provider.renew!(ref))!.warning).toMatch(/in 20 minutes/);
  });

  test('is not made up where there is none', async () => {
    const { provider, create } = await daytonaForTest();
    expect(await provider.renew!((await create()).ref)).toBeUndefined();
  });
});

describe('errors name their remedy, and never the key', () => {
  test.each([
    ['no key', { key: ' ' }, 'needs-key', /needs an API key.*DAYTONA_API_KEY/],
    ['a wrong key', { key: 'dtn_wrong' }, 'needs-key', /does not accept/],
    ['a key of two lines', { key: 'dtn_\nwrong' }, 'needs-key', /does not accept/],
    ['a key without the right', { status: 403 }, 'failed', /not allowed.*write and delete/],
    ['the rate limit', { status: 429 }, 'unavailable', /rate limit.*Wait/],
    ['an outage', { status: 500 }, 'unavailable', /out of reach.*connection/],
    ['the quota', { conditions: { maxSandboxes: 0 } }, 'failed', /quota.*Destroy a sandbox/],
    ['an unknown snapshot', { options: { snapshot: 'none' } }, 'usage', /Check the snapshot option/],
    ['an unknown region', { options: { target: 'moon' } }, 'usage', /Check the target option/],
  ])('%s', async (_name, { key, status, conditions, options }, code, words) => {
    const { server, environment, create } = await daytonaForTest(conditions);
    if (key) environment.DAYTONA_API_KEY = key;
    if (status) server.trouble(/./, { status });
    const error = await create(options).catch((error) => error);
    expect(error).toMatchObject(failure(code, words));
    expect(error.message).not.toContain('dtn_');
    expect(error.cause).toBeUndefined();
  });
});
