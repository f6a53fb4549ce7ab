import { inspect } from 'node:util';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Account } from '../../../../extension/providers/e2b/account';
import { accountForTest, sandboxForTest, serverForTest } from '../../../support/e2b/fixture';
import { sh } from '../../../support/processes';
import { operation } from '../../../support/provider-context';

const MINUTE = 60_000;

describe('creating', () => {
  test('asks for a pause on time-out, closed ports, no internet and our identity', async () => {
    const { create, provider } = await accountForTest();
    const { ref, machine } = await create();
    expect(machine.creation).toEqual({
      templateID: 'base',
      timeout: 1800,
      metadata: { sandpiperIdentity: ref.identity, sandpiperName: ref.name },
      autoPause: true,
      autoResume: { enabled: false },
      allow_internet_access: false,
      network: { allowPublicTraffic: false },
    });
    const found = [{ id: ref.id, identity: ref.identity, state: 'running', expiresAt: machine.endAt }];
    expect(await provider.find(ref)).toEqual(found);
    expect(await provider.find({ ...ref, id: undefined })).toEqual(found);
  });

  test('follows the options', async () => {
    const { create } = await accountForTest({ templates: ['rust'] });
    const { machine } = await create({ template: 'rust', lifetimeMinutes: 5, internet: true });
    expect(machine.creation).toMatchObject({ templateID: 'rust', timeout: 300, allow_internet_access: true });
  });

  test('makes one sandbox although the first answer is lost', async () => {
    const { create, server } = await accountForTest();
    server.fail({ route: /^POST \/v2\/sandboxes$/, status: 502, times: 1, served: true });
    await create();
    expect(server.requests).toEqual(['POST /v2/sandboxes', 'POST /v2/sandboxes']);
    expect(server.machines()).toHaveLength(1);
  });

  test('works on a self-hosted E2B, which has only the first versions of create and connect', async () => {
    const { provider, create, connect, server } = await accountForTest({ v2: false });
    const { ref, machine } = await create();
    await provider.pause!(ref, operation());
    await provider.start(ref, operation());
    expect(await sh(await connect(ref), 'echo on')).toBe('on\n');

    // Nothing would tell a second try from a second sandbox there.
    server.fail({ route: /^POST \/sandboxes$/, status: 502, times: 1, served: true });
    await expect(create()).rejects.toThrow(/out of reach/);
    expect(server.machines()).toEqual([machine, expect.anything()]);
  });

  test('leaves what a cancel came too late for where it can be found', async () => {
    const { provider, newRef, server } = await accountForTest({ latencyMs: 200 });
    const [ref, cancel] = [newRef(), new AbortController()];
    const outcome = provider.create(ref, operation(cancel.signal)).catch((error) => error);
    await vi.waitUntil(() => server.requests.length, { interval: 1, timeout: 60_000 });
    cancel.abort();
    expect(await outcome).toMatchObject({ code: 'cancelled' });
    expect(await provider.find(ref)).toHaveLength(1);
  });

  test.each([{ domain: 'https://e2b.example' }, { domain: 'a@b' }, { lifetimeMinutes: 0 }, { region: 'eu' }])(
    'refuses the option %o',
    async (options) => {
      const { provider } = await accountForTest();
      expect(() => provider.resolveOptions(options)).toThrow(Object.keys(options)[0]);
    },
  );

  test('takes the domain from the option, then from E2B_DOMAIN', async () => {
    const { provider, environment } = await accountForTest();
    expect(provider.resolveOptions({ domain: '' }).domain).toBe('e2b.app');
    environment.E2B_DOMAIN = 'own.example';
    expect(provider.resolveOptions({}).domain).toBe('own.example');
    expect(provider.resolveOptions({ domain: 'set.example' }).domain).toBe('set.example');
  });
});

describe('connecting', () => {
  test.each([true, false])(
    'neither wakes nor moves the deadline (token in details: %s)',
    async (tokenInDetails) => {
      const { create, connect, provider } = await accountForTest({ tokenInDetails });
      const { ref, machine } = await create({ lifetimeMinutes: 2 });
      const { endAt } = machine;
      await connect(ref);
      expect(machine.endAt).toBe(endAt);
      await machine.expire();
      await expect(connect(ref)).rejects.toMatchObject({ code: 'unavailable' });
      await expect(provider.renew!(ref)).rejects.toMatchObject({ code: 'unavailable' });
      expect(await provider.find(ref)).toEqual([{ id: ref.id, identity: ref.identity, state: 'paused' }]);
      expect(machine.state).toBe('paused');
    },
  );

  test('does not make a missing workspace anew, and still runs commands, in no folder', async () => {
    const { sandbox, machine, connect, ref } = await sandboxForTest();
    await machine.namespace.shell('rmdir "$1"; touch precious', sandbox.root);
    expect(await sh(await connect(ref), 'ls -A; ls ~')).toBe('precious\n');
  });

  test('says so when the template is too old', async () => {
    await expect(sandboxForTest({ envdVersion: '0.4.0' })).rejects.toThrow(/too old. Rebuild/);
  });

  test('uses nothing of the environment that the service was started with', async () => {
    const stale = await serverForTest();
    const variables = { ...stale.environment, E2B_DEBUG: 'true', E2B_HTTP_VERSION: 'none' };
    for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
    onTestFinished(() => void vi.unstubAllEnvs());
    const { environment, context, ref, provider } = await sandboxForTest();
    delete environment.E2B_SANDBOX_URL;
    const account = await Account.open(context, ref.options);
    const envd = await account.envd(await account.details(ref.id));
    expect(envd['envdApiUrl']).toBe(`https://49983-${ref.id}.e2b.invalid`);
    delete environment.E2B_API_KEY;
    await expect(provider.find(ref)).rejects.toMatchObject({ code: 'needs-key' });
    expect(stale.requests).toEqual([]);
  });
});

describe('renewing', () => {
  test('gives a whole lifetime again, and never shortens', async () => {
    const { create, provider } = await accountForTest();
    const { ref, machine } = await create({ lifetimeMinutes: 5 });
    machine.endIn(MINUTE);
    expect(await provider.renew!(ref)).toEqual({ expiresAt: machine.endAt });
    expect(machine.endAt - Date.now()).toBeGreaterThan(4 * MINUTE);
    machine.endIn(50 * MINUTE);
    const expiresAt = machine.endAt;
    expect(await provider.renew!(ref)).toEqual({ expiresAt });
  });

  test("warns once the plan's cap is near, and no more after a pause", async () => {
    const { create, provider } = await accountForTest();
    const { ref, machine } = await create();
    machine.startedAt -= 40 * MINUTE;
    machine.endIn(MINUTE);
    expect((await provider.renew!(ref)).warning).toBeUndefined();
    machine.startedAt -= 12.5 * MINUTE;
    expect((await provider.renew!(ref)).warning).toMatch(/pauses this sandbox in 8 minutes/);
    await provider.pause!(ref, operation());
    await provider.start(ref, operation());
    expect((await provider.renew!(ref)).warning).toBeUndefined();
  });
});

describe("the account's sandboxes", () => {
  test('are listed from all pages, paused ones too, with labels that are only text', async () => {
    const { server, provider } = await accountForTest({ pageSize: 2 });
    const metadata = { sandpiperName: 'a\x1b[2Jb' };
    const machines = await Promise.all([1, 2, 3, 4, 5].map(() => server.createForeign({ metadata })));
    await machines[0].pause();
    const listed = await provider.list!({});
    expect(listed.map(({ id }) => id).sort()).toEqual(machines.map(({ id }) => id).sort());
    expect(listed.find(({ state }) => state === 'paused')!.label).toBe(`a\\u001b[2Jb (${machines[0].id})`);
  });

  test('can be adopted without carrying our identity', async () => {
    const { server, provider, newRef, connect } = await accountForTest();
    const machine = await server.createForeign();
    const ref = { ...newRef(), id: machine.id };
    expect(await provider.find(ref)).toMatchObject([{ id: machine.id, identity: undefined }]);
    expect(await sh(await connect(ref), 'pwd')).toBe('/home/user/workspace\n');
    machine.startedAt -= 55 * MINUTE;
    expect((await provider.renew!(ref)).warning).toMatch(/deletes this sandbox/);
  });

  test('include a second one that carries the same identity', async () => {
    const { server, provider, create } = await accountForTest();
    const { ref } = await create();
    const twin = await server.createForeign({ metadata: { sandpiperIdentity: ref.identity } });
    expect((await provider.find(ref)).map(({ id }) => id)).toEqual([ref.id, twin.id]);
    await provider.destroy(ref);
    await provider.destroy(ref);
    expect(server.machines()).toEqual([twin]);
  });
});

describe('each error has its own message and remedy', () => {
  const failing = (status) => (account) => account.server.fail({ route: /./, status, times: Infinity });
  test.each([
    ['no key', ({ environment }) => delete environment.E2B_API_KEY, 'needs-key', /needs an API key.*Set E2B/],
    ['a wrong key', ({ environment }) => (environment.E2B_API_KEY += '0'), 'needs-key', /does not accept/],
    ['a broken key', ({ environment }) => (environment.E2B_API_KEY += '\nx'), 'needs-key', /does not accept/],
    ['a rate limit', failing(429), 'unavailable', /rate limit.*Wait/],
    ['a bad gateway', failing(502), 'unavailable', /out of reach.*Bad gateway.*connection/],
    ['no server', ({ server }) => server.close(), 'unavailable', /out of reach.*connection/],
  ])('%s', async (_name, arrange, code, message) => {
    const account = await accountForTest();
    const { provider, server } = account;
    const { ref } = await account.create();
    await arrange(account);
    const calls = ['create', 'find', 'connect', 'start', 'pause', 'destroy', 'renew'].map((method) =>
      provider[method](ref, operation()),
    );
    for (const outcome of await Promise.allSettled([...calls, provider.list!({})])) {
      expect(outcome).toMatchObject({ reason: { code, message: expect.stringMatching(message) } });
      expect(inspect(outcome, { depth: 9 })).not.toContain(server.key);
    }
  });

  test('a quota, a missing template and a lifetime beyond the plan', async () => {
    const { create } = await accountForTest({ maxRunning: 0 });
    await expect(create()).rejects.toThrow(/quota.*Pause or destroy/);
    await expect(create({ template: 'absent' })).rejects.toThrow(/no such template.*setting/);
    await expect(create({ lifetimeMinutes: 61 })).rejects.toThrow(/greater than 1 hours.*shorter/);
  });

  test('an expired sandbox', async () => {
    const { create, connect, provider } = await accountForTest();
    const { ref, machine } = await create();
    await machine.destroy();
    expect(await provider.find(ref)).toEqual([]);
    await expect(connect(ref)).rejects.toThrow(/expired.*boot a new one/);
    await expect(provider.start(ref, operation())).rejects.toThrow(/expired.*boot a new one/);
  });

  test('a key that was pasted with a line break is none', async () => {
    const { environment, provider } = await accountForTest();
    environment.E2B_API_KEY += '\r\n';
    expect(await provider.list!({})).toEqual([]);
  });
});
