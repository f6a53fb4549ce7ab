import { captureOutput } from '../client/capture';
import { SandpiperError } from '../sandbox/errors';
import type { Booter } from './booter';
import type { SandpiperApi } from './public-api';
import type { ServiceConnection } from './service-connection';
import type { Terminals } from './terminal/terminals';
import { currentFolder, localFolders } from './workspace';

const MOST_OUTPUT_BYTES = 64 * 2 ** 20;

export function createApi(connection: ServiceConnection, booter: Booter, terminals: Terminals): SandpiperApi {
  return {
    async list() {
      await connection.refresh();
      return connection.sandboxes.map(({ name, provider, state, isolated, sync }) => ({
        name,
        provider,
        state,
        isolated,
        folder: sync?.folder,
      }));
    },

    async boot({ name, provider, from, mode, folder: path } = {}) {
      const folder =
        path === undefined ? currentFolder() : localFolders().find(({ uri }) => uri.fsPath === path);
      if (path && !folder)
        throw new SandpiperError('usage', `${path} is not one of the workspace's folders.`);
      return booter.boot({ name, provider, from, mode, folder });
    },

    async run(name, argv, { input, signal, cwd, env, timeoutSeconds } = {}) {
      const { isCutOff, ...result } = await captureOutput(
        await connection.client(),
        { name, argv, cwd, env, timeoutSeconds },
        { limitBytes: MOST_OUTPUT_BYTES, input, signal },
      );
      if (!isCutOff) return result;
      throw new SandpiperError('refused', 'The command printed more than 64 MB, and was ended.');
    },

    async openTerminal(name) {
      await connection.refresh();
      if (!connection.sandbox(name))
        throw new SandpiperError('not-found', `There is no sandbox named ${name}.`);
      await terminals.open(name);
    },

    async observe(name) {
      return (await connection.client()).call.observe(name);
    },

    async act(name, actions, { observe, signal } = {}) {
      const client = await connection.client();
      return client.task({ signal }, (task) => client.call.act(name, actions, { observe }, task));
    },

    async destroy(name, { force } = {}) {
      const { outcome, losses } = await (await connection.client()).call.destroy(name, { force });
      if (outcome !== 'would-lose') return;
      const lost = losses.filter(({ blocking }) => blocking).map(({ summary }) => summary);
      throw new SandpiperError('refused', `Destroying ${name} would lose work: ${lost.join('; ')}.`);
    },
  };
}
