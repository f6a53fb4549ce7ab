// A virtual display in the sandbox: starting it, looking at it and acting on it.
import * as z from 'zod';
import {
  checkActions,
  type MissingPrograms,
  type RunningScreen,
  ScreenSizeSchema,
} from '../../../client/screen';
import { messageOf, SandpiperError } from '../../../sandbox/errors';
import { printable } from '../../../sandbox/text';
import { untilCancelled } from '../../../sandbox/waiting';
import { flag, slowCall, text } from '../../contract/calls';
import type { Feature, ServiceContext } from '../../contract/feature';
import { finish, stream } from '../../contract/streams';
import type { Task } from '../../contract/task';
import type { CommandsFeature } from '../commands';
import type { NetworkFeature } from '../network';
import { act } from './act';
import { Screen } from './screen';
import { Viewer } from './viewer';

const MOST_INSTALL_OUTPUT_BYTES = 16 * 2 ** 20;

interface Uses {
  commands: Pick<CommandsFeature, 'runScript'>;
  network: Pick<NetworkFeature, 'describeRefusals'>;
}

export function screenFeature(service: Pick<ServiceContext, 'sandbox' | 'perSandbox'>, uses: Uses) {
  const screens = service.perSandbox((sandbox) => new Screen(sandbox));

  async function connectionTo(name: string, task: Task) {
    const screen = screens.named(name);
    const connection = await screen.open(task);
    if (connection) return connection;
    const { message, installs } = await screen.remedy(task);
    const offer = installs ? ` To install them: sandpiper screen ${name} --install` : '';
    throw new SandpiperError('unsupported', message + offer);
  }

  async function install(name: string, task: Task): Promise<void> {
    const sandbox = service.sandbox(name);
    const { message, script } = await screens.of(sandbox).remedy(task);
    if (!script) throw new SandpiperError('unsupported', message);
    const onOutput = (data: Uint8Array) => {
      const lines = Buffer.from(data)
        .toString()
        .trim()
        .split(/[\r\n]+/);
      task.progress(printable(lines.at(-1)?.slice(0, 100) ?? ''));
      return Promise.resolve();
    };
    const startedAt = Date.now();
    try {
      await uses.commands.runScript(
        sandbox,
        { script, onOutput, limitBytes: MOST_INSTALL_OUTPUT_BYTES },
        task,
      );
    } catch (error) {
      task.signal.throwIfAborted();
      sandbox.log.write(`Could not install the screen's packages: ${messageOf(error)}`);
      const refusals = uses.network.describeRefusals(sandbox, startedAt, false).join(' ');
      const lastWords = printable(messageOf(error).split('\n').slice(-3).join(' '));
      const reason = refusals || `${lastWords} (They need the network. The sandbox's log has more.)`;
      throw new SandpiperError('failed', `The packages could not be installed in ${name}. ${reason}`);
    }
  }

  return {
    calls: {
      /** Does nothing to a screen that runs, but give it this size. With `install`, it installs what is missing. */
      startScreen: slowCall(
        [text, z.object({ size: ScreenSizeSchema, install: flag }).partial()],
        async ([name, options], task): Promise<RunningScreen | { missing: MissingPrograms }> => {
          const screen = screens.named(name);
          let connection = await screen.open(task);
          if (!connection && options.install) {
            await install(name, task);
            connection = await screen.open(task);
          }
          if (connection) return untilCancelled(screen.describe(connection, options.size), task.signal);
          const { message, installs } = await screen.remedy(task);
          return { missing: { message, installs } };
        },
      ),
      stopScreen: slowCall([text], ([name], task) => screens.named(name).stop(task)),
      observe: slowCall([text], async ([name], task) =>
        untilCancelled((await connectionTo(name, task)).observe(), task.signal),
      ),
      act: slowCall(
        [text, z.unknown(), z.object({ observe: flag }).partial()],
        async ([name, given, { observe }], task) => {
          const actions = checkActions(given);
          const sandbox = service.sandbox(name);
          const onAction = (index: number) => {
            sandbox.touch();
            task.progress(`Action ${index + 1} of ${actions.length}`);
          };
          return screens
            .of(sandbox)
            .actInTurn(async () =>
              act(await connectionTo(name, task), actions, { observe, onAction, signal: task.signal }),
            );
        },
      ),
      screenClipboard: slowCall([text], async ([name], task) =>
        untilCancelled((await connectionTo(name, task)).rfb.getClipboard(), task.signal),
      ),
    },
    streams: {
      /** Watching neither wakes a sandbox nor keeps it awake. Input does keep it awake. */
      screen: stream({ name: text }, async ({ name }, channel) => {
        const sandbox = service.sandbox(name);
        const screen = screens.of(sandbox);
        await sandbox.unlocked();
        const connection = sandbox.session && screen.variables && (await screen.connect(sandbox.session));
        if (!connection) throw new SandpiperError('unavailable', `The screen of ${name} is not running.`);
        await new Viewer(connection, channel, sandbox.touch).serve();
        await finish(channel);
      }),
    },
  } satisfies Feature;
}
