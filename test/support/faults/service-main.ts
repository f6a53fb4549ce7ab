// The real service over the real local provider, with two additions. A ledger outside the state folder plays
// the cloud's account, so that a leak can be seen. And at each step, a plan may fail it, hold it or crash.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { createLocalProvider } from '../../../extension/providers/local/provider';
import { SandpiperError } from '../../../extension/sandbox/errors';
import { runService } from '../../../extension/service/run-service';

const NO_NETWORK = { resolve: async () => [], connect: () => Promise.reject(new Error('No network.')) };

function createFaultyProvider(context) {
  const local = createLocalProvider(context);
  const file = (...names) => path.join(context.environment().FAULTS, ...names);

  async function step(name) {
    if (!existsSync(file('plan'))) return;
    const plan = JSON.parse(readFileSync(file('plan'), 'utf8'));
    if (plan.step !== name) return;
    if (plan.nth > 1) return writeFileSync(file('plan'), JSON.stringify({ ...plan, nth: plan.nth - 1 }));
    if (plan.action !== 'outage') rmSync(file('plan'));
    writeFileSync(file('hit'), '');
    if (plan.action === 'crash') process.kill(process.pid, 'SIGKILL');
    if (plan.action !== 'hold') throw new SandpiperError('unavailable', `Injected at ${name}.`);
    while (existsSync(file('hit'))) await delay(10);
  }

  const stepped =
    (name, call) =>
    async (...args) => {
      await step(`before ${name}`);
      const result = await call(...args);
      await step(`after ${name}`);
      return result;
    };

  async function connect(ref, operation) {
    const sandbox = await local.connect(ref, operation);
    const { files, root, shell, posix, closed } = sandbox;
    return {
      ...{ root, shell, posix, closed },
      attach: (id) => sandbox.attach(id),
      close: () => sandbox.close(),
      spawn: (request) => stepped(request.terminal ? 'shell' : 'command', () => sandbox.spawn(request))(),
      files: {
        stat: (paths) => files.stat(paths),
        read: (paths) => files.read(paths),
        watch: (listener) => files.watch(listener),
        apply: stepped('apply', (changes) => files.apply(changes)),
        flush: stepped('flush', () => files.flush()),
        async *scan(folders) {
          await step('before scan');
          yield* files.scan(folders);
        },
      },
    };
  }

  return {
    id: local.id,
    keyVariable: 'FAULT_KEY',
    variants: local.variants,
    speed: 'remote',
    resolveOptions: (options) => local.resolveOptions(options),
    traits: (options) => local.traits(options),
    stop: (ref) => local.stop(ref),
    start: stepped('start', (ref, operation) => local.start(ref, operation)),
    connect: stepped('connect', connect),
    release: stepped('release', () => writeFileSync(file('released'), '')),
    create: stepped('create', async (ref, operation) => {
      const id = await local.create(ref, operation);
      writeFileSync(file('ledger', ref.name), JSON.stringify({ id, identity: ref.identity }));
      return id;
    }),
    find: stepped('find', async (ref) => {
      if (context.environment().FAULT_KEY === 'theirs') return [];
      const [real] = await local.find(ref);
      return readdirSync(file('ledger'))
        .filter((name) => name.split('+')[0] === ref.name)
        .map((name) => ({
          ...JSON.parse(readFileSync(file('ledger', name), 'utf8')),
          state: real?.state ?? 'stopped',
        }));
    }),
    // Like a careless engine, it deletes whatever has the name.
    destroy: stepped('delete', async (ref) => {
      if (existsSync(file('ignore-deletes'))) return;
      await local.destroy(ref);
      rmSync(file('ledger', ref.name), { force: true });
    }),
  };
}

void runService(process.argv[2], path.dirname(process.argv[1]), { local: createFaultyProvider }, NO_NETWORK);
